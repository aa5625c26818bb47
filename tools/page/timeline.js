// One thread's regions and marks, and its process's live heap, along the thread's count.

const GUTTER = 62;
const AXIS_HEIGHT = 24;
const HEAP_HEIGHT = 150;
const LEVEL_HEIGHT = 20;
const SHORTEST_DRAG = 4;
const NARROWEST_VIEW = 10;
const STRETCH_FIELDS = ["start", "end", "count", "calls", "name"];
const HEAP_FIELDS = ["start", "lowest", "highest", "latest"];

/** The least of 1, 2 or 5 times a power of ten that is not below the value, nor below 1. */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 5, 10].find((factor) => factor * power >= value) * power;
}

/** "1.25 M", with the digits that tell one step from the next. */
function tickText(value, step, suffix = "") {
  const thousands = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  const scale = 1000 ** thousands;
  const digits = Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9));
  const prefix = ["", "k", "M", "G", "T"][thousands];
  return `${Number((value / scale).toFixed(digits))} ${prefix}${suffix}`.trim();
}

/** The index of the last item that starts at or before the position, or -1. */
function indexAt(items, position) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (items[middle].start <= position)
      low = middle + 1;
    else
      high = middle;
  }
  return low - 1;
}

function sliceName({name, calls}, form) {
  if (name === null) return `${grouped(calls)} short ones`;
  return form(page.names[name]) + (calls > 1 ? ` ×${grouped(calls)}` : "");
}

class Timeline {
  constructor({threads, threadsInAll}) {
    this.canvas = element("canvas", {role: "img", ariaLabel: "Regions and live heap"});
    this.context = this.canvas.getContext("2d");
    this.status = element("p", {className: "status"});
    this.reset = element("button", {onclick: () => this.show(0, Infinity)}, "Reset zoom");
    const options = threads.map(({name, total}) => new Option(`${name}: ${grouped(total)}`));
    if (threads.length < threadsInAll) {
      const rest = `and ${grouped(threadsInAll - threads.length)} more; see --thread`;
      options.push(element("option", {disabled: true}, rest));
    }
    const select = element("select", {ariaLabel: "Thread"}, ...options);
    select.onchange = () => this.choose(threads[select.selectedIndex]);
    addSection("Timeline", [options.length > 1 && select, this.reset], this.canvas, this.status);
    this.listen();
    this.choose(threads[0]);
    drawToFit(this.canvas, () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  choose(thread) {
    const marks = recordsOf(thread.marks, STRETCH_FIELDS);
    const regions = thread.levels.map((level) => recordsOf(level, STRETCH_FIELDS));
    this.thread = thread;
    this.marks = marks;
    this.levels = marks.length > 0 ? [marks, ...regions] : regions;
    this.heap = recordsOf(thread.heap, HEAP_FIELDS);
    this.levelsTop = AXIS_HEIGHT + (this.heap.length > 0 ? HEAP_HEIGHT + 12 : 0);
    this.height = this.levelsTop + this.levels.length * LEVEL_HEIGHT;
    this.canvas.style.height = `${this.height}px`;
    this.show(0, Infinity);
  }

  /** Shows as much of that part of the axis as there is. */
  show(start, length) {
    this.length = Math.min(Math.max(Math.round(length), NARROWEST_VIEW), this.thread.total);
    this.start = Math.min(Math.max(Math.round(start), 0), this.thread.total - this.length);
    this.reset.disabled = this.length === this.thread.total;
    const range = `${grouped(this.start)} to ${grouped(this.start + this.length)} ${page.unit}`;
    this.status.textContent = [
      `${this.thread.name}, ${
          range}. Drag to zoom, or click a region; Ctrl and the wheel zoom too.`,
      this.heap.length > 0 && "The curve is the live heap of the whole process.",
      this.heap.length > 0 && !this.thread.heapExact && "It is an estimate: threads overlap.",
      this.thread.deeper && `Regions below depth ${this.thread.levels.length} are not shown.`,
      this.levels.length === 0 && "There are no regions; DETSHIM_MARKERS makes them of functions.",
    ].filter(Boolean).join(" ");
    this.draw();
  }

  /** A window may be narrower than the gutter, as a hidden frame is. */
  get plotWidth() {
    return Math.max(this.canvas.clientWidth - GUTTER, 1);
  }

  get scale() {
    return this.plotWidth / this.length;
  }

  xOf(position) {
    return GUTTER + (position - this.start) * this.scale;
  }

  positionOf(x) {
    return this.start + (Math.max(x, GUTTER) - GUTTER) / this.scale;
  }

  inView(items) {
    const first = Math.max(indexAt(items, this.start - 1), 0);
    return items.slice(first, indexAt(items, this.start + this.length) + 1);
  }

  listen() {
    const {canvas} = this;
    this.dragStart = null;
    canvas.onpointerdown = (event) => {
      this.dragStart = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (this.dragStart === null)
        this.describe(event);
      else
        this.drawSelection(event.offsetX);
    };
    canvas.onpointerup = (event) => this.endDrag(event);
    canvas.onpointercancel = () => (this.dragStart = null);
    canvas.onpointerleave = hideTooltip;
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), {passive: false});
  }

