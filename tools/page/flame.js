// The flame graph, of one run or of the change between two sides. It grows downwards.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 2;
const NEUTRAL = "#d5d9e0";
const KIND_COLOURS = {
  process: "#c3b5f0",
  thread: "#c3b5f0",
  hook: "#9fd89a"
};

const weightUnit = (weight) => ({
                                 calls: "calls",
                                 bytes: "bytes",
                                 unfreed: "unfreed bytes",
                                 entries: "function calls"
                               })[weight] ??
    page.unit;

/** Functions of one module have one hue. */
function kindColour({kind, name, module}) {
  if (kind === "region") return regionColour(wholeName(name));
  if (kind === "own") return "";
  if (kind !== "function") return KIND_COLOURS[kind] ?? NEUTRAL;
  const hash = hashOf(wholeName(name));
  return `hsl(${10 + 32 * hashOf(module) + 10 * hash} 88% ${68 + 10 * hash}%)`;
}

/** @param {number} change from -1 to 1 */
function changeColour(change) {
  if (change === 0) return NEUTRAL;
  return `hsl(${change > 0 ? 4 : 214} 88% ${88 - 22 * Math.sqrt(Math.abs(change))}%)`;
}

function legendOf(entries) {
  const items = entries.map(([label, colour]) => {
    const swatch = element("i", {className: "swatch"});
    swatch.style.background = colour;
    return element("span", {}, swatch, label);
  });
  return element("p", {className: "legend"}, ...items);
}

class FlameGraph {
  constructor(data) {
    this.data = data;
    this.isDiff = data.runCounts.length === 2;
    this.hasProfile = data.profile !== "none";
    this.trees = new Map();
    this.test = null;
    this.frames = new WeakMap();
    this.chooseFirstView();
    if (!this.weight) return;

    this.graph = element("div", {className: "flame", onmouseleave: hideTooltip});
    this.graph.onmousemove = (event) => this.describe(event, this.frames.get(event.target));
    this.graph.onclick = (event) => {
      const node = this.frames.get(event.target);
      if (node && node.kind !== "own") this.zoom(node);
    };
    this.window = element("div", {className: "flame-window"}, this.graph);
    this.status = element("p", {className: "status"});
    this.advice = element("p");
    const title = this.isDiff ? "Differential flame graph" : "Flame graph";
    addSection(title, this.controls(), this.window, this.status, this.legend(), this.advice);
    this.measure();
    drawToFit(this.graph, () => this.draw());
  }

  /** The whole count says little without regions, and so does the top of stacks that were cut. */
  chooseFirstView() {
    this.direction = "callersFirst";
    const tree = this.tree();
    const hasRegions = tree.nodes.some((node) => node.kind === "region");
    this.weights = WEIGHTS.filter((weight) => tree.hasAny(weight));
    const showsAll =
        hasRegions || this.hasProfile || this.isDiff || !this.weights.includes("allocator");
    this.weight = showsAll ? this.weights[0] : "allocator";
    this.sizing = this.isDiff ? "change" : "size";
    if (!showsAll && this.data.shareAtLimit > 0.5) this.direction = "calleesFirst";
  }

  tree() {
    if (!this.trees.has(this.direction)) {
      this.trees.set(this.direction, new FlameTree(this.data[this.direction], this.data.runCounts));
    }
    return this.trees.get(this.direction);
  }

  controls() {
    const setting = (key, options) => choice(options, this[key], (value) => {
      this[key] = value;
      this.measure();
      this.draw();
    });
    const labels = {
      count: `All ${page.unit}`,
      allocator: "In the allocator",
      entries: "Function calls"
    };
    const search = searchBox("Search", (test) => {
      this.test = test;
      this.draw();
    });
    this.reset = element("button", {onclick: () => this.zoom(this.tree().root)}, "Reset zoom");
    return [
      setting("weight", this.weights.map((name) => [name, labels[name] ?? capitalized(name)])),
      this.isDiff && setting("sizing", [["change", "By change"], ["size", "By size"]]),
      setting("direction", [["callersFirst", "Top down"], ["calleesFirst", "Bottom up"]]),
      search,
      this.reset,
    ];
  }

  legend() {
    if (this.isDiff) {
      return legendOf(
          [["grew", changeColour(1)], ["shrank", changeColour(-1)], ["the same", NEUTRAL]]);
    }
    return legendOf([
      ["process or thread", KIND_COLOURS.thread],
      ["region", regionColour("region")],
      ["function", kindColour({kind: "function", name: "", module: ""})],
      ["hooked call", KIND_COLOURS.hook],
    ]);
  }

  /** Keeps the zoom if what it shows is still there. */
  measure() {
    const tree = this.tree();
    tree.measure(this.weight, this.sizing === "change");
    if (!tree.nodes.includes(this.focus) || this.focus.width === 0) this.focus = tree.root;
  }

  zoom(node) {
    this.focus = node;
    hideTooltip();
    this.draw();
  }

  draw() {
    const matches = this.tree().search(this.test);
    const ancestors = [];
    for (let node = this.focus.parent; node; node = node.parent) ancestors.unshift(node);
    this.pixels = this.graph.clientWidth;
    this.depth = 0;
    const frames = document.createDocumentFragment();
    ancestors.forEach(
        (node, depth) => { this.addFrame(frames, node, depth, 0, 1).classList.add("ancestor"); });
    this.addBranch(frames, this.focus, ancestors.length, 0, 1);
    this.graph.replaceChildren(frames);
    this.graph.style.height = `${this.depth * FRAME_HEIGHT}px`;
    this.window.scrollTop = Math.max(0, ancestors.length - 6) * FRAME_HEIGHT;
    this.reset.disabled = ancestors.length === 0;
    this.status.textContent = this.test ? this.matchText(matches) : this.focusText();
    this.advice.textContent = this.adviceText();
  }

