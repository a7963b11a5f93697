// node busy.js: prints "ready", then calls for ever: spin, round, and fibonacci, or each and visit.
'use strict';

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function each(items) {
  return items.map(function visit(item) { return { text: `${item}`.padStart(9), power: item ** 1.5 }; });
}

function round(items) {
  return fibonacci(14) + each(items).length;
}

function spin() {
  const items = Array.from({ length: 50 }, (_, i) => i);
  require('fs').writeSync(1, 'ready\n');
  for (;;) round(items);
}

spin();
