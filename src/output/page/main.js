// The page's state, and the controls that change it.

const VIEW_TITLES = {
  wall: ["Wall clock", "wall-clock time"],
  on: ["On CPU", "time on CPU"],
  off: ["Off CPU", "time off CPU"],
  ready: ["Ready", "time ready to run"],
  idle: ["Idle", "idle time"],
  blocked: ["Blocked", "blocked time"],
};
const VIEW_STATES = { on: 0, ready: 1, idle: 2, blocked: 3 };

// With more names than this, a tower for each would be too narrow to read.
const THREAD_NAMES_APART = 12;

class Page {
  constructor(profile) {
    this.profile = profile;
    this.view = profile.about.views.find(({ name }) => name === profile.about.view);
    this.range = null;
    this.isZoomed = false;
    this.chosen = new Set();
    this.flame = new FlameGraph(profile);
    this.functions = new FunctionList(profile, (name) => this.searchFor(name));
    this.timeline = new Timeline(profile, {
      onRange: (range) => this.setRange(range),
      onThread: (thread, keep) => this.chooseThread(thread, keep),
    });
    const names = new Set(profile.threads.map(({ name }) => name)).size;
    byId("by-thread").checked = names > 1 && names <= THREAD_NAMES_APART;
    this.drawHeader();
    drawLocks(profile, (name) => this.searchFor(name));
    this.showTab("functions");
    this.listen();
    this.listThreads();
  }

  listen() {
    byId("search").addEventListener("input", () => this.search());
    byId("thread-search").addEventListener("input", () => this.listThreads());
    byId("thread-order").addEventListener("change", () => this.listThreads());
    byId("zoom-time").addEventListener("click", () => this.zoomTime());
    byId("by-thread").addEventListener("change", () => this.gather());
    for (const id of ["folded", "inverted"])
      byId(id).addEventListener("change", () => this.showView(this.view));
    for (const tab of ["functions", "locks"]) byId(`${tab}-tab`).addEventListener("click", () => this.showTab(tab));
    addEventListener("keydown", (event) => {
      if (event.target.type === "search") return;
      if (event.key === "Escape") this.stepBack();
      if (event.key !== "/") return;
      event.preventDefault();
      byId("search").select();
    });
  }

  drawHeader() {
    const { about, threads, locks } = this.profile;
    const started = new Date(about.started * 1000);
    const when = about.started && started.getTime() ? `, ${started.toISOString().slice(0, 19).replace("T", " ")} UTC` : "";
    byId("title").textContent = about.title ?? "Profile";
    document.title = `${about.title ?? "Profile"} – sonde`;
    byId("source").textContent = about.source + when;
    byId("notes").hidden = about.notes.length === 0;
    byId("notes").firstChild.textContent = plural(about.notes.length, "note");
    byId("notes").lastChild.append(...about.notes.map((note) => element("li", "", note)));
    byId("locks-tab").hidden = locks.length === 0;
    byId("locks-tab").textContent = `Locks (${locks.length})`;
    STATES.forEach((name, state) => {
      const occurs = this.profile.cells.some((cell) => cell.state === state);
      if (occurs) byId("legend").append(element("span", "", swatch(state), name));
    });
    byId("thread-search").placeholder = `Filter ${plural(threads.length, "thread")}`;
  }

  showTab(shown) {
    for (const tab of ["functions", "locks"]) {
      byId(tab).hidden = tab !== shown;
      byId(`${tab}-tab`).setAttribute("aria-selected", tab === shown);
    }
  }

  listThreads() {
    const text = byId("thread-search").value.trim().toLowerCase();
    const order = byId("thread-order").value;
    const collator = new Intl.Collator("en", { numeric: true });
    this.listed = this.profile.threads.filter(({ name, tid }) => name.toLowerCase().includes(text) || `${tid}` === text);
    if (order === "name") this.listed.sort((a, b) => collator.compare(a.name, b.name));
    else if (order !== "id") this.listed.sort((a, b) => b.weights[order] - a.weights[order]);
    this.chosen = new Set(this.listed.filter((thread) => this.chosen.has(thread)));
    this.gather();
  }

  chooseThread(thread, keepOthers) {
    const wasChosen = this.chosen.has(thread) && (keepOthers || this.chosen.size === 1);
    this.chosen = new Set(keepOthers ? this.chosen : []);
    if (wasChosen) this.chosen.delete(thread);
    else this.chosen.add(thread);
    this.gather();
  }

  clearThreads() {
    this.chosen = new Set();
    byId("thread-search").value = "";
    this.listThreads();
  }

