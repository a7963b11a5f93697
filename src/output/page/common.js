// What every part of the page uses. Names from the target only ever become text nodes.

// In the order of enum activity.
const STATES = ["on CPU", "ready", "idle", "blocked", "asleep"];
const ON_CPU = 0;
const NO_PATH = -1;
const NO_STACK = "[no stack]";

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// key tells it from its neighbours, so that it keeps the focus when they are all made anew.
function button(className, key, onClick, ...children) {
  const node = element("button", className, ...children);
  node.focusKey = key;
  node.addEventListener("click", onClick);
  return node;
}

// If the focus was on an element that has no successor, it goes to the fallback or the first button.
function replaceKeepingFocus(parent, children, fallback) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const focusVisible = focused && focused.matches(":focus-visible");
  parent.replaceChildren(children.reduce((all, child) => (all.append(child), all), new DocumentFragment()));
  if (!focused) return;
  const all = [...parent.querySelectorAll("button, [tabindex]")];
  (all.find(({ focusKey }) => focusKey === focused.focusKey) ?? fallback ?? all[0])?.focus({ preventScroll: true, focusVisible });
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function swatch(colour) {
  const node = element("i", "swatch");
  node.style.background = `var(--${colour})`;
  return node;
}

// A long C++ or Rust name less its templates' arguments and its parameters, so that the method shows.
function shortName(name) {
  if (name.length < 50 || !name.includes("::")) return name;
  for (let depth = 0, longer; name !== longer && depth < 32; depth++)
    [longer, name] = [name, name.replace(/(?<=[\w›])(<[^<>]*>|\([^()]*\))/g, "")];
  return name;
}

// The page's state, kept in the address so that a reload, a link and Back all find it.
class Address {
  // Typing into one of those fields makes one step of the history, and not one for each letter.
  constructor(restore, typed = []) {
    Object.assign(this, { restore, typed });
    addEventListener("popstate", () => this.load());
  }

  load() {
    const saved = {};
    for (const [key, text] of new URLSearchParams(location.hash.slice(1))) {
      try {
        saved[key] = JSON.parse(text);
      } catch {
        saved[key] = text;
      }
    }
    this.state = null;
    this.restore(saved);
  }

  save(state) {
    const texts = Object.fromEntries(Object.entries(state).map(([key, value]) => [key, JSON.stringify(value)]));
    const changed = Object.keys({ ...this.state, ...texts }).filter((key) => this.state?.[key] !== texts[key]).join();
    const isTyping = changed === this.lastChanged && this.typed.includes(changed) && document.activeElement.id === changed;
    if (this.state && changed) history[isTyping ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(texts)}`);
    this.lastChanged = this.state && (changed || this.lastChanged);
    this.state = texts;
  }
}

// resolution, in microseconds too, asks for enough digits to tell neighbouring times apart.
function formatTime(microseconds, resolution) {
  if (microseconds === 0) return "0";
  const [unit, size] = microseconds >= 1e6 ? ["s", 1e6] : microseconds >= 1e3 ? ["ms", 1e3] : ["µs", 1];
  const amount = microseconds / size;
  const needed = resolution ? -Math.floor(Math.log10(resolution / size)) : 2 - Math.floor(Math.log10(amount));
  return `${amount.toLocaleString("en", { maximumFractionDigits: clamp(needed, 0, 6) })} ${unit}`;
}

function formatPercent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

// What the pointer or the focus is on. A pinned one stays, whole, for its text to be selected or copied.
const tooltip = {
  LINE_HEIGHT: 17,

  // at has clientX and clientY. calls are innermost first, each with a name and perhaps a place.
  show(at, { title, lines, calls = [] }) {
    const room = Math.max(Math.floor(innerHeight / this.LINE_HEIGHT) - lines.length - 7, 4);
    const rest = calls.length - room;
    this.shown = { at, title, lines, calls };
    this.place(byId("tooltip"), at, element("b", "", title), ...lines, this.stack(calls.slice(0, room), shortName),
      element("div", "faint", `${rest > 0 ? `${plural(rest, "more frame")}. ` : ""}P or a right click pins this`));
  },

  place(box, at, ...children) {
    box.replaceChildren(...children);
    box.hidden = false;
    box.style.left = box.style.top = "0";
    const beside = (point, size, limit) => Math.max(4, point + 14 + size < limit ? point + 14 : point - 10 - size);
    const [left, top] = [beside(at.clientX, box.offsetWidth, innerWidth), beside(at.clientY, box.offsetHeight, innerHeight)];
    box.style.left = `${left}px`;
    box.style.top = `${top}px`;
  },

  hide() {
    byId("tooltip").hidden = true;
  },

  // Has node, and the elements in it, show what describe gives for each; or nothing for null.
  attach(node, describe) {
    const show = (at, target) => {
      const content = describe(target);
      return content ? this.show(at, content) : this.hide();
    };
    node.addEventListener("pointermove", (event) => show(event, event.target));
    node.addEventListener("focusin", ({ target }) => {
      const { left, width, bottom } = target.getBoundingClientRect();
      if (target.matches(":focus-visible")) show({ clientX: left + Math.min(width, 200), clientY: bottom - 8 }, target);
    });
    for (const type of ["pointerleave", "focusout"]) node.addEventListener(type, this.hide);
    return node;
  },

  // Each is false if there was nothing to do.
  pin() {
    if (byId("tooltip").hidden) return false;
    const { at, title, lines, calls } = this.shown;
    const copier = (label, text) => button("", label, () => this.copy(text), label);
    if (!byId("pinned").contains(document.activeElement)) this.opener = document.activeElement;
    this.hide();
    this.place(byId("pinned"), at,
      element("div", "actions", copier("Copy name", title),
        calls.length ? copier("Copy stack", calls.map(({ name, place }) => `${name}  ${place ?? ""}`.trim()).join("\n")) : "",
        button("", "close", () => this.unpin(), "Close")),
      element("b", "", title), ...lines, this.stack(calls, (name) => name));
    byId("pinned").focus();
    return true;
  },

  unpin() {
    if (byId("pinned").hidden) return false;
    byId("pinned").hidden = true;
    this.opener.focus({ preventScroll: true });
    return true;
  },

  // This way works from a file and over plain HTTP, where navigator.clipboard may be missing.
  copy(text) {
    addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  },

  stack(calls, nameOf) {
    const line = ({ name, place }) => element("div", "", element("span", "", nameOf(name)), place ? element("span", "faint", place) : "");
    return calls.length ? element("div", "stack", ...calls.map(line)) : "";
  },

  // A line for each state that has any of the weight.
  states(weights, format) {
    return STATES.flatMap((name, state) =>
      weights[state] > 0
        ? element("div", "", swatch(`state-${state}`), `${name} ${format(weights[state])}`,
            element("span", "faint", ` ${formatPercent(weights[state], sum(weights))}`))
        : []);
  },
};

addEventListener("contextmenu", (event) => tooltip.pin() && event.preventDefault());
addEventListener("keydown", (event) => {
  if (/^p$/i.test(event.key) && !event.ctrlKey && !event.metaKey && event.target.type !== "search") tooltip.pin();
});
