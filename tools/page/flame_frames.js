// The frames of a flame graph as elements, and the pointer and the keyboard among them. They are
// one stop for Tab.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 2;

/**
 * @typedef {object} Frame
 * @property {HTMLElement} box
 * @property {FlameNode} node
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} width a fraction of the graph
 */

class FlameFrames {
  /** @param {FlameGraph} owner says what frames look like, and zooms */
  constructor(owner) {
    this.owner = owner;
    /** @type {Frame[]} each before its children, and from the left */
    this.frames = [];
    this.graph = element("div", {className: "flame", role: "group", ariaLabel: "Frames"});
    this.window = element("div", {className: "flame-window", tabIndex: -1}, this.graph);
    const frameOf = (event) => this.frames[event.target.dataset.index];
    this.graph.onmousemove = (event) => this.describe(event, frameOf(event));
    this.graph.onmouseleave = hideTooltip;
    this.graph.onclick = (event) => this.activate(frameOf(event));
    this.graph.onkeydown = (event) => this.pressKey(event, frameOf(event));
    this.graph.addEventListener("focusin", (event) => this.takeFocus(frameOf(event)));
    this.graph.addEventListener("focusout", hideTooltip);
  }

  describe(place, frame) {
    if (frame)
      showTooltip(place, wholeName(frame.node.name), this.owner.describe(frame.node));
    else
      hideTooltip();
  }

  activate(frame) {
    if (frame && frame.node.kind !== "own") this.owner.zoom(frame.node);
  }

  takeFocus(frame) {
    this.current.box.tabIndex = -1;
    this.current = frame;
    frame.box.tabIndex = 0;
    frame.box.ariaLabel =
        [shortName(frame.node.name), ...this.owner.describe(frame.node)].join(" ").trim();
    if (!frame.box.matches(":focus-visible")) return;
    frame.box.scrollIntoView({block: "nearest"});
    const {left, bottom} = frame.box.getBoundingClientRect();
    this.describe({clientX: left, clientY: bottom}, frame);
  }

  pressKey(event, frame) {
    const row = this.frames.filter((other) => other.depth === frame.depth);
    const wider = (left, right) => (right.width > left.width ? right : left);
    const children = this.frames.filter((other) => other.parent === frame);
    handleKey(event, {
      ArrowLeft: () => row[row.indexOf(frame) - 1]?.box.focus(),
      ArrowRight: () => row[row.indexOf(frame) + 1]?.box.focus(),
      ArrowUp: () => frame.parent?.box.focus(),
      ArrowDown: () => children.length > 0 && children.reduce(wider).box.focus(),
      Enter: () => this.activate(frame),
      " ": () => this.activate(frame),
      Escape: () => this.owner.zoom(this.owner.tree().root),
    });
  }

  frameOf(node) {
    return this.frames.find((frame) => frame.node === node);
  }

  /** The keyboard stays on its node, or on the nearest above it that is still drawn. */
  draw(top) {
    const hadFocus = this.graph.contains(document.activeElement);
    let current = this.current?.node;
    const ancestors = [];
    for (let node = top.parent; node; node = node.parent) ancestors.unshift(node);
    this.pixels = this.graph.clientWidth;
    this.top = top;
    this.frames = [];
    this.boxes = document.createDocumentFragment();
    for (const node of ancestors) {
      this.addFrame(node, this.frames.at(-1), 0, 1).box.classList.add("ancestor");
    }
    this.addBranch(top, this.frames.at(-1), 0, 1);
    this.graph.replaceChildren(this.boxes);
    const deepest = this.frames.reduce((most, frame) => Math.max(most, frame.depth), 0);
    this.graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    this.window.scrollTop = Math.max(0, ancestors.length - 6) * FRAME_HEIGHT;
    while (current && !this.frameOf(current)) current = current.parent;
    this.current = this.frameOf(current ?? top);
    this.current.box.tabIndex = 0;
    if (hadFocus) this.current.box.focus({preventScroll: true});
  }

  /** `left` and `width` are fractions of the graph. */
  addBranch(node, parent, left, width) {
    const frame = this.addFrame(node, parent, left, width);
    for (const child of node.children) {
      const childWidth = child.width / this.top.width;
      if (childWidth * this.pixels >= NARROWEST_FRAME) {
        this.addBranch(child, frame, left, childWidth);
      } else if (child.width > 0 && (child.matches || child.matchesBelow)) {
        frame.box.classList.add("match-below");
      }
      left += childWidth;
    }
    const ownWidth = node.ownWidth / this.top.width;
    const own = ownWidth * this.pixels >= NARROWEST_LABEL && this.owner.ownPartOf(node);
    if (own) this.addFrame(own, frame, left, ownWidth).box.className = "frame own";
  }

  addFrame(node, parent, left, width) {
    const depth = parent ? parent.depth + 1 : 0;
    const className = node.matches ? "frame match" : "frame";
    const box = element("div", {className, role: "button", tabIndex: -1});
    box.dataset.index = this.frames.length;
    if (width * this.pixels >= NARROWEST_LABEL) {
      box.textContent = this.owner.labelOf(node, width * this.pixels);
    }
    Object.assign(box.style, {
      top: `${depth * FRAME_HEIGHT}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      background: this.owner.colourOf(node),
    });
    this.boxes.append(box);
    this.frames.push({box, node, parent, depth, width});
    return this.frames.at(-1);
  }
}
