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
const TABS = ["functions", "stalls", "locks"];
const SWITCHES = ["by-thread", "folded", "inverted"];
const FIELDS = ["search", "thread-search", "thread-order"];

// With more names than this, a tower for each would be too narrow to read.
const THREAD_NAMES_APART = 12;

class Page {
  constructor(profile) {
    this.profile = profile;
    this.address = new Address((saved) => this.restore(saved), ["search", "thread-search"]);
    this.flame = new FlameGraph(profile, () => this.save());
    this.functions = new FunctionList(profile, (name) => this.searchFor(`"${name}"`));
    this.timeline = new Timeline(profile, {
      onRange: (range) => this.setRange(range),
      onThreads: (threads, keep) => this.chooseThreads(threads, keep),
    });
    const names = new Set(profile.threads.map(({ name }) => name)).size;
    this.usual = {
      view: profile.about.view, range: null, window: null, threads: [], zoom: [], tab: "functions",
      "by-thread": names > 1 && names <= THREAD_NAMES_APART, folded: true, inverted: false,
      search: "", "thread-search": "", "thread-order": "id",
    };
    this.drawHeader();
    drawStalls(profile, (doing, range) => this.goTo(doing, range));
    drawLocks(profile, (doing) => this.goTo(doing, null));
    this.listen();
    this.address.load();
  }

  // An address may have been typed, or be that of another report.
  restore(saved) {
    const { about, threads } = this.profile;
    const given = (key) => (typeof saved[key] === typeof this.usual[key] && saved[key] !== null ? saved : this.usual)[key];
    const list = (key) => (Array.isArray(saved[key]) ? saved[key] : []);
    const stretch = (key) => {
      const [from, to] = list(key).map((time) => clamp(Number(time), 0, about.duration));
      return from < to ? [from, to] : null;
    };
    const viewNamed = (wanted) => about.views.find(({ name, obstacle }) => name === wanted && !obstacle);
    this.view = viewNamed(saved.view) ?? viewNamed(about.view);
    this.range = stretch("range");
    this.window = stretch("window");
    this.chosen = new Set(threads.filter(({ tid }) => list("threads").includes(tid)));
    this.flame.zoomKeys = list("zoom");
    this.tab = TABS.includes(saved.tab) && !byId(`${saved.tab}-tab`).hidden ? saved.tab : TABS[0];
    for (const id of SWITCHES) byId(id).checked = given(id);
    for (const id of FIELDS) byId(id).value = given(id);
    byId("thread-order").value ||= "id";
    this.drawTabs();
    this.gather();
  }