  endDrag(event) {
    if (this.dragStart === null) return;
    const [from, to] = [Math.min, Math.max].map((end) => end(this.dragStart, event.offsetX));
    const slice = this.sliceAt(event);
    this.dragStart = null;
    if (to - from >= SHORTEST_DRAG)
      this.show(this.positionOf(from), (to - from) / this.scale);
    else if (slice?.count > 0)
      this.show(slice.start, slice.end - slice.start);
    else
      this.draw();
  }

  turnWheel(event) {
    if (event.ctrlKey || event.metaKey) {
      const factor = 2 ** (Math.max(-100, Math.min(event.deltaY, 100)) / 200);
      const anchor = this.positionOf(event.offsetX);
      this.show(anchor - (anchor - this.start) * factor, this.length * factor);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.show(this.start + event.deltaX / this.scale, this.length);
    } else {
      return;
    }
    event.preventDefault();
  }

  levelAt({offsetY}) {
    return this.levels[Math.floor((offsetY - this.levelsTop) / LEVEL_HEIGHT)] ?? [];
  }

  /** The one under the pointer, or failing that one within a few pixels. */
  sliceAt(event) {
    const level = this.levelAt(event);
    const position = this.positionOf(event.offsetX);
    const slack = 3 / this.scale;
    const index = indexAt(level, position);
    return [level[index], level[index + 1]].find(
        (slice) =>
            slice && slice.start - slack <= position && position <= slice.end + slack,
    );
  }

  describe(event) {
    const slice = this.sliceAt(event);
    const position = Math.round(this.positionOf(event.offsetX));
    const point = event.offsetY < this.levelsTop && this.heap[indexAt(this.heap, position)];
    if (slice) {
      const {start, end, count} = slice;
      showTooltip(event, sliceName(slice, wholeName), [
        this.levelAt(event) === this.marks ? "mark" : `${grouped(count)} ${page.unit}`,
        start === end ? `at ${grouped(start)}` : `from ${grouped(start)} to ${grouped(end)}`,
      ]);
    } else if (point) {
      const isWithin = position <= point.start + this.thread.heapGrain;
      const ends = new Set(isWithin ? [point.lowest, point.highest] : [point.latest]);
      showTooltip(event, `${[...ends].map(grouped).join(" to ")} live bytes`, [
        `at ${grouped(position)} ${page.unit}`,
      ]);
    } else {
      hideTooltip();
    }
  }

