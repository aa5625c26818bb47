// Drawing one thread's regions and marks, and its process's live heap, along the thread's count.

const GUTTER = 62;
const AXIS_HEIGHT = 40;
const HEAP_HEIGHT = 150;
const LEVEL_HEIGHT = 20;
const STRETCH_FIELDS = ["start", "end", "count", "calls", "name"];
const HEAP_FIELDS = ["start", "end", "lowest", "highest", "latest"];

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

const holds = (slice, position) => slice.start <= position && position <= slice.end;

class TimelinePlot {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    /** The part of the axis in view. */
    this.start = 0;
    this.length = 1;
    /** What the keyboard is on: the depth of a level or -1 for the heap, and a slice or a point. */
    this.cursor = null;
  }

  choose(thread) {
    const marks = recordsOf(thread.marks, STRETCH_FIELDS);
    const regions = thread.levels.map((level) => recordsOf(level, STRETCH_FIELDS));
    this.thread = thread;
    this.peak = thread.peak;
    this.cursor = null;
    this.marks = marks;
    this.levels = marks.length > 0 ? [marks, ...regions] : regions;
    this.heap = recordsOf(thread.heap, HEAP_FIELDS);
    this.levelsTop = AXIS_HEIGHT + (this.heap.length > 0 ? HEAP_HEIGHT + 12 : 0);
    this.height = this.levelsTop + this.levels.length * LEVEL_HEIGHT;
    this.canvas.style.height = `${this.height}px`;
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
    if (this.peak) this.drawPeak();
    if (this.cursor) this.drawCursor();
  }

  drawSelection(from, to) {
    this.draw();
    this.fill("#4a8be840", from, 0, to - from, this.height);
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
      if (to < start || from > start + this.length) return;
      const first = Math.min(Math.floor((from - start) * scale), columns.length - 1);
      const last = Math.min(Math.floor((to - start) * scale), columns.length - 1);
      for (let x = Math.max(first, 0); x <= last; x++) columns[x] = Math.max(columns[x], bytes);
    };
    this.inView(this.heap).forEach((point, index, points) => {
      const next = points[index + 1]?.start ?? this.thread.total;
      raise(point.start, point.end, point.highest);
      raise(point.end, next, point.latest);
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
    this.heapY = yOf;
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

  isInView(position) {
    return position >= this.start && position <= this.start + this.length;
  }

  peakText() {
    const {bytes, region} = this.peak;
    const place = region === null ? "" : ` in ${labelToFit(page.names[region], 220)}`;
    const whose = this.thread.hasRunPeak ? "peak" : "this process's peak";
    return `${whose} ${this.thread.heapExact ? "" : "~"}${grouped(bytes)} bytes${place}`;
  }

  drawPeak() {
    if (!this.isInView(this.peak.position)) return;
    const {context, canvas} = this;
    const x = Math.min(Math.floor(this.xOf(this.peak.position)), canvas.clientWidth - 1);
    const y = this.heapY(this.peak.bytes);
    const colour = this.colour("bad");
    for (let top = y; top < this.levelsTop; top += 6) this.fill(colour, x, top, 1, 3);
    context.beginPath();
    context.arc(x + 0.5, y, 3.5, 0, 2 * Math.PI);
    context.fill();
    const width = context.measureText(this.peakText()).width;
    const left = Math.max(Math.min(x - width / 2, canvas.clientWidth - width), 0);
    this.fill(this.colour("panel"), left - 2, y - 20, width + 4, 14);
    this.write(this.peakText(), left, y - 13, "left", colour);
  }

  /** The left, top, width and height of what the keyboard is on. */
  cursorBox() {
    const {depth, item} = this.cursor;
    const left = this.xOf(Math.max(item.start, this.start));
    const width = Math.max(this.xOf(Math.min(item.end, this.start + this.length)) - left, 1);
    return depth < 0 ? [left, AXIS_HEIGHT, width, HEAP_HEIGHT]
                     : [left, this.levelTop(depth), width, LEVEL_HEIGHT - 1];
  }

  drawCursor() {
    Object.assign(this.context, {strokeStyle: this.colour("ink"), lineWidth: 2});
    this.context.strokeRect(...this.cursorBox());
  }

  levelTop(depth) {
    return this.levelsTop + depth * LEVEL_HEIGHT;
  }

  /** Of the slices in one column of pixels the first is drawn, and the one with the peak. */
  drawLevel(level, depth) {
    const top = this.levelTop(depth);
    const {start, scale} = this;
    const areMarks = level === this.marks;
    if (areMarks || depth === Number(this.marks.length > 0)) {
      this.write(areMarks ? "marks" : "regions", GUTTER - 8, top + LEVEL_HEIGHT / 2, "right");
    }
    let drawnTo = -1;
    let keptTo = 0;
    for (const slice of this.inView(level)) {
      const left = Math.max(Math.floor(Math.max(slice.start - start, 0) * scale), keptTo);
      const right = Math.floor(Math.min(slice.end - start, this.length) * scale);
      const hasPeak = holds(slice, this.peak?.position);
      if ((right <= drawnTo && !hasPeak) || slice.end < start) continue;
      const width = Math.max(right - left - 1, areMarks || hasPeak ? 2 : 1);
      drawnTo = Math.max(right, drawnTo);
      if (hasPeak && width === 2) keptTo = left + 3;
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
