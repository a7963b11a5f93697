// The lists beside the flame graph: functions, and contended locks.

class FunctionList {
  static ROWS = 200;

  constructor(profile, onChoose) {
    Object.assign(this, { profile, onChoose, order: "self" });
  }

  show(stacks) {
    const rows = this.profile.functions.map((entry, index) => ({ ...entry, index, self: 0, total: 0 }));
    this.whole = 0;
    for (const stack of stacks) {
      this.whole += stack.weight;
      rows[stack.functions[0]].self += stack.weight;
      for (const index of stack.functions) {
        // A recursive function counts once.
        if (rows[index].last !== stack) rows[index].total += stack.weight;
        rows[index].last = stack;
      }
    }
    this.rows = rows.filter(({ total }) => total > 0);
  }

  draw(matches = this.matches) {
    this.matches = matches;
    const rows = this.rows
      .filter(({ index }) => !matches || matches[index])
      .sort((a, b) => b[this.order] - a[this.order] || b.total - a.total);
    const rest = rows.length - FunctionList.ROWS;
    byId("functions").replaceChildren(
      element("div", "row heading", this.orderButton("self", "Self"), this.orderButton("total", "Total"),
        element("span", "", "Function")),
      ...rows.slice(0, FunctionList.ROWS).map((row) => this.rowButton(row)),
      rest > 0 ? element("div", "empty", `${plural(rest, "more function")}: search for them`) : "");
  }

  orderButton(order, title) {
    const node = button("", () => {
      this.order = order;
      this.draw();
    }, title);
    node.setAttribute("aria-pressed", this.order === order);
    return node;
  }

  rowButton(row) {
    const { formatWeight } = this.profile;
    const name = element("span", "name", row.name);
    name.style.background = `linear-gradient(90deg, var(--mixed) ${(100 * row[this.order]) / this.whole}%, transparent 0)`;
    const node = button("row", () => this.onChoose(row.name),
      element("span", row.self ? "" : "faint", row.self ? formatPercent(row.self, this.whole) : "–"),
      element("span", "", formatPercent(row.total, this.whole)), name);
    node.addEventListener("pointermove", (event) =>
      tooltip.show(event, element("b", "", row.name), element("div", "faint", row.place ?? ""),
        element("div", "", `${formatWeight(row.self)} in itself, ${formatWeight(row.total)} with its callees`)));
    node.addEventListener("pointerleave", tooltip.hide);
    return node;
  }
}

function drawLocks(profile, onChoose) {
  const stackRow = (lock, { path, own, state, time }) => {
    const names = profile.namesOf(path);
    const node = button("row", () => onChoose(own ?? names[0]),
      element("span", "", formatPercent(time, lock.lost)), element("span", "faint", STATES[state]),
      element("span", "name", own ?? names[0]));
    node.addEventListener("pointermove", (event) =>
      tooltip.show(event, element("div", "", swatch(state), `${STATES[state]}, costing ${formatTime(time)}`),
        tooltip.stack(names)));
    node.addEventListener("pointerleave", tooltip.hide);
    return node;
  };
  byId("locks").replaceChildren(
    ...profile.locks.map((lock) =>
      element("div", "lock",
        element("h3", "", lock.name),
        element("p", "", `${formatTime(lock.lost)} lost by ${plural(lock.threads, "thread")} in the whole report`),
        element("h4", "", "Waited for in"),
        ...lock.waiting.map((stack) => stackRow(lock, stack)),
        element("h4", "", lock.holding.length ? "Meanwhile its holder was in" : "Its holder is not known"),
        ...lock.holding.map((stack) => stackRow(lock, stack)))));
}