  save() {
    const { view, range, window, tab } = this;
    const state = { view: view.name, range, window, threads: [...this.chosen].map(({ tid }) => tid), zoom: this.flame.zoomKeys, tab };
    for (const id of SWITCHES) state[id] = byId(id).checked;
    for (const id of FIELDS) state[id] = byId(id).value;
    this.address.save(Object.fromEntries(Object.entries(state)
      .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(this.usual[key]))));
  }

  listen() {
    const listAfresh = () => {
      this.timeline.scroller.scrollTop = 0;
      this.gather();
    };
    byId("search").addEventListener("input", () => this.search());
    byId("thread-search").addEventListener("input", listAfresh);
    byId("thread-order").addEventListener("change", listAfresh);
    byId("zoom-time").addEventListener("click", () => this.zoomTime());
    byId("by-thread").addEventListener("change", () => this.gather());
    for (const id of ["folded", "inverted"])
      byId(id).addEventListener("change", () => this.showView(this.view));
    for (const tab of TABS) byId(`${tab}-tab`).addEventListener("click", () => this.showTab(tab));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && event.target.type === "search") {
        // The text stays, for the keyboard to go through what it found.
        event.preventDefault();
        if (event.target.id === "search") this.flame.takeFocus();
        else byId("rows").focus();
      } else if (event.key === "Escape") {
        this.stepBack();
      } else if (event.key === "/" && event.target.type !== "search") {
        event.preventDefault();
        byId("search").select();
      }
    });
  }

  drawHeader() {
    const { about, threads } = this.profile;
    const started = new Date(about.started * 1000);
    const when = about.started && started.getTime() ? `, ${started.toISOString().slice(0, 19).replace("T", " ")} UTC` : "";
    byId("title").textContent = about.title ?? "Profile";
    document.title = `${about.title ?? "Profile"} – sonde`;
    byId("source").textContent = about.source + when;
    byId("notes").hidden = about.notes.length === 0;
    byId("notes").firstChild.textContent = plural(about.notes.length, "note");
    byId("notes").lastChild.append(...about.notes.map((note) => element("li", "", note)));
    for (const tab of ["stalls", "locks"]) {
      byId(`${tab}-tab`).hidden = this.profile[tab].length === 0;
      byId(`${tab}-tab`).append(` (${this.profile[tab].length})`);
    }
    STATES.forEach((name, state) => {
      const occurs = this.profile.cells.some((cell) => cell.state === state);
      if (occurs) byId("legend").append(element("span", "", swatch(`state-${state}`), name));
    });
    byId("thread-search").placeholder = `Filter ${plural(threads.length, "thread")}`;
  }

  drawTabs() {
    for (const tab of TABS) {
      byId(tab).hidden = tab !== this.tab;
      byId(`${tab}-tab`).setAttribute("aria-selected", tab === this.tab);
    }
  }

  showTab(tab) {
    this.tab = tab;
    this.drawTabs();
    this.save();
  }

  // Those that the filter finds and those that are chosen, each process's together.
  listThreads() {
    const text = byId("thread-search").value.trim().toLowerCase();
    const order = byId("thread-order").value;
    const collator = new Intl.Collator("en", { numeric: true });
    const listed = this.profile.threads.filter((thread) => this.chosen.has(thread) ||
      thread.name.toLowerCase().includes(text) || `${thread.tid}` === text || `${thread.pid}` === text);
    if (order === "name") {
      listed.sort((a, b) => collator.compare(a.name, b.name));
    } else if (order !== "id") {
      const weights = new Map(listed.map((thread) => [thread, this.profile.weightsOf(thread, this.range)[order]]));
      listed.sort((a, b) => weights.get(b) - weights.get(a));
    }
    return [...groupBy(listed, ({ pid }) => pid).values()].flat();
  }

  chooseThreads(threads, keepOthers) {
    const wereChosen = threads.every((thread) => this.chosen.has(thread)) && (keepOthers || this.chosen.size === threads.length);
    this.chosen = new Set(keepOthers ? this.chosen : []);
    for (const thread of threads) this.chosen[wereChosen ? "delete" : "add"](thread);
    this.gather();
  }

  clearThreads() {
    this.chosen = new Set();
    byId("thread-search").value = "";
    this.gather();
  }

  // To drop the range is to see the whole again.
  setRange(range) {
    this.range = range && range[1] > range[0] ? range : null;
    if (!this.range) this.window = null;
    this.gather();
  }

  get canZoomIn() {
    return this.range !== null && `${this.range}` !== `${this.window}`;
  }

  zoomTime() {
    this.window = this.canZoomIn ? this.range : null;
    this.gather();
  }

  // Shows what a row of the stalls or locks tells of. False if --thread has left its threads out.
  goTo({ threads, state, own }, range) {
    const found = this.profile.threads.filter(({ tid }) => threads.some((thread) => thread.tid === tid));
    if (found.length === 0) return false;
    if (!(this.view.states & (1 << state))) this.view = this.profile.about.views.find(({ obstacle }) => !obstacle);
    Object.assign(this, { range, window: null, chosen: new Set(found) });
    this.flame.zoomKeys = [];
    byId("search").value = own === null ? "" : `"${own}"`;
    this.gather();
    this.timeline.reveal(found[0]);
    return true;
  }

  stepBack() {
    if (tooltip.unpin()) return;
    if (this.flame.focus !== this.flame.root) this.flame.zoom(this.flame.root);
    else if (byId("search").value) this.searchFor("");
    else if (this.range || this.window) this.setRange(null);
    else this.clearThreads();
  }

  gather() {
    const [from, to] = this.range ?? [0, Infinity];
    this.listed = this.listThreads();
    this.stacks = this.profile.gather(this.chosen.size ? this.chosen : this.listed, from, to, byId("by-thread").checked);
    for (const stack of this.stacks) Object.assign(stack, this.profile.callsOf(stack.path));
    this.timeline.show(this.listed, this.chosen, this.range, this.window);
    this.drawFilters();
    this.showView(this.view);
  }

  drawFilters() {
    const chip = (key, text, clear) => button("", key, clear, `× ${text}`);
    const chips = [];
    const [first] = this.chosen;
    if (this.range)
      chips.push(chip("range", this.range.map((time) => this.timeline.formatInstant(time)).join(" – "), () => this.setRange(null)));
    if (this.chosen.size || this.listed.length < this.profile.threads.length)
      chips.push(chip("threads", this.chosen.size === 1 ? first.name : plural(this.chosen.size || this.listed.length, "thread"),
        () => this.clearThreads()));
    replaceKeepingFocus(byId("filters"), chips, byId("rows"));
    byId("zoom-time").hidden = !this.range && !this.window;
    byId("zoom-time").textContent = this.canZoomIn ? "Zoom to range" : "Zoom out";
  }

  stacksIn(view) {
    return this.stacks.filter(({ state }) => view.states & (1 << state));
  }

  viewButton(view) {
    const weight = sum(this.stacksIn(view).map((stack) => stack.weight));
    const title = (view.name === "on" && this.profile.about.event) || VIEW_TITLES[view.name][0];
    const node = button("", view.name, () => this.showView(view),
      element("span", "", view.name in VIEW_STATES ? swatch(`state-${VIEW_STATES[view.name]}`) : "", title),
      element("b", "", view.obstacle ? "–" : this.profile.formatWeight(weight)));
    node.dataset.view = view.name;
    node.disabled = view.obstacle !== null;
    node.title = view.obstacle ? `Not available, as ${view.obstacle}` : "";
    node.setAttribute("aria-pressed", view === this.view);
    return node;
  }

  showView(view) {
    const { about } = this.profile;
    this.view = view;
    this.shown = this.stacksIn(view);
    replaceKeepingFocus(byId("views"), about.views.map((each) => this.viewButton(each)));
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

  // Plain text, since names are full of a pattern's signs. "..." is a whole name, and /.../ a regular
  // expression; null if that is broken.
  matcher(text) {
    if (/^".+"$/s.test(text)) return (name) => name === text.slice(1, -1);
    if (!/^\/.+\/$/.test(text)) return (name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const pattern = new RegExp(text.slice(1, -1), "i");
      return (name) => pattern.test(name);
    } catch {
      return null;
    }
  }

  search() {
    const text = byId("search").value.trim();
    const matcher = this.matcher(text);
    const matches = text && matcher ? this.profile.functions.map(({ name }) => matcher(name)) : null;
    const found = matches ? this.shown.filter(({ functions }) => functions.some((index) => matches[index])) : [];
    const weight = sum(found.map((stack) => stack.weight));
    byId("matched").textContent = !matcher ? "Not a valid regular expression" : !matches ? "" : found.length === 0 ? "No match"
      : `${formatPercent(weight, this.flame.root.weight)} matches (${this.profile.formatWeight(weight)})`;
    this.flame.draw(matches);
    this.functions.draw(matches);
    this.save();
  }
}

new Page(new Profile(JSON.parse(byId("data").textContent)));