  draw() {
    const {canvas, context} = this;
    const style = getComputedStyle(canvas);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${style.fontFamily}`;
    context.textBaseline = "middle";
    this.drawAxis();
    if (this.heap.length > 0) this.drawHeap();
    this.levels.forEach((level, depth) => this.drawLevel(level, depth));
  }

  drawSelection(x) {
    hideTooltip();
    this.draw();
    this.fill("#4a8be840", this.dragStart, 0, x - this.dragStart, this.height);
  }

  fill(colour, ...rectangle) {
    this.context.fillStyle = colour;
    this.context.fillRect(...rectangle);
  }

  write(text, x, y, textAlign, fillStyle = this.colour("dim")) {
    Object.assign(this.context, {textAlign, fillStyle}).fillText(text, x, y);
  }

  drawAxis() {
    const step = roundStep(130 / this.scale);
    const end = this.start + this.length;
    for (let tick = Math.ceil(this.start / step); tick * step < end; tick++) {
      const x = Math.round(this.xOf(tick * step));
      const text = tickText(tick * step, step);
      this.fill(this.colour("rule"), x, 0, 1, this.height);
      if (x + 4 + this.context.measureText(text).width < this.canvas.clientWidth) {
        this.write(text, x + 4, 8, "left");
      }
    }
  }

  /** For each column of pixels, the highest that the heap is in it. */
  heapColumns() {
    const columns = new Float64Array(this.plotWidth);
    const {start, scale} = this;
    const raise = (from, to, bytes) => {
      const first = Math.min(Math.floor((from - start) * scale), columns.length - 1);
      const last = Math.min(Math.floor((to - start) * scale), columns.length - 1);
      for (let x = Math.max(first, 0); x <= last; x++) columns[x] = Math.max(columns[x], bytes);
    };
    this.inView(this.heap).forEach((point, index, points) => {
      const next = points[index + 1]?.start ?? this.thread.total;
      raise(point.start, Math.min(point.start + this.thread.heapGrain, next), point.highest);
      raise(point.start, next, point.latest);
    });
    return columns;
  }

  drawHeap() {
    const {context} = this;
    const columns = this.heapColumns();
    const highest = columns.reduce((most, bytes) => Math.max(most, bytes), 1);
    const step = roundStep(highest / 4);
    const ceiling = Math.ceil(highest / step) * step;
    const yOf = (bytes) => AXIS_HEIGHT + HEAP_HEIGHT * (1 - bytes / ceiling);
    for (let bytes = 0; bytes <= ceiling; bytes += step) {
      this.fill(this.colour("rule"), GUTTER, Math.round(yOf(bytes)), columns.length, 1);
      this.write(tickText(bytes, step, "B"), GUTTER - 8, yOf(bytes), "right");
    }
    context.beginPath();
    context.moveTo(GUTTER, yOf(0));
    columns.forEach((bytes, x) => context.lineTo(GUTTER + x, yOf(bytes)));
    Object.assign(context, {strokeStyle: this.colour("accent"), lineJoin: "round"}).stroke();
    context.lineTo(GUTTER + columns.length, yOf(0));
    Object.assign(context, {fillStyle: "#4a8be840"}).fill();
  }

  drawLevel(level, depth) {
    const top = this.levelsTop + depth * LEVEL_HEIGHT;
    const {start, scale} = this;
    const areMarks = level === this.marks;
    if (areMarks || depth === Number(this.marks.length > 0)) {
      this.write(areMarks ? "marks" : "regions", GUTTER - 8, top + LEVEL_HEIGHT / 2, "right");
    }
    let drawnTo = -1;
    for (const slice of this.inView(level)) {
      const left = Math.floor(Math.max(slice.start - start, 0) * scale);
      const right = Math.floor(Math.min(slice.end - start, this.length) * scale);
      if (right <= drawnTo || slice.end < start) continue;
      drawnTo = right;
      const width = Math.max(right - left - 1, areMarks ? 2 : 1);
      this.drawSlice(slice, GUTTER + left, top, width, areMarks);
    }
  }

  drawSlice(slice, left, top, width, isMark) {
    const {context} = this;
    const name = page.names[slice.name];
    const colour = name === undefined ? "#a9b4c6" : regionColour(wholeName(name));
    this.fill(isMark ? this.colour("warning") : colour, left, top, width, LEVEL_HEIGHT - 1);
    if (width < NARROWEST_LABEL) return;
    context.save();
    context.beginPath();
    context.rect(left, top, width - 3, LEVEL_HEIGHT);
    context.clip();
    const label = sliceName(slice, (whole) => labelToFit(whole, width));
    this.write(label, left + 4, top + LEVEL_HEIGHT / 2, "left", "#161a22");
    context.restore();
  }
}