  /** `left` and `width` are fractions of the graph. */
  addBranch(frames, node, depth, left, width) {
    const frame = this.addFrame(frames, node, depth, left, width);
    for (const child of node.children) {
      const childWidth = child.width / this.focus.width;
      if (childWidth * this.pixels >= NARROWEST_FRAME) {
        this.addBranch(frames, child, depth + 1, left, childWidth);
      } else if (child.width > 0 && (child.matches || child.matchesBelow)) {
        frame.classList.add("match-below");
      }
      left += childWidth;
    }
    this.addOwnPart(frames, node, depth + 1, left);
  }

  /** Names the room that a region's children leave, which would otherwise look like nothing. */
  addOwnPart(frames, node, depth, left) {
    const width = node.ownWidth / this.focus.width;
    const isShown = this.direction === "callersFirst" && node.children.length > 0;
    if (!isShown || !(width * this.pixels >= NARROWEST_LABEL)) return;
    const isSelf = this.hasProfile && ["count", "entries"].includes(this.weight);
    const own = {
      ...node,
      kind: "own",
      name: isSelf ? "self" : "between calls",
      children: [],
      values: node.own
    };
    const frame = this.addFrame(frames, {...own, width: node.ownWidth}, depth, left, width);
    frame.className = "frame own";
  }

  addFrame(frames, node, depth, left, width) {
    const frame = element("div", {className: node.matches ? "frame match" : "frame"});
    const change = this.isDiff ? node.values[1] - node.values[0] : 0;
    if (width * this.pixels >= NARROWEST_LABEL) {
      const suffix = change ? ` ${signed(change)}` : "";
      const room = width * this.pixels - suffix.length * LETTER_WIDTH;
      frame.textContent = labelToFit(node.name, room) + suffix;
    }
    Object.assign(frame.style, {
      top: `${depth * FRAME_HEIGHT}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      background: this.isDiff ? changeColour(change && change / node.width) : kindColour(node),
    });
    this.frames.set(frame, node);
    this.depth = Math.max(this.depth, depth + 1);
    return frames.appendChild(frame);
  }

  /** @param {number[]} values by side */
  amountText(values) {
    const unit = weightUnit(this.weight);
    const [base, changed] = values;
    if (!this.isDiff) {
      return `${grouped(base)} ${unit} (${percent(base / this.tree().root.values[0])})`;
    }
    const share = base > 0 && base !== changed ? ` (${signedPercent(changed / base - 1)})` : "";
    return `${signed(changed - base)} ${unit}${share}, from ${grouped(base)} to ${
        grouped(changed)}`;
  }

  focusText() {
    const text = `${shortName(this.focus.name)}: ${this.amountText(this.focus.values)}.`;
    return `${text} ${this.focus.width === 0 ? "Nothing changed." : "Click a frame to zoom."}`;
  }

  matchText(matches) {
    const sums = this.data.runCounts.map(
        (_, side) => matches.reduce((sum, node) => sum + node.values[side], 0),
    );
    const caveat = this.tree().isPruned ? ", not counting any among the “smaller ones”" : "";
    return `Matched: ${this.amountText(sums)}${caveat}.`;
  }

  adviceText() {
    const {runCounts, shareAtLimit, stackLimit} = this.data;
    const sentences = [
      this.weight === "count" && this.data.profile === "lines" &&
          "This profile has no call paths; record with --profile paths to see who calls what.",
      this.weight === "count" && !this.hasProfile &&
          "Only hooked calls have stacks: what runs between them counts for the innermost region.",
      ["allocator", "calls"].includes(this.weight) && "Releases, such as free, have no stacks.",
      runCounts.some((runs) => runs > 1) &&
          "A side is the mean of its runs, so a small change may be noise; the tables tell.",
      shareAtLimit >= 0.01 && !(this.hasProfile && ["count", "entries"].includes(this.weight)) &&
          `${percent(shareAtLimit)} of the stacks fill the limit of ${stackLimit} frames and may ` +
              "lack their outer callers; record with a larger DETSHIM_STACK to see them top down.",
    ];
    return sentences.filter(Boolean).join(" ");
  }

  describe(event, node) {
    if (!node) return hideTooltip();
    const kinds = {
      hook: "hooked call",
      root: "",
      rest: "left out to keep the page small",
      own: this.hasProfile ? "in the function itself" : "in no hooked call and no inner region",
    };
    showTooltip(event, wholeName(node.name), [
      node.module ? `in ${node.module}` : (kinds[node.kind] ?? node.kind),
      this.amountText(node.values),
      this.callsText(node),
    ]);
  }

  /** Top down, a node's own share of the entries is the number of calls along its path. */
  callsText(node) {
    if (this.data.profile !== "paths" || this.direction !== "callersFirst") return "";
    if (node.kind !== "function") return "";
    const index = WEIGHTS.indexOf("entries");
    const calls =
        node.weights.map((side, at) => node.children.reduce(
                             (rest, child) => rest - child.weights[at][index], side[index]));
    return `Calls: ${calls.map(grouped).join(", then ")}`;
  }
}
