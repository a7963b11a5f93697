// page.js PAGE: prints the median milliseconds until each step is drawn, its goal as a part of
// the time that jq takes to read the recording, and its name.
"use strict";
const { Browser } = require("../tests/browser/browser");

async function time(name, bound, step) {
  const times = [];
  for (let run = 0; run < 5; run++) {
    const start = performance.now();
    await step(run);
    times.push(performance.now() - start);
  }
  console.log(Math.round(times.sort((a, b) => a - b)[2]), bound, name);
}

async function main(path) {
  const page = new Browser();
  try {
    await time("opening it", 1.5, () => page.open(path));
    const { x, y, width } = await page.box("#rows");
    await time("switching the view", 0.4, (run) => page.click(`[data-view=${run % 2 ? "on" : "wall"}]`));
    await time("hovering over a row", 0.1, (run) => page.mouse("mouseMoved", x + 50 * (run + 1), y + 8));
    await time("scrolling the rows", 0.1, async () => {
      await page.evaluate(() => document.getElementById("rows-scroll").scrollBy(0, 1000));
      await page.settle();
    });
    await time("dragging a range", 0.4, (run) => page.drag(x + 10 * (run + 1), x + width / 2, y + 8));
    await time("searching", 0.4, (run) => page.type("#search", "funct"[run]));
  } finally {
    await page.close();
  }
}

main(process.argv[2]);
