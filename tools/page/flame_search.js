// Searching a flame graph. The sum of the matches is exact, or else it says between what it lies.

const UNDER = "? under ";
const isUnnamed = (node) => node.kind === "function" && wholeName(node.name).startsWith("? in ");

/**
 * Tables name code without a symbol by the nearest caller that has one.
 * @return {FlameNode | null} that caller, if the node is where a path leaves or reaches it
 */
function namedCallerAt(node, direction) {
  if (direction === "calleesFirst") {
    return node.kind === "function" && !isUnnamed(node) && isUnnamed(node.parent) ? node : null;
  }
  let caller = node;
  while (isUnnamed(caller)) caller = caller.parent;
  return caller !== node && caller.kind === "function" ? caller : null;
}

class FlameSearch {
  /** Marks the tree's nodes. It has been measured in the weight. */
  constructor(query, tree, {data, direction, weight}) {
    this.tree = tree;
    this.data = data;
    this.weight = WEIGHTS.indexOf(weight);
    this.isByCaller = query.replace(/^"/, "").startsWith(UNDER);
    this.isWholeName = isQuoted(query);
    const prefix = this.isByCaller ? UNDER : "";
    const passes = (test, name) => formsOf(name).some((form) => test(prefix + form));
    const test = testOf(query, (plain) => page.names.some((name) => passes(plain, name)));
    this.names = new Set(query ? page.names.filter((name) => passes(test, name)) : []);
    const nameAt = (node) => (this.isByCaller ? namedCallerAt(node, direction) : node)?.name;
    tree.mark((node) => KINDS.includes(node.kind) && this.names.has(nameAt(node)));
    this.matches = tree.nodes.filter((node) => node.matches && !node.isWithinMatch);
  }

  /** The whole weight of the paths with a name, by side. -1 is any name that the page lacks. */
  totalOf(nameIndex) {
    const {nameTotals, runCounts} = this.data;
    const at = (side) => ((nameIndex + 1) * runCounts.length + side) * WEIGHTS.length + this.weight;
    return runCounts.map((runs, side) => (nameTotals[at(side)] ?? 0) / runs);
  }

  /** The least and the most that the matches may weigh, each by side. */
  bounds() {
    const sum = (rows) =>
        this.data.runCounts.map((_, side) => rows.reduce((all, row) => all + row[side], 0));
    const shown = sum(this.matches.map((node) => node.values));
    if (!this.tree.isPruned) return [shown, shown];
    const unseen = this.tree.nodes.filter((node) => node.kind === "rest" && !node.isWithinMatch);
    const hidden = sum(unseen.map((node) => node.values));
    const totals =
        page.names.flatMap((name, index) => (this.names.has(name) ? [this.totalOf(index)] : []));
    const largest = (side) => totals.reduce((most, total) => Math.max(most, total[side]), 0);
    const together = sum(totals);
    return [
      shown.map((value, side) => (this.isByCaller ? value : Math.max(value, largest(side)))),
      shown.map((value, side) => Math.min(value + hidden[side], together[side])),
    ];
  }

  /** @param {(values: number[]) => string} amountText */
  text(amountText) {
    const [least, most] = this.bounds();
    const shown = this.matches.reduce((sum, node) => sum + node.values.at(-1), 0);
    const isExact = least.every((value, side) => most[side] - value < ROUNDING);
    const isFound = this.isWholeName && this.names.size > 0;
    const unlisted = this.tree.isPruned && !isFound ? this.totalOf(-1).at(-1) : 0;
    return [
      isExact ? `Matched: ${amountText(least)}.`
              : `Matched: at least ${amountText(least)}, and at most ${amountText(most)}.`,
      most.at(-1) - shown > ROUNDING && "Not all of it is drawn: see the “smaller ones”.",
      unlisted > 0 &&
          `Rare names, on paths that weigh ${percent(unlisted / this.tree.root.values.at(-1))} ` +
              "together, are not in the page.",
    ].filter(Boolean)
        .join(" ");
  }
}
