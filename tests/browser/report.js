// Uses the HTML report as a person would: report.js SCENARIO,... PAGE. See tests/cli/report_html.bats.
"use strict";
const assert = require("node:assert/strict");
const { Browser } = require("./browser");

const rootFrame = async (page) => (await page.texts(".frame"))[0];
const tooltipText = async (page) => (await page.texts("#tooltip")).join();
const pinnedText = async (page) => (await page.texts("#pinned")).join();
const focused = (page) => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);

async function hover(page, selector, text) {
  const { x, y, width, height } = await page.box(selector, text);
  await page.mouse("mouseMoved", x + width / 2, y + height / 2);
}

async function chooseRange(page, from, to) {
  const { x, y, width } = await page.box("#overview");
  await page.drag(x + width * from, x + width * to, y + 30);
}

async function sortThreads(page, order) {
  await page.evaluate((value) =>
    Object.assign(document.getElementById("thread-order"), { value }).dispatchEvent(new Event("change")), order);
  await page.settle();
}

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
    await sortThreads(page, "name");
    assert.equal((await page.texts(".thread span"))[0], "worker-1");
    await page.type("#thread-search", "worker-77");
    assert.equal(await rootFrame(page), "All wall-clock time: 11 s");
    assert.equal((await page.texts(".thread")).length, 11);
  },

  async address(page) {
    const shown = async () => [await page.texts(".frame"), await page.texts("#filters button"), await page.texts("#matched"),
      await page.texts("#zoom-time")];
    const first = await shown();
    await page.click("[data-view=blocked]");
    await chooseRange(page, 0.55, 0.95);
    await page.click("#zoom-time");
    await page.click(".thread span", "server");
    await page.type("#search", "lo");
    await page.type("#search", "ck");
    const unzoomed = await shown();
    await page.click(".frame", "reserve");
    const last = await shown();
    const url = await page.evaluate(() => location.href);

    await page.back();
    assert.deepEqual(await shown(), unzoomed);
    for (let step = 0; step < 5; step++) await page.back();
    assert.deepEqual(await shown(), first);
    await page.visit(url);
    assert.deepEqual(await shown(), last);
    assert.notDeepEqual(last, unzoomed);
    await page.visit(url.replace(/#.*/, '#view=7&range=[9,"x"]&zoom={}&threads=1&tab="no"&search=null&thread-order=9'));
    assert.deepEqual(await shown(), first);
  },

  async narrow(page, path) {
    await page.open(path, 600, 800);
    assert.ok((await page.texts("#functions .name")).includes("walk"));
    await page.evaluate(() => document.getElementById("side-panel").scrollIntoView());
    await page.click("#locks-tab");
    assert.match((await page.texts("#locks")).join(), /stock_lock/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async keyboard(page) {
    await page.press("/");
    assert.equal(await focused(page), "search");
    await page.press("Escape");
    assert.match(await focused(page), /^All wall/);
    await page.press("ArrowDown", 3);
    assert.equal(await focused(page), "await_order");
    await page.press("ArrowRight");
    assert.match(await tooltipText(page), /^reserve.*blocked 300 ms.*main/);
    await page.press("Enter");
    assert.ok(!(await page.texts(".frame")).includes("await_order"));
    assert.equal(await focused(page), "reserve");
    await page.press("Escape");

    await page.evaluate(() => document.querySelector("#functions button.row").focus());
    const row = await focused(page);
    await page.press("Enter");
    assert.equal(await focused(page), row);
    await page.press("Escape");

    await page.evaluate(() => [...document.querySelectorAll(".thread")].at(-1).focus());
    await page.press("Enter", 2);
    assert.equal(await focused(page), "saver12");
    await page.press("Tab");
    await page.press("ArrowRight", 31);
    await page.press("Shift+ArrowRight", 5);
    assert.equal(await rootFrame(page), "All wall-clock time: 200 ms");
    await page.press("Enter");
    assert.match(await pinnedText(page), /server.*blocked.*lockreservemain/);
    await page.press("Escape");
    assert.equal(await focused(page), "rows");
  },

  async locks(page) {
    await page.click("[data-view=blocked]");
    await page.click("#locks-tab");
    assert.deepEqual(await page.texts("#locks .who"), ["server (11)", "saver (12)", "saver (12)"]);
    await page.click("#locks .name", "checksum");
    assert.deepEqual(await page.texts("#matched"), ["20.0% matches (200 ms)"]);
  },

  async stalls(page) {
    await page.click("#stalls-tab");
    assert.deepEqual(await page.texts("#stalls h3"), ["300 ms at 500 ms", "300 ms at 600 ms", "100 ms at 900 ms"]);
    assert.match((await page.texts("#stalls .lock"))[1], /stock_lock.*server \(11\).*holder.*fsyncsaver \(12\)/);
    await page.click("#stalls .name", "lock");
    assert.deepEqual(await page.texts("#filters button"), ["× 600 ms – 900 ms", "× server"]);
  },

  async range(page) {
    await chooseRange(page, 0.4, 0.7);
    await sortThreads(page, "0");
    assert.equal((await page.texts(".thread span"))[0], "server");
    await hover(page, ".thread span", "saver");
    assert.doesNotMatch(await tooltipText(page), /on CPU/);

    await page.click("#zoom-time");
    const [x, y] = await rowPoint(page, "server", 0.9);
    await page.drag(x, x, y);
    assert.match(await pinnedText(page), /stock_lock/);
    assert.equal((await page.texts("#filters button")).length, 1);
    await page.click("#filters button");
    assert.deepEqual(await page.texts("#zoom-time"), []);
    assert.equal((await page.texts(".thread span"))[0], "saver");
  },

  async lines(page) {
    await hover(page, ".frame", "read");
    assert.match(await tooltipText(page), /shop\.c:20 75\.0%shop\.c:21 25\.0%start_threadshop\.c:5/);
    assert.match(await page.evaluate(() => getComputedStyle([...document.querySelectorAll(".frame")]
      .find(({ textContent }) => textContent === "checkout"), "::after").content), /shop\.c:30/);
  },

  async wholeNames(page) {
    await page.click("#functions .name", "read");
    assert.deepEqual(await page.texts("#matched"), ["24.0% matches (240 ms)"]);
    await page.press("Escape");
    await page.type("#search", "/(/");
    assert.deepEqual(await page.texts("#matched"), ["Not a valid regular expression"]);
  },

  async ownFunction(page) {
    const frames = await page.texts(".frame");
    assert.ok(frames.includes("checkout") && !frames.includes("outer3") && !frames.includes("inner9"), frames.join());
  },

  async pinning(page) {
    await page.mouse("mouseMoved", ...(await rowPoint(page, "shop", 0.7)));
    assert.match(await tooltipText(page), /store::Index::rebalanceinner24.*checkoutshop\.c:30.*start_thread/);
    await hover(page, ".frame", "store::Index::rebalance");
    await page.press("p");
    await page.mouse("mouseMoved", 5, 5);
    assert.match(await pinnedText(page), /rebalance\(int, char const\*\).*inner24.*start_thread/);
    await page.send("Browser.grantPermissions", { permissions: ["clipboardReadWrite"] });
    await page.click("#pinned button", "Copy name");
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^store::Index<std::map.*const\*\)$/);
  },

  async processes(page) {
    const rows = () => page.texts("#thread-names button");
    await sortThreads(page, "name");
    assert.deepEqual(await rows(), ["depotprocess 20", "clerk21", "depot20", "shopprocess 10", "shop10"]);
    await page.click(".process");
    assert.deepEqual(await page.texts("#filters button"), ["× 2 threads"]);
    await page.type("#thread-search", "shop");
    assert.deepEqual(await page.texts(".thread[aria-pressed=true]"), ["clerk21", "depot20"]);
  },

  async perfData(page) {
    assert.deepEqual(await page.texts("#views button:enabled span"), ["On CPU"]);
    assert.deepEqual(await page.texts("[role=tab]"), ["Functions"]);
    await hover(page, ".frame", "use_cpu");
    assert.match(await tooltipText(page), /sampled\.c:\d+.*burn/);
    const whole = await rootFrame(page);
    await chooseRange(page, 0.3, 0.6);
    assert.notEqual(await rootFrame(page), whole);
  },

  async diff(page) {
    const changes = () => page.evaluate(() =>
      [...document.querySelectorAll(".frame")].slice(2).map((frame) => `${frame.textContent} ${frame.dataset.change}`));
    assert.deepEqual(await changes(), ["parse more", "wait less", "render noise", "audit more"]);
    await hover(page, ".frame", "render");
    assert.match(await tooltipText(page), /200 ms\/s before, 215 ms\/s after\+15 ms\/s, within the sampling noise/);
    await page.click("#views span", "Before");
    assert.ok((await changes()).includes("legacy less"));
    await page.back();
    assert.ok((await changes()).includes("audit more"));
  },
};

async function main(names, path) {
  const page = new Browser();
  try {
    for (const name of names.split(",")) {
      await page.open(path);
      assert.deepEqual(page.problems, []);
      await scenarios[name](page, path);
      assert.deepEqual(page.problems, []);
    }
    assert.deepEqual(page.requests.filter((url) => !url.startsWith("data:") && !url.includes(`/${path}`)), []);
  } finally {
    await page.close();
  }
}

main(...process.argv.slice(2));
