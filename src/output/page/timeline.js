// The timeline: an overview of all threads, above a row for each. Only the rows in sight are drawn.

class Timeline {
  static AXIS = 18;
  static STACKING = [0, 1, 3, 2, 4]; // the states from the bottom up: the quiet ones last
  static KEY_STEPS = 50; // across the timeline

  // onRange gets [from, to]; onThreads gets some threads and whether to keep the others chosen.
  constructor(profile, { onRange, onThreads }) {
    Object.assign(this, { profile, onRange, onThreads });
    this.processes = groupBy(profile.threads, ({ pid }) => pid);
    this.cursor = { row: 0, step: 0, anchor: null }; // the keyboard's
    this.rowHeight = profile.threads.length > 12 ? 16 : 22;
    this.window = [0, profile.about.duration];
    this.scroller = byId("rows-scroll");
    this.scroller.addEventListener("scroll", () => this.drawRows());
    for (const canvas of [byId("overview"), byId("rows")]) this.listen(canvas);
    byId("rows").addEventListener("keydown", (event) => this.takeKey(event));
    byId("rows").addEventListener("focus", ({ target }) => target.matches(":focus-visible") && this.showCursor());
    // The names stay as they are, since a click on one may be what has taken the focus.
    byId("rows").addEventListener("blur", () => (tooltip.hide(), this.paintRows()));
    new ResizeObserver(() => this.threads && this.draw()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  show(threads, chosen, range, window) {
    const summed = [...(chosen.size ? chosen : threads)].map(({ tid }) => tid).sort();
    Object.assign(this, { threads, chosen, range, window: window ?? [0, this.profile.about.duration] });
    if (this.overviewOf !== `${this.window} ${summed}`) this.overview = null;
    this.overviewOf = `${this.window} ${summed}`;
    // A row is a thread, or the heading over a process's threads.
    this.rows = this.processes.size === 1 ? threads
      : [...groupBy(threads, ({ pid }) => pid)].flatMap(([pid, members]) => [{ pid, members }, ...members]);
    byId("rows-extent").style.height = `${Math.max(this.rows.length, 1) * this.rowHeight}px`;
    this.draw();
  }

  reveal(row) {
    const top = this.rows.indexOf(row) * this.rowHeight;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + this.rowHeight - this.scroller.clientHeight, top);
  }

  timeOfStep(step) {
    return Math.round(this.window[0] + ((this.window[1] - this.window[0]) * step) / Timeline.KEY_STEPS);
  }

  takeKey(event) {
    const { cursor } = this;
    const across = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 }[event.key];
    if (event.altKey || !(across || down || event.key === "Enter") || this.rows.length === 0) return;
    event.preventDefault();
    cursor.anchor = across && event.shiftKey ? cursor.anchor ?? cursor.step : null;
    cursor.step = clamp(cursor.step + (across ?? 0), 0, Timeline.KEY_STEPS);
    cursor.row = clamp(cursor.row + (down ?? 0), 0, this.rows.length - 1);
    if (cursor.anchor !== null) this.onRange([cursor.anchor, cursor.step].sort((a, b) => a - b).map((step) => this.timeOfStep(step)));
    this.showCursor();
    if (event.key === "Enter") tooltip.pin();
  }

  showCursor() {
    const row = this.rows[this.cursor.row];
    if (!row) return;
    this.reveal(row);
    this.drawRows();
    const { left, top } = byId("rows").getBoundingClientRect();
    const time = this.timeOfStep(this.cursor.step);
    this.describeAt({ clientX: left + this.xOf(time), clientY: top + this.cursor.row * this.rowHeight - this.scroller.scrollTop },
      row, Math.max(Math.min(time, this.window[1] - 2), 0));
  }

  timeAt(event) {
    const { left, width } = byId("overview").getBoundingClientRect();
    const [from, to] = this.window;
    return from + clamp((event.clientX - left) / width, 0, 1) * (to - from);
  }

  listen(canvas) {
    let anchor = null;
    const hover = (event) => (canvas.id === "rows" ? this.hoverRow(event) : this.hoverOverview(event));
    const rangeTo = (event) =>
      Math.abs(event.clientX - anchor.x) < 3 ? null : [anchor.time, this.timeAt(event)].map(Math.round).sort((a, b) => a - b);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      anchor = { x: event.clientX, time: this.timeAt(event), range: this.range };
      canvas.setPointerCapture(event.pointerId);
      tooltip.hide();
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!anchor) return hover(event);
      this.range = rangeTo(event) ?? anchor.range;
      this.draw();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (anchor && rangeTo(event)) this.onRange(rangeTo(event));
      else if (anchor && canvas.id === "rows") (hover(event), tooltip.pin());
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
      text: color("text"),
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

