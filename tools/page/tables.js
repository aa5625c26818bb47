// Tables that can be sorted and filtered. Only the rows in view are in the document.

const FIRST_ROWS = 12;
const TEXT_TYPES = ["name", "text", "note"];

/** The tables whose rows lead to frames: the column that names them, and the weight to show. */
const FRAME_LINKS = {
  "Functions": [0, "count"],
  "Lines": [1, "count"],
  "Regions": [0, "count"],
  "Allocator": [0, "allocator"],
  "Call sites": [0, "allocator"],
  "Leaks": [0, "leaked"],
};
/** Or the weight of the column that the table is sorted by. */
const COLUMN_WEIGHTS = {
  "Bytes": "bytes",
  "Leaked": "leaked",
  "At peak": "peak",
  "Temporary": "temporary",
  "Their cost": "temporary",
};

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

function cellElement({type, heading}, value) {
  if ((value ?? "") === "") return element("td");
  const className = `${type} ${cellTone(type, value)}`;
  const cell = element("td", {className}, CELL_TEXTS[type](value));
  cell.dataset.heading = heading === "%" ? "" : heading;
  if (TEXT_TYPES.includes(type)) cell.title = wholeName(value);
  if (type === "share") cell.style.setProperty("--share", `${100 * value}%`);
  return cell;
}

class Table {
  /** @param {FlameGraph | null} flame */
  constructor({title, columns, rows, rowsInAll}, flame) {
    this.flame = flame;
    [this.linkColumn, this.linkWeight] = (flame && FRAME_LINKS[title]) ?? [];
    this.rows = rows;
    this.rowsInAll = rowsInAll;
    this.columns =
        columns
            .map((column, index) => ({...column, index, isText: TEXT_TYPES.includes(column.type)}))
            .filter(({index}) => index === 0 || rows.some((row) => (row[index] ?? "") !== ""));
    this.limit = FIRST_ROWS;
    this.query = "";
    this.body = element("tbody");
    this.more = element("button", {onclick: () => this.showMore()}, "Show more");
    this.count = element("span", {role: "status"});
    this.footer = element("p", {}, this.more, this.count);
    this.headings = this.columns.map((column) => this.heading(column));

    const filter = searchBox("Filter", (query) => {
      this.query = query;
      this.draw();
    });
    const head = element("thead", {}, element("tr", {}, ...this.headings));
    this.table = element("table", {}, head, this.body);
    const controls = rows.length > FIRST_ROWS ? [filter] : [];
    addSection(title, controls, this.table, this.footer);
    drawToFit(this.table.parentElement, () => this.draw());
  }

  heading(column) {
    const button = element("button", {onclick: () => this.sort(column, cell)}, column.heading);
    const cell = element("th", {className: column.type}, button);
    return cell;
  }

  /** Texts start from A and numbers from the largest; a second click turns the order round. */
  sort({index, isText, heading: label}, heading) {
    this.sortWeight = COLUMN_WEIGHTS[label];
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

  matchingRows() {
    const texts = this.columns.filter(({isText}) => isText);
    const passes = (test) => (row) => texts.some(({index}) => formsOf(row[index]).some(test));
    const test = testOf(this.query, (plain) => this.rows.some(passes(plain)));
    return this.query ? this.rows.filter(passes(test)) : this.rows;
  }

  rowElement(row) {
    const cells = this.columns.map((column) => {
      const name = row[column.index];
      const cell = cellElement(column, name);
      if (column.index !== this.linkColumn || !name) return cell;
      const onclick = () => this.flame.reveal(name, this.sortWeight ?? this.linkWeight);
      cell.replaceChildren(element("button", {className: "link", onclick}, shortName(name)));
      return cell;
    });
    return element("tr", {}, ...cells);
  }

  /** The focus goes to the first new row, so that Tab goes on from there. */
  showMore() {
    const first = this.limit;
    this.limit *= 5;
    this.draw();
    Object.assign(this.body.rows[first], {tabIndex: -1}).focus();
  }

  /** Where the columns do not fit side by side, each row wraps and labels its own numbers. */
  draw() {
    const rows = this.matchingRows();
    const shown = rows.slice(0, this.limit);
    this.body.replaceChildren(...shown.map((row) => this.rowElement(row)));
    this.drawFooter(shown.length, rows.length);
    this.table.className = "";
    const room = this.table.previousElementSibling.clientWidth;
    this.table.className = this.table.offsetWidth > room + 1 ? "wrapped" : "";
  }

  drawFooter(shown, matching) {
    const parts = [];
    if (shown < this.rows.length) parts.push(` ${grouped(shown)} of ${grouped(matching)} rows.`);
    if (this.rows.length < this.rowsInAll) {
      const [kept, inAll] = [this.rows.length, this.rowsInAll].map(grouped);
      parts.push(` The page holds the first ${kept} of ${inAll}; --json has them all.`);
    }
    this.more.hidden = shown === matching;
    this.count.textContent = parts.join("");
    this.footer.hidden = parts.length === 0;
  }
}
