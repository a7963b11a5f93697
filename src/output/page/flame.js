// The flame graph. A node's children are worked out only once it is wide enough to be drawn.

class FlameNode {
  // key is a function's index, a thread's name, or null for the root.
  constructor(parent, key) {
    this.parent = parent;
    this.key = key;
    this.depth = parent ? parent.depth + 1 : 0;
    this.stacks = [];
    this.weights = STATES.map(() => 0);
    this.weight = 0;
  }

  add(stack) {
    this.stacks.push(stack);
    this.weights[stack.state] += stack.weight;
    this.weight += stack.weight;
  }

  // Heaviest first.
  get children() {
    if (this.callees) return this.callees;
    const byKey = new Map();
    for (const stack of this.stacks) {
      const key = stack.keys[this.depth];
      if (key === undefined) continue;
      if (!byKey.has(key)) byKey.set(key, new FlameNode(this, key));
      byKey.get(key).add(stack);
    }
    return (this.callees = [...byKey.values()].sort((a, b) => b.weight - a.weight));
  }

  // From the root down.
  get lineage() {
    const nodes = [];
    for (let node = this; node; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }
}

class FlameGraph {
  static ROW = 21;
  static NARROWEST = 3; // in pixels; narrower frames are drawn together, as a crowd
  static FRAMES_MAX = 6000;
  static CHAIN_SHARE = 0.98; // of its first frame's time, which every frame of a chain has
  static SHORTEST_FOLD = 4;

  constructor(profile) {
    this.profile = profile;
    this.area = byId("flame");
    this.zoomKeys = [];
    this.area.addEventListener("click", ({ target }) => target.shown && this.choose(target.shown));
    this.area.addEventListener("pointermove", (event) => this.hover(event));
    this.area.addEventListener("pointerleave", tooltip.hide);
    new ResizeObserver(() => this.root && this.area.clientWidth !== this.width && this.draw()).observe(this.area);
  }

  // Each stack has a state, a weight, a thread's name or null, and its functions, innermost first.
  show(stacks, { label, inverted, folded }) {
    Object.assign(this, { label, folded });
    this.root = new FlameNode(null, null);
    for (const { state, weight, name, functions } of stacks) {
      const keys = inverted ? functions.slice() : functions.slice().reverse();
      if (name !== null) keys.unshift(name);
      this.root.add({ state, weight, name, functions, keys });
    }
    // Stay zoomed in as far as the same frames are still there.
    this.focus = this.root;
    for (const key of this.zoomKeys) {
      const child = this.focus.children.find((node) => node.key === key);
      if (!child) break;
      this.focus = child;
    }
  }

  choose(node) {
    if (!node.fold) return this.zoom(node.crowd ? node.parent : node);
    for (const link of node.fold) link.isUnfolded = true;
    tooltip.hide();
    this.draw();
  }

  zoom(node) {
    this.focus = node;
    this.zoomKeys = node.lineage.slice(1).map(({ key }) => key);
    tooltip.hide();
    this.draw();
    this.area.parentNode.scrollTop = 0;
  }

  // matches holds a flag for each function, or is null.
  draw(matches = this.matches) {
    this.matches = matches;
    this.width = this.area.clientWidth;
    if (this.root.weight === 0) {
      this.area.style.height = "";
      this.area.replaceChildren(element("div", "empty", `No ${this.label} in what is chosen.`));
      return;
    }
    const frames = this.callersOfFocus().map((node, depth) => this.frame(node, depth, 0, this.width, "above"));
    const scale = this.width / this.focus.weight;
    let row = [{ node: this.focus, left: 0 }];
    let depth = frames.length;
    for (; row.length; depth++) {
      const narrowest = frames.length < FlameGraph.FRAMES_MAX ? FlameGraph.NARROWEST : this.width / 8;
      row = row.flatMap(({ node, left }) => {
        frames.push(this.frame(node, depth, left, node.weight * scale, ""));
        if (node.crowd) return [];
        const fold = this.foldUnder(node);
        return fold ? { node: fold, left } : this.placeChildren(node.fold?.at(-1) ?? node, left, scale, narrowest);
      });
    }
    this.area.style.height = `${depth * FlameGraph.ROW}px`;
    this.area.replaceChildren(frames.reduce((all, frame) => (all.append(frame), all), new DocumentFragment()));
  }

  // However deep the focus lies, it stays in sight.
  callersOfFocus() {
    const callers = this.focus.lineage.slice(0, -1);
    const middle = callers.slice(1, -2);
    if (middle.length < FlameGraph.SHORTEST_FOLD || middle.at(-1).isUnfolded) return callers;
    return [this.root, this.foldOf(middle), ...callers.slice(-2)];
  }

