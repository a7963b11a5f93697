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
  static PLACE_WIDTH = 200; // of a frame that has room for its source line
  static PLACES_SHOWN = 4;

  constructor(profile, onZoom) {
    Object.assign(this, { profile, onZoom });
    this.area = byId("flame");
    this.zoomKeys = [];
    this.area.addEventListener("click", ({ target }) => target.shown && this.choose(target.shown));
    this.area.addEventListener("keydown", (event) => this.takeKey(event));
    tooltip.attach(this.area, ({ shown }) => shown && this.describe(shown));
    new ResizeObserver(() => this.root && this.area.clientWidth !== this.width && this.draw()).observe(this.area);
  }

  // Each stack has a state, a weight, a thread's name or null, and its functions, innermost first.
  show(stacks, { label, inverted, folded }) {
    Object.assign(this, { label, inverted, folded });
    this.root = new FlameNode(null, null);
    for (const stack of stacks) {
      const keys = inverted ? stack.functions.slice() : stack.functions.slice().reverse();
      if (stack.name !== null) keys.unshift(stack.name);
      this.root.add({ ...stack, keys });
    }
    // Stay zoomed in as far as the same frames are still there.
    this.focus = this.root;
    for (const key of this.zoomKeys) {
      const child = this.focus.children.find((node) => node.key === key && node.weight > 0);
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
    this.onZoom();
  }

  // The first match if there is one, and otherwise the frame that is zoomed to.
  takeFocus() {
    (this.area.querySelector(".match") ?? this.area.querySelector('[tabindex="0"]') ?? document.body).focus();
  }

  takeKey(event) {
    const { target, key } = event;
    const frames = [...this.area.children];
    const row = (step) => frames.filter(({ box }) => box.depth === target.box.depth + step);
    const overlaps = ({ box }) => box.left < target.box.left + target.box.width - 0.5 && box.left + box.width > target.box.left + 0.5;
    const moves = {
      ArrowUp: () => row(-1).find(overlaps),
      ArrowDown: () => row(1).find(overlaps),
      ArrowLeft: () => row(0).findLast(({ box }) => box.left < target.box.left),
      ArrowRight: () => row(0).find(({ box }) => box.left > target.box.left),
      Enter: () => void this.choose(target.shown),
    };
    if (!Object.hasOwn(moves, key) || event.altKey) return;
    event.preventDefault();
    moves[key]()?.focus();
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
    const chosen = frames.find(({ shown }) => shown === this.focus);
    chosen.tabIndex = 0;
    replaceKeepingFocus(this.area, frames, chosen);
  }

  // However deep the focus lies, it stays in sight.
  callersOfFocus() {
    const callers = this.focus.lineage.slice(0, -1);
    const middle = callers.slice(1, -2);
    if (middle.length < FlameGraph.SHORTEST_FOLD || middle.at(-1).isUnfolded) return callers;
    return [this.root, this.foldOf(middle), ...callers.slice(-2)];
  }

  // A chain of calls that never branches would push what matters out of sight. Its ends stay,
  // and so does the last function of the program's own before a library's.
  foldUnder(node) {
    if (!this.folded || node.fold || typeof node.key !== "number") return null;
    const chain = [];
    for (let link = node.children[0]; link?.weight >= node.weight * FlameGraph.CHAIN_SHARE; link = link.children[0]) {
      chain.push(link);
      if (link.isUnfolded || this.isMatch(link) || this.profile.functions[link.key].isOwn) break;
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

  // The source lines that a function's time is on, each with its weight, the heaviest first.
  placesOf(node) {
    if (typeof node.key !== "number") return [];
    const bySteps = groupBy(node.stacks, ({ keys, steps }) =>
      steps[this.inverted ? node.depth - 1 - (keys.length - steps.length) : keys.length - node.depth]);
    return [...groupBy(bySteps, ([step]) => this.profile.placeOf(step))]
      .filter(([place]) => place)
      .map(([place, groups]) => ({ place, weight: sum(groups.flatMap(([, stacks]) => stacks.map(({ weight }) => weight))) }))
      .sort((a, b) => b.weight - a.weight);
  }

  // Tinted by the state that has most of its time, above a strip that shows the mix.
  paint(frame, node) {
    const main = node.weights.findIndex((weight) => weight > node.weight * 0.7);
    let edge = 0;
    const stops = node.weights.map((weight, state) =>
      `var(--state-${state}) ${edge}% ${(edge += (100 * weight) / node.weight)}%`);
    frame.style.cssText += `--tint:var(--${main < 0 ? "mixed" : `tint-${main}`});` +
      // Each function has a shade of its own, so that neighbours of one state stand apart.
      `--fade:${typeof node.key === "number" ? (node.key * 17) % 41 : 0}%;` +
      (frame.box.width > 8 && !node.weights.includes(node.weight) ? `--mix:linear-gradient(90deg,${stops})` : "");
  }

  frame(node, depth, left, width, className) {
    const frame = element("div", `frame ${className}`, width > 24 ? shortName(this.nameOf(node)) : "");
    const isFunction = typeof node.key === "number";
    const isWide = width > FlameGraph.PLACE_WIDTH;
    Object.assign(frame, { shown: node, focusKey: node, tabIndex: -1, role: "button", box: { depth, left, width } });
    frame.style.cssText = `left:${left}px;width:${width}px;top:${depth * FlameGraph.ROW}px;`;
    this.paint(frame, node);
    frame.classList.toggle("label", !isFunction && !node.fold);
    frame.classList.toggle("crowd", Boolean(node.crowd));
    frame.classList.toggle("fold", Boolean(node.fold));
    if (node.fold && isWide) frame.append(`: ${node.fold.slice(0, 20).map((link) => shortName(this.nameOf(link))).join(" › ")}`);
    if (isWide) frame.dataset.place = this.placesOf(node)[0]?.place ?? "";
    frame.classList.toggle("kernel", isFunction && this.profile.functions[node.key].place === "kernel");
    frame.classList.toggle("match", Boolean(this.isMatch(node)));
    return frame;
  }

  describeWeight(node) {
    const { formatWeight } = this.profile;
    return [element("div", "", `${formatWeight(node.weight)}, ${formatPercent(node.weight, this.root.weight)} of all`),
      ...tooltip.states(node.weights, formatWeight)];
  }

  describe(node) {
    const others = node.crowd ?? node.fold?.slice().reverse() ?? node.lineage.slice(1, -1).reverse();
    const place = typeof node.key === "number" && this.profile.functions[node.key].place;
    // A caller's line is the one that leads to this frame.
    const callOf = (other) => ({
      name: this.nameOf(other),
      place: this.placesOf(node.crowd || node.fold ? other : { ...other, stacks: node.stacks })[0]?.place,
    });
    return {
      title: this.nameOf(node),
      lines: [
        element("div", "faint", node.fold ? "Click to unfold" : place || ""),
        ...this.describeWeight(node),
        ...this.placesOf(node).slice(0, FlameGraph.PLACES_SHOWN).map((line) =>
          element("div", "", line.place, element("span", "faint", ` ${formatPercent(line.weight, node.weight)}`))),
      ],
      calls: others.map(callOf),
    };
  }
}
