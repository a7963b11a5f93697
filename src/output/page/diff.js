// The page of `sonde diff`, whose data report/diff.c writes. Weights are for each second of a file.

const SIDES = ["Before", "After"];

class DiffGraph extends FlameGraph {
  constructor(data, onZoom) {
    const functions = [...data.functions, NO_STACK].map((name) => ({ name }));
    const formatWeight = (weight) => `${data.counts ? Math.round(weight).toLocaleString("en") : formatTime(weight)}/s`;
    super({ functions, formatWeight }, onZoom);
    this.data = data;
  }

  // Its two weights, and whether the chance of where samples fell could explain their difference.
  changeOf(node) {
    const [before, after] = SIDES.map((_, side) => sum((node.fold?.[0] ?? node).stacks.map(({ sides }) => sides[side])));
    const variance = before * this.data.sides[0].grain + after * this.data.sides[1].grain;
    return { before, after, isNoise: Math.abs(after - before) <= this.data.deviations * Math.sqrt(variance) };
  }

  paint(frame, node) {
    const { before, after, isNoise } = this.changeOf(node);
    frame.dataset.change = isNoise ? "noise" : after > before ? "more" : "less";
    frame.style.setProperty("--tint", `var(--${frame.dataset.change})`);
    frame.style.setProperty("--fade", `${isNoise ? 0 : (60 * Math.min(before, after)) / Math.max(before, after)}%`);
  }

  placesOf() {
    return [];
  }

  describeWeight(node) {
    const { before, after, isNoise } = this.changeOf(node);
    const { formatWeight } = this.profile;
    return [
      element("div", "", `${formatWeight(before)} before, ${formatWeight(after)} after`),
      element("div", "", `${after < before ? "−" : "+"}${formatWeight(Math.abs(after - before))}`,
        element("span", "faint", isNoise ? ", within the sampling noise" : "")),
    ];
  }
}

class DiffPage {
  constructor(data) {
    this.data = data;
    this.address = new Address((saved) => this.restore(saved));
    this.graph = new DiffGraph(data, () => this.save());
    this.stacks = data.paths.flatMap(([, , ...sides], index) => (sum(sides) > 0 ? this.stackOf(index, sides) : []));
    byId("title").textContent = `Change in ${data.measure}`;
    byId("source").append(...SIDES.map((name, side) => element("div", "", `${name}: ${data.sides[side].source}`)));
    for (const [colour, words] of [["more", "more"], ["less", "less"], ["noise", "within the noise"]])
      byId("legend").append(element("span", "", swatch(colour), words));
    byId("inverted").addEventListener("change", () => this.show(this.side));
    addEventListener("keydown", ({ key }) => key === "Escape" && (tooltip.unpin() || this.graph.zoom(this.graph.root)));
    this.address.load();
  }

  stackOf(index, sides) {
    const functions = [];
    for (; this.data.paths[index][0] !== NO_PATH; index = this.data.paths[index][0]) functions.push(this.data.paths[index][1]);
    return { state: 0, name: null, sides, functions: functions.length ? functions : [this.data.functions.length] };
  }

  restore(saved) {
    byId("inverted").checked = saved.inverted === true;
    this.graph.zoomKeys = Array.isArray(saved.zoom) ? saved.zoom : [];
    this.show(saved.side === 0 ? 0 : 1);
  }

  save() {
    this.address.save({ side: this.side, inverted: byId("inverted").checked, zoom: this.graph.zoomKeys });
  }

  sideButton(title, side) {
    const weight = sum(this.stacks.map(({ sides }) => sides[side]));
    const node = button("", `side ${side}`, () => this.show(side),
      element("span", "", title), element("b", "", this.graph.profile.formatWeight(weight)));
    node.setAttribute("aria-pressed", side === this.side);
    return node;
  }

  show(side) {
    this.side = side;
    replaceKeepingFocus(byId("views"), SIDES.map((title, each) => this.sideButton(title, each)));
    this.graph.show(this.stacks.map((stack) => ({ ...stack, weight: stack.sides[side] })),
      { label: this.data.measure, inverted: byId("inverted").checked, folded: false });
    this.graph.draw(null);
    this.save();
  }
}

new DiffPage(JSON.parse(byId("data").textContent));
