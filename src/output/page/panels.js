// The lists beside the flame graph: functions, stalls and contended locks.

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
    replaceKeepingFocus(byId("functions"), [
      element("div", "row heading", this.orderButton("self", "Self"), this.orderButton("total", "Total"),
        element("span", "", "Function")),
      ...rows.slice(0, FunctionList.ROWS).map((row) => this.rowButton(row)),
      rest > 0 ? element("div", "empty", `${plural(rest, "more function")}: search for them`) : ""]);
  }

  orderButton(order, title) {
    const node = button("", title, () => {
      this.order = order;
      this.draw();
    }, title);
    node.setAttribute("aria-pressed", this.order === order);
    return node;
  }

  rowButton(row) {
    const { formatWeight } = this.profile;
    const name = element("span", "name", shortName(row.name));
    name.style.background = `linear-gradient(90deg, var(--mixed) ${(100 * row[this.order]) / this.whole}%, transparent 0)`;
    const node = button("row", row.index, () => this.onChoose(row.name),
      element("span", row.self ? "" : "faint", row.self ? formatPercent(row.self, this.whole) : "–"),
      element("span", "", formatPercent(row.total, this.whole)), name);
    return tooltip.attach(node, () => ({
      title: row.name,
      lines: [element("div", "faint", row.place ?? ""),
        element("div", "", `${formatWeight(row.self)} in itself, ${formatWeight(row.total)} with its callees`)],
    }));
  }
}

function nameThreads({ threads }) {
  const names = threads.slice(0, 3).map(({ name, tid }) => `${name} (${tid})`).join(", ");
  return threads.length > 3 ? `${names} and ${threads.length - 3} more` : names;
}

// What some threads were doing. If onChoose can't show that in the graph, its stack is pinned.
function doingRow(profile, figure, doing, onChoose) {
  const calls = profile.stackOf(doing.path);
  const title = doing.own ?? calls[0].name;
  const node = button("row doing", doing, () => onChoose(doing) || tooltip.pin(),
    element("span", "", figure), element("span", "faint", STATES[doing.state]),
    element("span", "name", shortName(title)), element("span", "who faint", nameThreads(doing)));
  return tooltip.attach(node, () => ({
    title,
    lines: [element("div", "", nameThreads(doing)),
      element("div", "", swatch(`state-${doing.state}`), STATES[doing.state], doing.wait ? `: ${doing.wait}` : "")],
    calls,
  }));
}

function drawStalls(profile, onChoose) {
  byId("stalls").replaceChildren(
    ...profile.stalls.map(({ start, length, ofLoop, stalled, holder }) => {
      const choose = (doing) => onChoose(doing, [start, start + length]);
      return element("div", "lock",
        element("h3", "", `${formatTime(length)} at ${formatTime(start + profile.about.from, 1000)}`),
        element("p", "", [ofLoop && "an event loop is kept from its poll", stalled.wait].filter(Boolean).join("; ")),
        doingRow(profile, "", stalled, choose),
        ...(holder ? [element("h4", "", "Meanwhile its holder was in"), doingRow(profile, "", holder, choose)] : []));
    }));
}

function drawLocks(profile, onChoose) {
  byId("locks").replaceChildren(
    ...profile.locks.map((lock) => {
      const row = (doing) => doingRow(profile, formatPercent(doing.time, lock.lost), doing, onChoose);
      return element("div", "lock",
        element("h3", "", lock.name),
        element("p", "", `${formatTime(lock.lost)} lost by ${plural(lock.threads, "thread")} in the whole report`),
        element("h4", "", "Waited for in"),
        ...lock.waiting.map(row),
        lock.holding.length ? element("h4", "", "Meanwhile its holder was in") : "",
        ...lock.holding.map(row),
        lock.others ? element("h4", "", lock.others) : "");
    }));
}
