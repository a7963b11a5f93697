// The timeline: an overview of all threads, above a row for each. Only the rows in sight are drawn.

class Timeline {
  static AXIS = 18;
  static STACKING = [0, 1, 3, 2, 4]; // the states from the bottom up: the quiet ones last

  // onRange gets [from, to] or null; onThread gets a thread and whether to keep the others chosen.
  constructor(profile, { onRange, onThread }) {
    Object.assign(this, { profile, onRange, onThread });
    this.rowHeight = profile.threads.length > 12 ? 16 : 22;
    this.window = [0, profile.about.duration];
    this.scroller = byId("rows-scroll");
    this.scroller.addEventListener("scroll", () => this.drawRows());
    for (const canvas of [byId("overview"), byId("rows")]) this.listen(canvas);
    new ResizeObserver(() => this.threads && this.draw()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  show(threads, chosen, range) {
    if (threads !== this.threads || chosen !== this.chosen) this.overview = null;
    Object.assign(this, { threads, chosen, range });
    byId("rows-extent").style.height = `${Math.max(threads.length, 1) * this.rowHeight}px`;
    this.draw();
  }

  setWindow(window) {
    this.window = window ?? [0, this.profile.about.duration];
    this.overview = null;
  }

  timeAt(event) {
    const { left, width } = byId("overview").getBoundingClientRect();
    const [from, to] = this.window;
    return from + clamp((event.clientX - left) / width, 0, 1) * (to - from);
  }

  listen(canvas) {
    let anchor = null;
    const rangeTo = (event) =>
      Math.abs(event.clientX - anchor.x) < 3 ? null : [anchor.time, this.timeAt(event)].sort((a, b) => a - b);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      anchor = { x: event.clientX, time: this.timeAt(event) };
      canvas.setPointerCapture(event.pointerId);
      tooltip.hide();
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!anchor) return canvas.id === "rows" ? this.hoverRow(event) : this.hoverOverview(event);
      this.range = rangeTo(event);
      this.draw();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (anchor) this.onRange(rangeTo(event));
      anchor = null;
    });
    canvas.addEventListener("pointercancel", () => (anchor = null));
    canvas.addEventListener("pointerleave", tooltip.hide);
  }

  // Adds to columns, for each pixel and state, the share of the pixel's time that the thread spent.
  rasterize({ spans, samples }, columns) {
    const width = columns.length / STATES.length;
    const [from, to] = this.window;
    const scale = width / (to - from);
    const paint = (start, end, state) => {
      const [left, right] = [Math.max((start - from) * scale, 0), Math.min((end - from) * scale, width)];
      for (let x = Math.floor(left); x < right; x++)
        columns[x * STATES.length + state] += Math.min(x + 1, right) - Math.max(x, left);
    };
    for (let i = spans.find(from); i < spans.count && spans.starts[i] < to; i++)
      paint(spans.starts[i], spans.ends[i], this.profile.cells[spans.cells[i]].state);
    for (let i = samples.find(from); !spans.count && i < samples.count && samples.starts[i] < to; i++)
      paint(samples.starts[i] - (this.profile.about.event ? 1 / scale : samples.amounts[i]), samples.starts[i], ON_CPU);
    return columns;
  }

  // Stacks each pixel's states, so that a brief one shows as a sliver rather than not at all.
  paintColumns(context, columns, top, height, full) {
    const width = columns.length / STATES.length;
    const differs = (a, b) => STATES.some((_, state) =>
      Math.abs(columns[a * STATES.length + state] - columns[b * STATES.length + state]) > full * 1e-4);
    for (let x = 0, end = 1; x < width; x = end++) {
      while (end < width && !differs(x, end)) end++;
      let room = height;
      for (const state of Timeline.STACKING) {
        const share = columns[x * STATES.length + state] / full;
        const size = share > 1e-4 ? Math.min(Math.max(share * height, 1), room) : 0;
        if (size === 0) continue;
        room -= size;
        context.fillStyle = this.colors.states[state];
        context.fillRect(x, top + room, end - x, size);
      }
    }
  }

  prepare(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
  }

  xOf(time) {
    return ((time - this.window[0]) / (this.window[1] - this.window[0])) * this.width;
  }

  paintRange(context, top, height) {
    if (!this.range) return;
    const [left, right] = this.range.map((time) => Math.round(this.xOf(time)));
    context.fillStyle = this.colors.panel;
    context.globalAlpha = 0.65;
    context.fillRect(0, top, left, height);
    context.fillRect(right, top, this.width - right, height);
    context.globalAlpha = 1;
    context.fillStyle = this.colors.accent;
    context.fillRect(left - 1, 0, 2, top + height);
    context.fillRect(right - 1, 0, 2, top + height);
  }

  paintAxis(context) {
    const origin = this.profile.about.from;
    const [from, to] = this.window.map((time) => time + origin);
    const rough = Math.max(((to - from) * 90) / this.width, 1);
    const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    context.fillStyle = this.colors.faint;
    for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
      const x = Math.round(this.xOf(tick * step - origin));
      if (x > this.width - 40) break;
      context.fillRect(x, 4, 1, Timeline.AXIS - 6);
      context.fillText(formatTime(tick * step, step), x + 4, 13);
    }
  }

  draw() {
    const style = getComputedStyle(document.body);
    const color = (name) => style.getPropertyValue(`--${name}`);
    this.colors = {
      states: STATES.map((_, state) => color(`state-${state}`)),
      panel: color("panel"),
      faint: color("faint"),
      accent: color("accent"),
    };
    this.width = Math.max(byId("overview").clientWidth, 1);
    this.drawOverview();
    this.drawRows();
  }

  drawOverview() {
    const height = byId("overview").clientHeight;
    const context = this.prepare(byId("overview"), height);
    if (this.overview?.length !== this.width * STATES.length) {
      this.overview = new Float64Array(this.width * STATES.length);
      for (const thread of this.chosen.size ? this.chosen : this.threads) this.rasterize(thread, this.overview);
    }
    let tallest = 1;
    for (let x = 0; x < this.width; x++) tallest = Math.max(tallest, sum(this.overviewAt(x)));
    this.paintAxis(context);
    this.paintColumns(context, this.overview, Timeline.AXIS, height - Timeline.AXIS - 4, tallest);
    this.paintRange(context, Timeline.AXIS, height - Timeline.AXIS);
  }

  overviewAt(x) {
    return this.overview.subarray(x * STATES.length, (x + 1) * STATES.length);
  }

  drawRows() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.floor(scrollTop / this.rowHeight);
    const visible = this.threads.slice(first, Math.ceil((scrollTop + clientHeight) / this.rowHeight));
    const shift = first * this.rowHeight - scrollTop;
    const height = Math.min(clientHeight, this.threads.length * this.rowHeight);
    const context = this.prepare(byId("rows"), height);
    visible.forEach((thread, row) => {
      const columns = this.rasterize(thread, new Float64Array(this.width * STATES.length));
      context.globalAlpha = this.chosen.size && !this.chosen.has(thread) ? 0.3 : 1;
      this.paintColumns(context, columns, shift + row * this.rowHeight + 2, this.rowHeight - 4, 1);
    });
    this.paintRange(context, 0, height);
    byId("rows-window").style.height = `${height}px`;
    byId("thread-names").style.marginTop = `${shift}px`;
    byId("thread-names").replaceChildren(...visible.map((thread) => this.nameButton(thread)));
  }

  nameButton(thread) {
    const name = button("thread", (event) => this.onThread(thread, event.ctrlKey || event.metaKey || event.shiftKey),
      element("span", "", thread.name), element("span", "faint", thread.tid));
    name.style.height = `${this.rowHeight}px`;
    name.setAttribute("aria-pressed", this.chosen.has(thread));
    name.addEventListener("pointermove", (event) =>
      tooltip.show(event, element("b", "", thread.name),
        element("div", "faint", `thread ${thread.tid} of process ${thread.pid}`),
        ...tooltip.states(thread.weights, this.profile.formatWeight)));
    name.addEventListener("pointerleave", tooltip.hide);
    return name;
  }

  formatInstant(time) {
    return formatTime(time + this.profile.about.from, (this.window[1] - this.window[0]) / this.width);
  }

  hoverOverview(event) {
    const counts = this.overviewAt(clamp(Math.floor(event.offsetX), 0, this.width - 1));
    tooltip.show(event, element("b", "", `Threads at ${this.formatInstant(this.timeAt(event))}`),
      ...tooltip.states(counts, (count) => count.toLocaleString("en", { maximumFractionDigits: 1 })));
  }

  // The cell of the sample nearest to time, if one lies between from and to.
  sampleNear({ samples }, time, from, to) {
    const next = samples.find(time);
    const [nearest] = [next - 1, next]
      .filter((i) => samples.starts[i] >= from && samples.starts[i] <= to)
      .sort((a, b) => Math.abs(samples.starts[a] - time) - Math.abs(samples.starts[b] - time));
    return this.profile.cells[samples.cells[nearest]];
  }

  hoverRow(event) {
    const thread = this.threads[Math.floor((event.offsetY + this.scroller.scrollTop) / this.rowHeight)];
    if (!thread) return tooltip.hide();
    const { spans, samples } = thread;
    const time = this.timeAt(event);
    const at = spans.find(time);
    const inSpan = at < spans.count && spans.starts[at] <= time;
    const reach = Math.max((2 * (this.window[1] - this.window[0])) / this.width,
      (!this.profile.about.event && samples.amounts[samples.find(time)]) || 0);
    let cell = inSpan ? this.profile.cells[spans.cells[at]] : this.sampleNear(thread, time, time - reach, time + reach);
    if (inSpan && cell.state === ON_CPU && cell.path === NO_PATH)
      cell = this.sampleNear(thread, time, spans.starts[at], spans.ends[at]) ?? cell;
    if (!cell) return tooltip.hide();
    tooltip.show(event,
      element("b", "", `${thread.name} (${thread.tid}) at ${this.formatInstant(time)}`),
      element("div", "", swatch(cell.state), STATES[cell.state], inSpan ? ` for ${formatTime(spans.amounts[at])}` : ""),
      element("div", "faint", cell.isSample ? "the nearest sample" : cell.wait ?? ""),
      tooltip.stack(this.profile.namesOf(cell.path)));
  }
}