  // A chain of calls that never branches would push what matters out of sight. Its ends stay.
  foldUnder(node) {
    if (!this.folded || node.fold || typeof node.key !== "number") return null;
    const chain = [];
    for (let link = node.children[0]; link?.weight >= node.weight * FlameGraph.CHAIN_SHARE; link = link.children[0]) {
      chain.push(link);
      if (link.isUnfolded || this.isMatch(link)) break;
    }
    chain.pop();
    return chain.length >= FlameGraph.SHORTEST_FOLD ? this.foldOf(chain) : null;
  }

  foldOf(links) {
    const { parent, weight, weights } = links[0];
    return Object.assign(new FlameNode(parent, null), { fold: links, weight, weights });
  }

  placeChildren(node, left, scale, narrowest) {
    const placed = [];
    const narrow = [];
    for (const child of node.children) {
      if (child.weight * scale < narrowest) {
        narrow.push(child);
      } else {
        placed.push({ node: child, left });
        left += child.weight * scale;
      }
    }
    if (sum(narrow.map(({ weight }) => weight)) * scale >= 1)
      placed.push({ node: narrow.length === 1 ? narrow[0] : this.crowdOf(node, narrow), left });
    return placed;
  }

  crowdOf(parent, nodes) {
    const crowd = new FlameNode(parent, null);
    crowd.crowd = nodes;
    for (const node of nodes) node.stacks.forEach((stack) => crowd.add(stack));
    return crowd;
  }

  nameOf({ key, crowd, fold }) {
    if (fold) return `⋯ ${plural(fold.length, "frame")}`;
    if (crowd) return `${crowd.length.toLocaleString("en")} more`;
    if (key === null) return `All ${this.label}: ${this.profile.formatWeight(this.root.weight)}`;
    return typeof key === "string" ? key : this.profile.functions[key].name;
  }

  isMatch(node) {
    if (!this.matches) return false;
    if (node.crowd) return node.stacks.some(({ keys }) => keys.some((key, at) => at >= node.depth - 1 && this.matches[key]));
    return typeof node.key === "number" && this.matches[node.key];
  }

  // Tinted by the state that has most of its time, above a strip that shows the mix.
  frame(node, depth, left, width, className) {
    const frame = element("div", `frame ${className}`, width > 24 ? this.nameOf(node) : "");
    const main = node.weights.findIndex((weight) => weight > node.weight * 0.7);
    const isFunction = typeof node.key === "number";
    let edge = 0;
    const stops = node.weights.map((weight, state) =>
      `var(--state-${state}) ${edge}% ${(edge += (100 * weight) / node.weight)}%`);
    frame.style.cssText = `left:${left}px;width:${width}px;top:${depth * FlameGraph.ROW}px;` +
      `--tint:var(--${main < 0 ? "mixed" : `tint-${main}`});` +
      // Each function has a shade of its own, so that neighbours of one state stand apart.
      `--fade:${isFunction ? (node.key * 17) % 41 : 0}%;` +
      (width > 8 && !node.weights.includes(node.weight) ? `--mix:linear-gradient(90deg,${stops})` : "");
    frame.classList.toggle("label", !isFunction && !node.fold);
    frame.classList.toggle("crowd", Boolean(node.crowd));
    frame.classList.toggle("fold", Boolean(node.fold));
    if (node.fold && width > 200) frame.append(`: ${node.fold.slice(0, 20).map((link) => this.nameOf(link)).join(" › ")}`);
    frame.classList.toggle("kernel", isFunction && this.profile.functions[node.key].place === "kernel");
    frame.classList.toggle("match", Boolean(this.isMatch(node)));
    frame.shown = node;
    return frame;
  }

  hover(event) {
    const node = event.target.shown;
    if (!node) return tooltip.hide();
    const { formatWeight, functions } = this.profile;
    const others = node.crowd ?? node.fold?.slice().reverse() ?? node.lineage.slice(1, -1).reverse();
    tooltip.show(event,
      element("b", "", this.nameOf(node)),
      element("div", "faint", node.fold ? "Click to unfold" : (typeof node.key === "number" && functions[node.key].place) || ""),
      element("div", "", `${formatWeight(node.weight)}, ${formatPercent(node.weight, this.root.weight)} of all`),
      ...tooltip.states(node.weights, formatWeight),
      others.length ? tooltip.stack(others.map((other) => this.nameOf(other))) : "");
  }
}