  setRange(range) {
    this.range = range && range[1] > range[0] ? range : null;
    this.gather();
  }

  // The button zooms in on a range that has just been chosen, and otherwise back out.
  zoomTime() {
    const window = this.range && this.range !== this.timeline.window ? this.range : null;
    this.isZoomed = window !== null;
    this.timeline.setWindow(window);
    this.gather();
  }

  stepBack() {
    if (this.flame.focus !== this.flame.root) this.flame.zoom(this.flame.root);
    else if (byId("search").value) this.searchFor("");
    else if (this.range) this.setRange(null);
    else if (this.isZoomed) this.zoomTime();
    else this.clearThreads();
  }

  gather() {
    const [from, to] = this.range ?? [0, Infinity];
    const byPath = new Map();
    this.stacks = this.profile.gather(this.chosen.size ? this.chosen : this.listed, from, to, byId("by-thread").checked);
    for (const stack of this.stacks) {
      if (!byPath.has(stack.path)) byPath.set(stack.path, this.profile.functionsOf(stack.path));
      stack.functions = byPath.get(stack.path);
    }
    this.timeline.show(this.listed, this.chosen, this.range);
    this.drawFilters();
    this.showView(this.view);
  }

  drawFilters() {
    const chip = (text, clear) => button("", clear, `× ${text}`);
    const chips = [];
    const [first] = this.chosen;
    if (this.range)
      chips.push(chip(this.range.map((time) => this.timeline.formatInstant(time)).join(" – "), () => this.setRange(null)));
    if (this.chosen.size || this.listed.length < this.profile.threads.length)
      chips.push(chip(this.chosen.size === 1 ? first.name : plural(this.chosen.size || this.listed.length, "thread"),
        () => this.clearThreads()));
    byId("filters").replaceChildren(...chips);
    byId("zoom-time").hidden = !this.range && !this.isZoomed;
    byId("zoom-time").textContent = this.range && this.range !== this.timeline.window ? "Zoom to range" : "Zoom out";
  }

  stacksIn(view) {
    return this.stacks.filter(({ state }) => view.states & (1 << state));
  }

  viewButton(view) {
    const weight = sum(this.stacksIn(view).map((stack) => stack.weight));
    const title = (view.name === "on" && this.profile.about.event) || VIEW_TITLES[view.name][0];
    const node = button("", () => this.showView(view),
      element("span", "", view.name in VIEW_STATES ? swatch(VIEW_STATES[view.name]) : "", title),
      element("b", "", view.obstacle ? "–" : this.profile.formatWeight(weight)));
    node.dataset.view = view.name;
    node.disabled = view.obstacle !== null;
    node.title = view.obstacle ? `Not available, as ${view.obstacle}` : "";
    node.setAttribute("aria-pressed", view === this.view);
    return node;
  }

  showView(view) {
    const { about } = this.profile;
    const hadFocus = byId("views").contains(document.activeElement);
    this.view = view;
    this.shown = this.stacksIn(view);
    byId("views").replaceChildren(...about.views.map((each) => this.viewButton(each)));
    if (hadFocus) byId("views").children[about.views.indexOf(view)].focus({ focusVisible: false });
    this.flame.show(this.shown, {
      label: about.event ?? VIEW_TITLES[view.name][1],
      folded: byId("folded").checked,
      inverted: byId("inverted").checked,
    });
    this.functions.show(this.shown);
    this.search();
  }

  searchFor(text) {
    byId("search").value = byId("search").value === text ? "" : text;
    this.search();
  }

  // Plain text, since names are full of a pattern's signs; /.../ is a regular expression.
  matcher(text) {
    try {
      const pattern = /^\/.+\/$/.test(text) && new RegExp(text.slice(1, -1), "i");
      if (pattern) return (name) => pattern.test(name);
    } catch {
      // Half-typed, so it is taken as text.
    }
    return (name) => name.toLowerCase().includes(text.toLowerCase());
  }

  search() {
    const text = byId("search").value.trim();
    const matcher = this.matcher(text);
    const matches = text ? this.profile.functions.map(({ name }) => matcher(name)) : null;
    const found = matches ? this.shown.filter(({ functions }) => functions.some((index) => matches[index])) : [];
    const weight = sum(found.map((stack) => stack.weight));
    byId("matched").textContent = !matches ? "" : found.length === 0 ? "No match"
      : `${formatPercent(weight, this.flame.root.weight)} matches (${this.profile.formatWeight(weight)})`;
    this.flame.draw(matches);
    this.functions.draw(matches);
  }
}

new Page(new Profile(JSON.parse(byId("data").textContent)));
