// node parked.js CASE: blocks in one kind of JavaScript stack. It first writes V8's own account of
// that to expected.json, as [[function, file, line], ...], and prints "ready".
// The cases "baseline" and "optimised" need --allow-natives-syntax.
'use strict';
const fs = require('fs');
const url = require('url');
const vm = require('vm');
const threads = require('worker_threads');

const cell = new Int32Array(new SharedArrayBuffer(4));

function report() {
  const error = {};
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(error, report);
  const path = (name) => (name.startsWith('file:') ? url.fileURLToPath(name) : name);
  const frames = error.stack
    .filter((site) => site.getFileName() && !site.isAsync())
    .map((site) => [site.getFunctionName() || '<anonymous>', path(site.getFileName()), site.getLineNumber()]);
  fs.writeFileSync('expected.json', JSON.stringify(frames));
  fs.writeSync(1, 'ready\n');
  return 0;
}

function park() { Atomics.wait(cell, 0, report()); }
globalThis.park = park;

function leaf(action, n) {
  const scaled = n * 100000;
  action();
  return scaled + 1;
}

function branch(action, n) {
  const sum = leaf(action, n + 1);
  return sum + 70000;
}

function trunk(action) {
  let total = 0;
  total += branch(action, 3);
  return total;
}

// Several targets, so that the call in leaf stays an ordinary one.
function warm(times) {
  const actions = [() => 1, () => 2, () => 3];
  for (let i = 0; i < times; i++) trunk(actions[i % 3]);
}

function native(call) {
  return new Function('f', `return %${call}(f)`);
}

class Shape {
  constructor() {
    this.area;
  }

  get area() {
    return [2, 1].sort(function compare() {
      JSON.parse('1', function revive() { park(); });
    });
  }
}

function* generating() {
  yield 1;
  yield new Shape();
}

// Each script's name and source is another kind of string.
function strings() {
  const padding = '// a line of padding\r\n'.repeat(40);
  const thin = ['a-thin', 'name-of-a-script.js'].join('-');
  const cons = `${process.argv[2]}-concatenated-` + `${process.argv[2]}-函数.js`;
  const sliced = `${padding}a-slice-of-a-longer-name.js`.slice(padding.length);
  const external = Buffer.from(`${padding.repeat(2000)}(function big(f) { f(); })`).latin1Slice();
  const locals = Array.from({ length: 100 }, (_, i) => `v${i}`).join();
  const run = (filename, source, lineOffset = 0) => vm.runInThisContext(source, { filename, lineOffset });
  const a = run(thin, `${padding}(function café(f) { f(); })`);
  const b = run(cons, `\u2028\r${padding}(function 函数𠀀(f) {\nf(); })`, 10);
  const c = run(sliced, `(function many(f) { let ${locals}; (() => [${locals}]);\nf(); })`);
  const d = run('external.js', external);
  ({ 'a-thin-name-of-a-script.js': 1 })[thin] = 2;
  a(() => b(() => c(() => d(park))));
}

const cases = {
  interpreted: () => [...generating()],
  strings,
  async awaited() {
    await new Promise((resolve) => setTimeout(resolve, 1));
    trunk(park);
  },
  baseline() {
    [leaf, branch, trunk, park].forEach(native('CompileBaseline'));
    trunk(park);
  },
  optimised() {
    [leaf, branch, trunk].forEach(native('PrepareFunctionForOptimization'));
    warm(30);
    native('OptimizeFunctionOnNextCall')(trunk);
    trunk(park);
  },
  hot() {
    warm(3000000);
    trunk(park);
  },
  module() {
    fs.writeFileSync('a module.mjs', 'function exported() {\n  park();\n}\nexported();\n');
    import(url.pathToFileURL('a module.mjs'));
  },
  worker: () => (threads.isMainThread ? new threads.Worker(__filename, { argv: ['worker'] }) : trunk(park)),
};

cases[process.argv[2]]();