  // Gives the rows that are in sight, and how far the first is above the top.
  paintRows() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.floor(scrollTop / this.rowHeight);
    const visible = this.rows.slice(first, Math.ceil((scrollTop + clientHeight) / this.rowHeight));
    const shift = first * this.rowHeight - scrollTop;
    const height = Math.min(clientHeight, this.rows.length * this.rowHeight);
    const context = this.prepare(byId("rows"), height);
    visible.forEach((thread, row) => {
      if (thread.members) return;
      const top = shift + row * this.rowHeight;
      const columns = this.rasterize(thread, new Float64Array(this.width * STATES.length));
      context.globalAlpha = this.chosen.size && !this.chosen.has(thread) ? 0.3 : 1;
      this.paintColumns(context, columns, top + 2, this.rowHeight - 4, 1);
      context.strokeStyle = this.colors.text;
      for (const { start, length, stalled } of this.profile.stalls)
        if (stalled.threads[0].tid === thread.tid)
          context.strokeRect(this.xOf(start), top + 1.5, this.xOf(start + length) - this.xOf(start), this.rowHeight - 3);
    });
    this.paintRange(context, 0, height);
    context.globalAlpha = 1;
    context.fillStyle = this.colors.text;
    if (byId("rows").matches(":focus-visible"))
      context.fillRect(Math.min(this.xOf(this.timeOfStep(this.cursor.step)), this.width - 3),
        this.cursor.row * this.rowHeight - scrollTop, 3, this.rowHeight);
    byId("rows-window").style.height = `${height}px`;
    return { visible, shift };
  }

  drawRows() {
    const { visible, shift } = this.paintRows();
    byId("thread-names").style.marginTop = `${shift}px`;
    replaceKeepingFocus(byId("thread-names"), visible.map((row) => this.nameButton(row)), byId("rows"));
  }

  processName(pid) {
    const threads = this.processes.get(pid);
    return (threads.find(({ tid }) => tid === pid) ?? threads[0]).name;
  }

  nameButton(row) {
    const threads = row.members ?? [row];
    const title = row.members ? this.processName(row.pid) : row.name;
    const name = button(row.members ? "process" : "thread", `${row.pid} ${row.tid}`,
      (event) => this.onThreads(threads, event.ctrlKey || event.metaKey || event.shiftKey),
      element("span", "", title), element("span", "faint", row.tid ?? `process ${row.pid}`));
    name.style.height = `${this.rowHeight}px`;
    name.setAttribute("aria-pressed", threads.every((thread) => this.chosen.has(thread)));
    return tooltip.attach(name, () => {
      const weights = threads.map((thread) => this.profile.weightsOf(thread, this.range));
      const who = row.members ? plural(threads.length, "thread") : `thread ${row.tid}`;
      return {
        title,
        lines: [element("div", "faint", `${who} of process ${row.pid}${this.range ? ", in the range" : ""}`),
          ...tooltip.states(STATES.map((_, state) => sum(weights.map((each) => each[state]))), this.profile.formatWeight)],
      };
    });
  }

  formatInstant(time) {
    return formatTime(time + this.profile.about.from, (this.window[1] - this.window[0]) / this.width);
  }

  hoverOverview(event) {
    const counts = this.overviewAt(clamp(Math.floor(event.offsetX), 0, this.width - 1));
    tooltip.show(event, {
      title: `Threads at ${this.formatInstant(this.timeAt(event))}`,
      lines: tooltip.states(counts, (count) => count.toLocaleString("en", { maximumFractionDigits: 1 })),
    });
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
    this.describeAt(event, this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / this.rowHeight)], this.timeAt(event));
  }

  describeAt(point, thread, time) {
    if (!thread?.spans) return tooltip.hide();
    const { spans, samples } = thread;
    const at = spans.find(time);
    const inSpan = at < spans.count && spans.starts[at] <= time;
    const reach = Math.max((2 * (this.window[1] - this.window[0])) / this.width,
      (!this.profile.about.event && samples.amounts[samples.find(time)]) || 0);
    let cell = inSpan ? this.profile.cells[spans.cells[at]] : this.sampleNear(thread, time, time - reach, time + reach);
    if (inSpan && cell.state === ON_CPU && cell.path === NO_PATH)
      cell = this.sampleNear(thread, time, spans.starts[at], spans.ends[at]) ?? cell;
    if (!cell) return tooltip.hide();
    tooltip.show(point, {
      title: `${thread.name} (${thread.tid}) at ${this.formatInstant(time)}`,
      lines: [
        element("div", "", swatch(`state-${cell.state}`), STATES[cell.state], inSpan ? ` for ${formatTime(spans.amounts[at])}` : ""),
        element("div", "faint", cell.isSample ? "the nearest sample" : cell.wait ?? ""),
      ],
      calls: this.profile.stackOf(cell.path),
    });
  }
}
