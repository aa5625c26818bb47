// The flame graph's tree, as tools/page/charts.c writes it.

/** In the order of enum weight and enum label_kind. */
const WEIGHTS =
    ["count", "allocator", "calls", "bytes", "unfreed", "leaked", "peak", "temporary", "entries"];
const KINDS = ["process", "thread", "region", "function", "hook"];
const FIELDS_BEFORE_WEIGHTS = 4;
/** Means of several runs that differ by less are equal. */
const ROUNDING = 1e-3;

/**
 * @typedef {object} FlameNode
 * @property {FlameNode | null} parent
 * @property {FlameNode[]} children by name
 * @property {string} kind one of KINDS, "root", or "rest" for those that the page leaves out
 * @property {Name} name
 * @property {string} module
 * @property {number[][]} weights by side and weight; the mean of a side's runs
 * @property {number[]} values by side, of the chosen weight
 * @property {number[]} own the part of `values` that is in no child
 * @property {number} width
 * @property {number} ownWidth
 * @property {boolean} matches the search
 * @property {boolean} isWithinMatch
 * @property {boolean} matchesBelow
 */

class FlameTree {
  constructor(list, runCounts) {
    const stride = FIELDS_BEFORE_WEIGHTS + runCounts.length * WEIGHTS.length;
    /** @type {FlameNode[]} each after its parent */
    this.nodes = [];
    for (let at = 0; at < list.length; at += stride) {
      this.addNode(list.slice(at, at + stride), runCounts);
    }
    this.root = Object.assign(this.nodes[0], {kind: "root", name: "all"});
    this.isPruned = this.nodes.some((node) => node.kind === "rest");
    const isLast = (node) => Number(node.kind === "rest");
    const byName = (left, right) =>
        isLast(left) - isLast(right) || (wholeName(left.name) < wholeName(right.name) ? -1 : 1);
    for (const node of this.nodes) node.children.sort(byName);
  }

  addNode([parent, kind, name, module, ...sums], runCounts) {
    const node = {
      parent: this.nodes[parent] ?? null,
      children: [],
      kind: name === null ? "rest" : KINDS[kind],
      name: name === null ? "smaller ones" : page.names[name],
      module: module === null ? "" : wholeName(page.names[module]),
      weights: runCounts.map(
          (runs, side) => WEIGHTS.map((_, weight) => sums[side * WEIGHTS.length + weight] / runs),
          ),
    };
    node.parent?.children.push(node);
    this.nodes.push(node);
  }

  hasAny(weight) {
    return this.root.weights.some((side) => side[WEIGHTS.indexOf(weight)] > 0);
  }

  /**
   * A node is as wide as its children and its own part together. With two sides that part is the
   * larger of the two, so that what was removed still shows, or else the difference between them.
   */
  measure(weight, byChange) {
    const index = WEIGHTS.indexOf(weight);
    for (const node of [...this.nodes].reverse()) {
      node.values = node.weights.map((side) => side[index]);
      node.own = node.values.map(
          (value, side) => node.children.reduce((rest, child) => rest - child.values[side], value),
      );
      const own = byChange ? Math.abs(node.own[1] - node.own[0]) : Math.max(...node.own);
      node.ownWidth = own < ROUNDING ? 0 : own;
      node.width = node.children.reduce((sum, child) => sum + child.width, node.ownWidth);
    }
  }

  /** The functions and regions that are wide enough to be read, once it is measured. */
  legibleNodes() {
    const WIDE = 0.02;
    const isLegible =
        ({kind, width}) => ["function", "region"].includes(kind) && width > WIDE * this.root.width;
    return this.nodes.filter(isLegible);
  }

  mark(matches) {
    for (const node of this.nodes) {
      node.matches = matches(node);
      node.isWithinMatch = Boolean(node.parent?.matches || node.parent?.isWithinMatch);
      node.matchesBelow = false;
    }
    for (const node of [...this.nodes].reverse()) {
      if (node.parent && node.width > 0 && (node.matches || node.matchesBelow)) {
        node.parent.matchesBelow = true;
      }
    }
  }
}
