// An event loop that serves 50 requests a second. After each SIGUSR2 one callback keeps it for 800 ms.
function spin(ms) {
  const start = Date.now();
  while (Date.now() - start < ms);
}

function rebuildCache() {
  spin(800);
}

function handle() {
  spin(2);
}

setInterval(handle, 20);
process.on("SIGUSR2", () => setTimeout(rebuildCache));
console.log("ready");
