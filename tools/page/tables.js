// Tables that can be sorted and filtered. Only the rows in view are in the document.

const FIRST_ROWS = 12;
const TEXT_TYPES = ["name", "text", "note"];

/** By the column's type; see column_type in render/html.c. */
const CELL_TEXTS = {
  name: shortName,
  text: shortName,
  note: shortName,
  number: grouped,
  share: percent,
  noise,
  change: signed,
  changeShare: signedPercent,
};

function cellTone(type, value) {
  if (type === "noise") return value > 0 ? "warning" : "dim";
  if (!type.startsWith("change")) return "";
  return ["good", "dim", "bad"][Math.sign(value) + 1];
}

function cellElement(type, value) {
  if (value === null) return element("td");
  const className = `${type} ${cellTone(type, value)}`;
  const cell = element("td", {className}, CELL_TEXTS[type](value));
  if (TEXT_TYPES.includes(type)) cell.title = wholeName(value);
  if (type === "share") cell.style.setProperty("--share", `${100 * value}%`);
  return cell;
}

class Table {
  constructor({title, columns, rows, rowsInAll}) {
    this.rows = rows;
    this.rowsInAll = rowsInAll;
    this.columns =
        columns
            .map((column, index) => ({...column, index, isText: TEXT_TYPES.includes(column.type)}))
            .filter(({index}) => index === 0 || rows.some((row) => (row[index] ?? "") !== ""));
    this.limit = FIRST_ROWS;
    this.test = null;
    this.body = element("tbody");
    this.footer = element("p");
    this.headings = this.columns.map((column) => this.heading(column));

    const filter = searchBox("Filter", (test) => {
      this.test = test;
      this.draw();
    });
    const head = element("thead", {}, element("tr", {}, ...this.headings));
    const table = element("table", {}, head, this.body);
    const controls = rows.length > FIRST_ROWS ? [filter] : [];
    addSection(title, controls, element("div", {className: "table-window"}, table), this.footer);
    this.draw();
  }

  heading(column) {
    const button = element("button", {onclick: () => this.sort(column, cell)}, column.heading);
    const cell = element("th", {className: column.type}, button);
    return cell;
  }

  /** Texts start from A and numbers from the largest; a second click turns the order round. */
  sort({index, isText}, heading) {
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : isText;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const collator = new Intl.Collator("en", {numeric: true});
    const compare = isText ? (left, right) => collator.compare(wholeName(left), wholeName(right))
                           : (left, right) => (left ?? 0) - (right ?? 0);
    this.rows.sort((left, right) => compare(left[index], right[index]) * (ascending ? 1 : -1));
    this.draw();
  }

  matches(row) {
    return this.columns.some(({index, isText}) => isText && this.test(wholeName(row[index])));
  }

  draw() {
    const rows = this.test ? this.rows.filter((row) => this.matches(row)) : this.rows;
    const cellsOf = (row) => this.columns.map(({type, index}) => cellElement(type, row[index]));
    const shown = rows.slice(0, this.limit);
    this.body.replaceChildren(...shown.map((row) => element("tr", {}, ...cellsOf(row))));
    this.drawFooter(shown.length, rows.length);
  }

  drawFooter(shown, matching) {
    const showMore = () => {
      this.limit *= 5;
      this.draw();
    };
    const parts = [];
    if (shown < matching) parts.push(element("button", {onclick: showMore}, "Show more"));
    if (shown < this.rows.length) parts.push(` ${grouped(shown)} of ${grouped(matching)} rows.`);
    if (this.rows.length < this.rowsInAll) {
      const [kept, inAll] = [this.rows.length, this.rowsInAll].map(grouped);
      parts.push(` The page holds the first ${kept} of ${inAll}; --json has them all.`);
    }
    this.footer.replaceChildren(...parts);
    this.footer.hidden = parts.length === 0;
  }
}
