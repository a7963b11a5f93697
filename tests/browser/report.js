// Uses the HTML report as a person would: report.js SCENARIO PAGE. See tests/cli/report_html.bats.
"use strict";
const assert = require("node:assert/strict");
const { Browser } = require("./browser");

const rootFrame = async (page) => (await page.texts(".frame"))[0];
const tooltipText = async (page) => (await page.texts("#tooltip")).join();

// Where on the screen a thread's row is at a fraction of the timeline.
async function rowPoint(page, name, fraction) {
  const [rows, label] = [await page.box("#rows"), await page.box(".thread span", name)];
  return [rows.x + rows.width * fraction, label.y + label.height / 2];
}

async function stateColouredAt(page, name, fraction) {
  return page.evaluate((x, y) => {
    const canvas = document.getElementById("rows");
    const { left, top } = canvas.getBoundingClientRect();
    const pixel = canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data.slice(0, 3);
    const colour = `#${[...pixel].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
    return ["on", "ready", "idle", "blocked", "asleep"].find((_, state) =>
      getComputedStyle(canvas).getPropertyValue(`--state-${state}`) === colour);
  }, ...(await rowPoint(page, name, fraction)));
}

const scenarios = {
  async graph(page) {
    assert.deepEqual(await page.texts("#views b"), ["2 s", "350 ms", "1.65 s", "50 ms", "900 ms", "700 ms"]);
    const width = async (name) => (await page.box(".frame", name)).width / (await page.box("#flame")).width;
    assert.equal((await width("save")).toFixed(2), "0.25");

    await page.click(".frame", "save");
    assert.equal((await width("fsync")).toFixed(2), "0.60");
    assert.ok(!(await page.texts(".frame")).includes("reserve"));
    await page.press("Escape");
    assert.ok((await page.texts(".frame")).includes("reserve"));

    await page.click("[data-view=on]");
    assert.equal(await rootFrame(page), "All time on CPU: 350 ms");
    assert.deepEqual((await page.texts("#functions .name")).slice(0, 2), ["checksum", "walk"]);
    await page.type("#search", "WAL");
    assert.deepEqual(await page.texts(".frame.match"), ["walk", "walk", "walk"]);
    assert.deepEqual(await page.texts("#matched"), ["42.9% matches (150 ms)"]);

    await page.click("#by-thread");
    await page.click("#inverted");
    assert.deepEqual((await page.texts(".frame")).slice(1, 3), ["checksum", "walk"]);

    await page.click("#locks-tab");
    assert.match((await page.texts(".lock")).join(), /stock_lock300 ms lost.*holder.*66\.7%blocked/);
  },

  async chains(page) {
    const frames = async () => (await page.texts(".frame")).slice(1).map((text) => text.replace(/:.*/, "")).join();
    assert.equal(await frames(), "f0,⋯ 28 frames,f29,left,right");
    await page.click(".frame", "right");
    assert.equal(await frames(), "⋯ 28 frames,f28,f29,right");
    await page.press("Escape");
    await page.click(".fold");
    assert.equal((await page.texts(".frame")).length, 33);
    await page.click("#folded");
    assert.equal((await page.texts(".frame")).length, 33);
    await page.click("#folded");
    await page.type("#search", "f12");
    assert.equal(await frames(), "f0,⋯ 11 frames,f12,⋯ 16 frames,f29,left,right");
  },

  async timeline(page) {
    for (const [fraction, state] of [[0.2, "idle"], [0.42, "ready"], [0.5, "on"], [0.7, "blocked"]])
      assert.equal(await stateColouredAt(page, "server", fraction), state);
    await page.mouse("mouseMoved", ...(await rowPoint(page, "server", 0.7)));
    assert.match(await tooltipText(page), /blocked for 300 ms.*stock_lock, held by 12.*lockreservemain/);

    const [[from, y], [to]] = [await rowPoint(page, "server", 0.62), await rowPoint(page, "server", 0.78)];
    await page.drag(to, from, y);
    assert.match(await rootFrame(page), /: 3(19|20|21) ms$/);
    assert.deepEqual((await page.texts("#functions .name")).slice(0, 2).sort(), ["fsync", "lock"]);

    await page.click("#zoom-time");
    assert.equal(await stateColouredAt(page, "server", 0.2), "blocked");
    await page.click("#filters button");
    await page.click(".thread span", "saver");
    assert.equal(await rootFrame(page), "All wall-clock time: 1 s");
    assert.ok(!(await page.texts(".frame")).includes("main"));
  },

  async opensOnBlocked(page) {
    assert.equal(await rootFrame(page), "All blocked time: 500 ms");
    await page.click("[data-view=wall]");
    assert.equal(await rootFrame(page), "All wall-clock time: 600 ms");
  },

  async hostile(page) {
    const frames = await page.texts(".frame");
    for (const name of ["</script><script>window.hacked=1</script>", "<!--<script>", "__proto__", "@data@"])
      assert.ok(frames.includes(name), name);
    assert.match((await page.texts("h1"))[0], /^<\/title><img/);
    await page.click(".frame", "@data@");
    await page.click("#locks-tab");
    await page.mouse("mouseMoved", ...(await rowPoint(page, "a;b\nc\u001b[31m", 0.7)));
    assert.match(await tooltipText(page), /<svg onload/);
    await page.type("#search", "/(/");
    assert.deepEqual(
      await page.evaluate(() => [window.hacked ?? 0, document.querySelectorAll("img, svg, #bold").length]), [0, 0]);
  },

  async crowd(page) {
    assert.equal(await rootFrame(page), "All wall-clock time: 1,000 s");
    await page.click("#by-thread");
    // What keeps it quick: only what is in sight, and wide enough to see, is in the document.
    assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 2000);
    await page.evaluate(() => document.getElementById("rows-scroll").scrollTo(0, 1e6));
    await page.settle();
    await page.mouse("mouseMoved", ...(await rowPoint(page, "worker-1000", 0.025)));
    assert.match(await tooltipText(page), /worker-1000.*on CPU for 50 ms.*task_0/);
    await page.type("#thread-search", "worker-77");
    assert.equal(await rootFrame(page), "All wall-clock time: 11 s");
    assert.equal((await page.texts(".thread")).length, 11);
  },
};

async function main(scenario, path) {
  const page = new Browser();
  try {
    await page.open(path);
    assert.deepEqual(page.problems, []);
    await scenarios[scenario](page);
    assert.deepEqual(page.problems, []);
    assert.equal(page.requests.filter((url) => !url.startsWith("data:")).length, 1);
  } finally {
    await page.close();
  }
}

main(...process.argv.slice(2));
