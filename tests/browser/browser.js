// Drives headless Chromium through its debugging pipe, with real mouse and keyboard events.
"use strict";
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");

const FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
  "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
  "--host-resolver-rules=MAP * ~NOTFOUND"];

class Browser {
  problems = []; // uncaught exceptions and errors, such as a load that was refused
  requests = [];
  #waiting = new Map();
  #nextId = 1;

  constructor() {
    this.home = fs.mkdtempSync("chromium-");
    const asRoot = process.getuid() === 0 ? ["--no-sandbox"] : [];
    this.process = spawn(process.env.CHROMIUM ?? "chromium", [...FLAGS, ...asRoot, `--user-data-dir=${this.home}`],
      { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    let rest = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (rest + text).split("\0");
      rest = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  #receive({ id, result, error, method, params }) {
    this.#waiting.get(id ?? method)?.(result, error);
    if (method === "Runtime.exceptionThrown") this.problems.push(params.exceptionDetails.exception.description);
    if (method === "Log.entryAdded" && params.entry.level === "error") this.problems.push(params.entry.text);
    if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
  }

  #reply(key) {
    return new Promise((resolve, reject) =>
      this.#waiting.set(key, (result, error) => (error ? reject(new Error(error.message)) : resolve(result))));
  }

  send(method, params = {}) {
    const id = this.#nextId++;
    this.process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.session })}\0`);
    return this.#reply(id);
  }

  async open(path, width = 1360, height = 820) {
    if (!this.session) {
      const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
      this.session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
      for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
    }
    await this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
    await this.visit(pathToFileURL(path).href);
  }

  // Loads it afresh, as a link from elsewhere would.
  async visit(url) {
    for (const each of ["about:blank", url])
      await Promise.all([this.#reply("Page.loadEventFired"), this.send("Page.navigate", { url: each })]);
    await this.settle();
  }

  async back() {
    await this.evaluate(() => new Promise((done) => (addEventListener("popstate", done, { once: true }), history.back())).then(() => {}));
    await this.settle();
  }

  // Runs code in the page.
  async evaluate(code, ...args) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate",
      { expression: `(${code})(...${JSON.stringify(args)})`, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  settle() {
    return this.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  // Of the elements that are shown.
  texts(selector) {
    return this.evaluate((s) =>
      [...document.querySelectorAll(s)].filter((node) => node.offsetHeight).map((node) => node.textContent), selector);
  }

  // Of the first element that has just this text, if any is given.
  box(selector, text) {
    return this.evaluate((s, wanted) =>
      [...document.querySelectorAll(s)].find((node) => !wanted || node.textContent === wanted)
        .getBoundingClientRect().toJSON(), selector, text);
  }

  async mouse(type, x, y) {
    await this.send("Input.dispatchMouseEvent", { type, x, y, button: type === "mouseMoved" ? "none" : "left", clickCount: 1 });
    await this.settle();
  }

  async drag(fromX, toX, y) {
    await this.mouse("mousePressed", fromX, y);
    await this.mouse("mouseMoved", toX, y);
    await this.mouse("mouseReleased", toX, y);
  }

  async click(selector, text) {
    const { x, y, width, height } = await this.box(selector, text);
    await this.drag(x + width / 2, x + width / 2, y + height / 2);
  }

  async type(selector, text) {
    await this.click(selector);
    await this.send("Input.insertText", { text });
    await this.settle();
  }

  // Such as "Tab" or "Shift+ArrowRight".
  async press(keys, times = 1) {
    const key = keys.replace("Shift+", "");
    const event = { key, modifiers: key === keys ? 0 : 8, windowsVirtualKeyCode: { Tab: 9, Enter: 13, Escape: 27 }[key] };
    for (let i = 0; i < times; i++) {
      await this.send("Input.dispatchKeyEvent", { ...event, type: "keyDown", text: key === "Enter" ? "\r" : undefined });
      await this.send("Input.dispatchKeyEvent", { ...event, type: "keyUp" });
    }
    await this.settle();
  }

  async screenshot(path) {
    fs.writeFileSync(path, (await this.send("Page.captureScreenshot")).data, "base64");
  }

  async close() {
    this.session = undefined;
    this.send("Browser.close");
    await once(this.process, "exit");
  }
}

module.exports = { Browser };
