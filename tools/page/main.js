// Puts the page together.

const dim = (...children) => element("span", {className: "dim"}, ...children);

function factElement({tone, label, text}) {
  return element("div", {className: tone}, dim(label, " "), text);
}

function cardElement({tone, label, text, note}) {
  const figure = element("strong", {className: tone}, text);
  return element("div", {className: "card"}, dim(label), figure, dim(note));
}

function stackElement(stack) {
  const lines = stack.map(
      ([name, place]) => element("div", {className: "stack", title: wholeName(name)},
                                 shortName(name), " ", dim(place)),
  );
  return element("details", {}, element("summary", {}, "The nearest stack"), ...lines);
}

function remarkElement({tone, label, text, stack = []}) {
  const parts = [element("b", {}, `${label}: `), element("span", {}, text)];
  if (stack.length > 0) parts.push(stackElement(stack));
  return element("div", {className: `remark ${tone}`}, ...parts);
}

/** A long list of warnings is folded, so that it hides neither a hint nor the charts. */
function remarkElements(remarks) {
  const FIRST_WARNINGS = 3;
  const isFoldable = ({label}) => /^(warning|differs)$/i.test(label);
  const folded = remarks.filter(isFoldable).slice(FIRST_WARNINGS);
  const shown = remarks.filter((remark) => !folded.includes(remark)).map(remarkElement);
  const summary = element("summary", {className: "warning"}, `and ${folded.length} more`);
  const rest = element("details", {}, summary, ...folded.map(remarkElement));
  const afterWarnings = remarks.indexOf(folded[0]);
  if (folded.length > 0) shown.splice(afterWarnings, 0, rest);
  return shown;
}

document.body.append(
    tooltip,
    element("div", {className: "product"}, `detshim ${page.command}`),
    element("h1", {}, page.program),
    element("div", {className: "command"}, page.commandLine),
    element("div", {className: "facts"}, ...page.facts.map(factElement)),
    element("div", {className: "cards"}, ...page.cards.map(cardElement)),
    element("div", {className: "remarks"}, ...remarkElements(page.remarks)),
);
const flameGraph = page.flame && new FlameGraph(page.flame);
if (page.timeline?.threads.length > 0) new Timeline(page.timeline);
if (page.histogram) addHistogram(page.histogram);
for (const table of page.tables) {
  if (table.rows.length > 0) new Table(table, flameGraph?.frames ? flameGraph : null);
}
