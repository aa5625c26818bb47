// The flame graph, of one run or of the change between two sides. It grows downwards.

const NEUTRAL = "#d5d9e0";
const KIND_COLOURS = {
  process: "#c3b5f0",
  thread: "#c3b5f0",
  hook: "#9fd89a"
};

/** Each weight's button, and its unit. */
const WEIGHT_TEXTS = {
  count: [`All ${page.unit}`, page.unit],
  allocator: ["In the allocator", page.unit],
  calls: ["Calls", "calls"],
  bytes: ["Bytes", "bytes"],
  unfreed: ["Unfreed", "unfreed bytes"],
  leaked: ["Leaked", "leaked bytes"],
  peak: ["At peak", "bytes at the peak"],
  temporary: ["Temporaries", `${page.unit} on temporaries`],
  entries: ["Function calls", "function calls"],
};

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
    this.direction = "callersFirst";
    this.weights = WEIGHTS.filter((weight) => this.tree().hasAny(weight));
    if (this.weights.length === 0) return;

    this.firstView = this.chooseFirstView();
    this.frames = new FlameFrames(this);
    this.status = element("p", {className: "status", role: "status"});
    this.advice = element("p");
    const title = this.isDiff ? "Differential flame graph" : "Flame graph";
    addSection(title, this.controls(), this.frames.window, this.status, this.legend(), this.advice);
    followAddress((values) => this.restore(values));
    drawToFit(this.frames.graph, () => this.draw());
  }

  /**
   * Without a profile the whole count says little unless regions divide it, and so does the top of
   * stacks that were cut. A diff opens on a weight that changed, and never on a trifle of the
   * change.
   */
  chooseFirstView() {
    const TRIFLE = 0.01;
    const sizing = this.isDiff ? "change" : "size";
    const survey = (weight) => {
      this.tree().measure(weight, this.isDiff);
      return {width: this.tree().root.width, legible: this.tree().legibleNodes()};
    };
    const [count, allocator] = ["count", "allocator"].map(survey);
    const regions = count.legible.filter(({kind}) => kind === "region").length;
    const isBare = !this.hasProfile && regions < (this.isDiff ? 1 : 2) &&
        allocator.legible.length > count.legible.length &&
        (!this.isDiff || allocator.width > TRIFLE * count.width);
    const wanted = isBare ? ["allocator"] : this.weights;
    const weight = wanted.find((name) => survey(name).width > 0) ?? this.weights[0];
    const isCut = weight !== "count" && this.data.shareAtLimit > 0.5;
    return {weight, sizing, direction: isCut ? "calleesFirst" : "callersFirst"};
  }

  tree(direction = this.direction) {
    if (!this.trees.has(direction)) {
      this.trees.set(direction, new FlameTree(this.data[direction], this.data.runCounts));
    }
    return this.trees.get(direction);
  }

  controls() {
    this.options = {
      weight: this.weights.map((name) => [name, WEIGHT_TEXTS[name][0]]),
      sizing: this.isDiff ? [["change", "By change"], ["size", "By size"]] : [],
      direction: [["callersFirst", "Top down"], ["calleesFirst", "Bottom up"]],
    };
    this.choices = Object.entries(this.options).map(([key, options]) => {
      const group = choice(options, null, (value) => this.change({[key]: value}, true));
      return Object.assign(group, {key, hidden: options.length === 0});
    });
    this.searchBox = searchBox("Search", (query) => this.change({query}, false));
    this.reset = element("button", {}, "Reset zoom");
    this.reset.onclick = () => {
      this.zoom(this.tree().root);
      this.frames.current.box.focus({preventScroll: true});
    };
    return [...this.choices, this.searchBox, this.reset];
  }

  restore(values) {
    for (const [key, options] of Object.entries(this.options)) {
      const isKnown = options.some(([value]) => value === values.get(key));
      this[key] = isKnown ? values.get(key) : this.firstView[key];
    }
    this.query = values.get("search") ?? "";
    this.top = this.tree().nodes[numberInAddress(values, "frame", 0)];
    this.update();
  }

  /** @param {boolean} isStep see saveInAddress */
  change(view, isStep) {
    Object.assign(this, view);
    this.update();
    const values = {search: this.query || null, frame: this.tree().nodes.indexOf(this.top) || null};
    for (const [key, first] of Object.entries(this.firstView)) {
      values[key] = this[key] === first ? null : this[key];
    }
    saveInAddress(values, isStep);
  }

  zoom(top) {
    hideTooltip();
    this.change({top}, true);
  }

  /** The widest frame that a search finds in a view, and the view. */
  widestMatch(query, weight, direction) {
    const tree = this.tree(direction);
    tree.measure(weight, this.sizing === "change");
    const {matches} = new FlameSearch(query, tree, {data: this.data, weight, direction});
    const node = matches.sort((left, right) => right.width - left.width)[0];
    const pixels = node?.width > 0 ? node.width / tree.root.width * this.frames.pixels : 0;
    return {node, pixels, weight, direction};
  }

  /**
   * Leads from a table's row to the widest of its frames, in a weight that it has. A function with
   * many callers is in slivers top down, and may be whole bottom up.
   */
  reveal(name, preferredWeight) {
    const query = `"${wholeName(name)}"`;
    const bestIn = (weight) => {
      const [down, up] =
          this.options.direction.map(([direction]) => this.widestMatch(query, weight, direction));
      return up.pixels > 1.5 * down.pixels ? up : down;
    };
    const wanted = [preferredWeight, this.weight, ...this.weights];
    const found = wanted.find((weight) => bestIn(weight).pixels > 0);
    const {node, pixels, weight, direction} = bestIn(found ?? this.weight);
    const top = found && pixels < NARROWEST_LABEL ? node : null;
    this.change({query, weight, direction, top}, true);
    this.frames.window.closest("section").scrollIntoView();
    (this.frames.frameOf(node)?.box ?? this.searchBox).focus();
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
  update() {
    const tree = this.tree();
    tree.measure(this.weight, this.sizing === "change");
    if (!tree.nodes.includes(this.top) || this.top.width === 0) this.top = tree.root;
    const search = new FlameSearch(this.query, tree, this);
    for (const group of this.choices) group.press(this[group.key]);
    this.searchBox.value = this.query;
    this.reset.disabled = this.top === tree.root;
    this.status.textContent =
        this.query ? search.text((values) => this.amountText(values)) : this.zoomText();
    this.advice.textContent = this.adviceText();
    this.draw();
  }

  draw() {
    this.frames.draw(this.top);
  }

  /** Names the room that a node's children leave, which would otherwise look like nothing. */
  ownPartOf(node) {
    if (this.direction !== "callersFirst" || node.children.length === 0) return null;
    const isSelf = this.hasProfile && ["count", "entries"].includes(this.weight);
    const name = isSelf ? "self" : "between calls";
    return {kind: "own", name, parent: node, values: node.own, width: node.ownWidth};
  }

  changeOf(node) {
    return this.isDiff ? node.values[1] - node.values[0] : 0;
  }

  labelOf(node, pixels) {
    const suffix = this.changeOf(node) ? ` ${signed(this.changeOf(node))}` : "";
    return labelToFit(node.name, pixels - suffix.length * LETTER_WIDTH) + suffix;
  }

  colourOf(node) {
    const change = this.changeOf(node);
    return this.isDiff ? changeColour(change && change / node.width) : kindColour(node);
  }

  /** @param {number[]} values by side */
  amountText(values) {
    const unit = WEIGHT_TEXTS[this.weight][1];
    const [base, changed] = values;
    if (!this.isDiff) {
      return `${grouped(base)} ${unit} (${percent(base / this.tree().root.values[0])})`;
    }
    const share = base > 0 && base !== changed ? ` (${signedPercent(changed / base - 1)})` : "";
    return `${signed(changed - base)} ${unit}${share}, from ${grouped(base)} to ${
        grouped(changed)}`;
  }

  zoomText() {
    const text = `${shortName(this.top.name)}: ${this.amountText(this.top.values)}.`;
    const help = "Click a frame to zoom, or use the arrow keys, Enter and Escape.";
    return `${text} ${this.top.width === 0 ? "Nothing changed." : help}`;
  }

  adviceText() {
    const {runCounts, shareAtLimit, stackLimit} = this.data;
    const sentences = [
      this.weight === "count" && this.data.profile === "lines" &&
          "This profile has no call paths; record with --profile paths to see who calls what.",
      this.weight === "count" && !this.hasProfile &&
          "Only hooked calls have stacks: what runs between them counts for the innermost region.",
      ["allocator", "calls"].includes(this.weight) && "Releases, such as free, have no stacks.",
      this.weight === "leaked" && "What the runtimes keep for themselves is left out.",
      this.weight === "temporary" &&
          "A temporary is freed by its thread's next allocator call. Both calls count here.",
      runCounts.some((runs) => runs > 1) &&
          "A side is the mean of its runs, so a small change may be noise; the tables tell.",
      shareAtLimit >= 0.01 && !(this.hasProfile && ["count", "entries"].includes(this.weight)) &&
          `${percent(shareAtLimit)} of the stacks fill the limit of ${stackLimit} frames and may ` +
              "lack their outer callers; record with a larger DETSHIM_STACK to see them top down.",
    ];
    return sentences.filter(Boolean).join(" ");
  }

  /** The lines under its name in a tooltip. */
  describe(node) {
    const kinds = {
      hook: "hooked call",
      root: "",
      rest: "left out to keep the page small",
      own: this.hasProfile ? "in the function itself" : "in no hooked call and no inner region",
    };
    return [
      node.module ? `in ${node.module}` : (kinds[node.kind] ?? node.kind),
      this.amountText(node.values),
      this.callsText(node),
    ];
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
