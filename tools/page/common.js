// What the parts of a page share. Names come from the recorded program, so they reach the document
// only as text, never as markup.

const page = JSON.parse(document.getElementById("data").textContent);

/** @typedef {string | [string, string]} Name A text, or its short and its whole form. */

/** @param {Name} name */
const shortName = (name) => (Array.isArray(name) ? name[0] : name);
/** @param {Name} name */
const wholeName = (name) => (Array.isArray(name) ? name[1] : name);

const numberFormat = (options) => new Intl.NumberFormat("en-US", options).format;
const grouped = numberFormat({maximumFractionDigits: 1});
const signed = numberFormat({maximumFractionDigits: 1, signDisplay: "exceptZero"});
const signedPercent = numberFormat({
  style: "percent",
  maximumSignificantDigits: 3,
  signDisplay: "exceptZero",
});
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {number} spread max - min */
const noise = (spread) => `±${grouped(spread / 2)}`;

/** Only the whole is 100%, and only nothing is 0%. */
function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** Children that are false or null are left out. */
function element(tag, properties = {}, ...children) {
  const result = Object.assign(document.createElement(tag), properties);
  result.append(...children.filter((child) => child !== false && child !== null));
  return result;
}

function addSection(title, controls, ...content) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  const header = element("header", {}, element("h2", {}, title), ...controls);
  document.body.append(element("section", {id}, header, ...content));
}

/**
 * Buttons of which one is pressed. The group's `press` changes which, without `onChange`.
 * @param {[string, string][]} options each value and its label
 */
function choice(options, initial, onChange) {
  const buttons = options.map(([value, label]) => element("button", {value}, label));
  const press = (value) => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === value);
  };
  for (const button of buttons) {
    button.onclick = () => {
      press(button.value);
      onChange(button.value);
    };
  }
  press(initial);
  return element("div", {className: "choice", role: "group", press}, ...buttons);
}

/** Runs the action of a key that is pressed alone or with Shift, if it has one. */
function handleKey(event, actions) {
  if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

const tooltip = element("div", {className: "tooltip", hidden: true});

function showTooltip(event, title, lines) {
  const MARGIN = 14;
  const rows = lines.filter(Boolean).map((line) => element("div", {}, line));
  tooltip.replaceChildren(element("code", {}, title), ...rows);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const {offsetWidth, offsetHeight} = tooltip;
  const fitsBelow = event.clientY + 2 * MARGIN + offsetHeight < innerHeight;
  const left = Math.min(event.clientX + MARGIN, innerWidth - offsetWidth - 2 * MARGIN);
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? MARGIN : -MARGIN - offsetHeight)}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}

/** From 0 to 1, and the same for a text in every page. */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

/** From green to blue, and never the violet of processes. */
function regionColour(name) {
  const hash = hashOf(name);
  return `hsl(${160 + 52 * hash} 62% ${68 + ((hash * 1000) % 14)}%)`;
}

const NARROWEST_LABEL = 28;
const LETTER_WIDTH = 7;

/** The parts of a C++ or Rust name, without their arguments. */
function scopesOf(name) {
  // Rust writes a method as `<Type as Trait>::method`, and the type is worth keeping.
  let bare = shortName(name).replace(/^</, "");
  for (let longer = ""; longer !== bare;) {
    longer = bare;
    bare = bare.replace(/(?<!operator)(<[^<>]*>|\([^()]*\))/g, "");
  }
  return bare.replace(/( as [^>]*)?>::/, "::").split("::").filter(Boolean);
}

/** In a narrow box the end of such a name says more than its scopes and arguments. */
function labelToFit(name, pixels) {
  const room = pixels / LETTER_WIDTH;
  const label = shortName(name);
  if (label.length <= room || !label.includes("::")) return label;
  const scopes = scopesOf(name);
  while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
  return scopes.join("::");
}

/** Calls `draw` now, and whenever the element's width changes. */
function drawToFit(target, draw) {
  let width = target.clientWidth;
  draw();
  addEventListener("resize", () => {
    if (width === target.clientWidth) return;
    width = target.clientWidth;
    draw();
  });
}

/** A flat list as records with the given fields. */
function recordsOf(list, fields) {
  return Array.from(
      {length: list.length / fields.length},
      (_, index) =>
          Object.fromEntries(fields.map((field, at) => [field, list[index * fields.length + at]])),
  );
}
