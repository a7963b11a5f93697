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

function button(className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.addEventListener("click", onClick);
  return node;
}

function swatch(state) {
  const node = element("i", "swatch");
  node.style.background = `var(--state-${state})`;
  return node;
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

const tooltip = {
  STACK_LINES: 16,

  show(event, ...lines) {
    const box = byId("tooltip");
    box.replaceChildren(...lines);
    box.hidden = false;
    box.style.left = box.style.top = "0";
    const place = (at, size, limit) => Math.max(4, at + 14 + size < limit ? at + 14 : at - 10 - size);
    const [left, top] = [
      place(event.clientX, box.offsetWidth, innerWidth),
      place(event.clientY, box.offsetHeight, innerHeight),
    ];
    box.style.left = `${left}px`;
    box.style.top = `${top}px`;
  },

  hide() {
    byId("tooltip").hidden = true;
  },

  stack(names) {
    const lines = names.slice(0, this.STACK_LINES).map((name) => element("div", "", name));
    if (names.length > lines.length)
      lines.push(element("div", "faint", `and ${plural(names.length - lines.length, "more frame")}`));
    return element("div", "stack", ...lines);
  },

  // A line for each state that has any of the weight.
  states(weights, format) {
    return STATES.flatMap((name, state) =>
      weights[state] > 0
        ? element("div", "", swatch(state), `${name} ${format(weights[state])}`,
            element("span", "faint", ` ${formatPercent(weights[state], sum(weights))}`))
        : []);
  },
};
