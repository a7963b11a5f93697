// The profile as report/html.c writes it, and its sums over a time range. Times are microseconds.

// Spans or samples of one thread, in order of time, as parallel arrays.
class Track {
  // Each triple is the distance from the one before, an amount and a cell.
  constructor(triples, areSpans) {
    this.count = triples.length / 3;
    this.starts = new Float64Array(this.count);
    this.ends = areSpans ? new Float64Array(this.count) : this.starts;
    this.amounts = new Float64Array(this.count);
    this.cells = new Uint32Array(this.count);
    for (let i = 0, time = 0; i < this.count; i++) {
      this.starts[i] = time += triples[3 * i];
      this.amounts[i] = triples[3 * i + 1];
      this.cells[i] = triples[3 * i + 2];
      if (areSpans) this.ends[i] = time += this.amounts[i];
    }
  }

  // The index of the first that ends at or after time.
  find(time) {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

class Profile {
  constructor(data) {
    this.about = data.about;
    this.locks = data.locks;
    this.stalls = data.stalls;
    this.files = data.files;
    this.calls = new Map();
    this.functions = data.functions.map(([name, place, isOwn]) => ({ name, place, isOwn }));
    this.noStack = this.functions.push({ name: NO_STACK, place: null }) - 1;
    this.paths = Int32Array.from(data.paths); // a caller, a function, a file and a line for each
    this.cells = data.cells.map(([path, state, isSample, wait]) => ({ path, state, isSample, wait }));
    this.threads = data.threads.map((thread) => ({
      ...thread,
      spans: new Track(thread.spans, true),
      samples: new Track(thread.samples, false),
    }));
  }

  // By state. range may be null.
  weightsOf(thread, range) {
    const weights = STATES.map(() => 0);
    this.visit(thread, ...(range ?? [0, Infinity]), (cell, weight) => (weights[this.cells[cell].state] += weight));
    return weights;
  }

  // An arrow, so that it can be handed on.
  formatWeight = (weight) =>
    this.about.event ? Math.round(weight).toLocaleString("en") : formatTime(weight);

  // The path's functions, innermost first, and the path that ends in each.
  callsOf(path) {
    if (this.calls.has(path)) return this.calls.get(path);
    const calls = path === NO_PATH ? { functions: [this.noStack], steps: [NO_PATH] } : { functions: [], steps: [] };
    for (let step = path; step !== NO_PATH; step = this.paths[4 * step]) {
      calls.functions.push(this.paths[4 * step + 1]);
      calls.steps.push(step);
    }
    this.calls.set(path, calls);
    return calls;
  }

  // "server.c:58" for the path's innermost call, or null.
  placeOf(path) {
    const [file, line] = [this.files[this.paths[4 * path + 2]], this.paths[4 * path + 3]];
    return file ? `${file.slice(file.lastIndexOf("/") + 1)}${line ? `:${line}` : ""}` : null;
  }

  // As a tooltip takes it.
  stackOf(path) {
    const { functions, steps } = this.callsOf(path);
    return functions.map((index, at) => ({ name: this.functions[index].name, place: this.placeOf(steps[at]) }));
  }

  // Calls add with the cell and weight of each span and sample of the thread in the range.
  visit({ spans, samples, unsampled }, from, to, add) {
    for (let i = spans.find(from); !this.about.event && i < spans.count && spans.starts[i] < to; i++) {
      const { state, path } = this.cells[spans.cells[i]];
      const length = Math.min(spans.ends[i], to) - Math.max(spans.starts[i], from);
      // The thread's samples stand for most of its time on the CPU that has no stack.
      add(spans.cells[i], state === ON_CPU && path === NO_PATH ? length * unsampled : length);
    }
    for (let i = samples.find(from); i < samples.count && samples.starts[i] < to; i++)
      add(samples.cells[i], samples.amounts[i]);
  }

  // The weight of each path and state that has any: for each thread name apart, or for all as one.
  gather(threads, from, to, apart) {
    const weights = new Float64Array(this.cells.length);
    const entries = [];
    for (const [name, group] of groupBy(threads, (thread) => (apart ? thread.name : null))) {
      const touched = [];
      for (const thread of group)
        this.visit(thread, from, to, (cell, weight) => {
          if (weight > 0 && weights[cell] === 0) touched.push(cell);
          weights[cell] += weight;
        });
      for (const cell of touched) {
        entries.push({ name, path: this.cells[cell].path, state: this.cells[cell].state, weight: weights[cell] });
        weights[cell] = 0;
      }
    }
    return entries;
  }
}
