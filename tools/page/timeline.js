// The timeline's controls: its thread and zoom, the pointer and the keyboard.

const SHORTEST_DRAG = 4;
const NARROWEST_VIEW = 10;
const POINTER_SLACK = 4;

class Timeline {
  constructor({threads, threadsInAll}) {
    this.threads = threads;
    this.canvas = element("canvas", {role: "application", ariaLabel: "Timeline", tabIndex: 0});
    this.plot = new TimelinePlot(this.canvas);
    this.status = element("p", {className: "status"});
    this.spoken = element("p", {className: "spoken", role: "status"});
    const options = threads.map(({name, total}) => new Option(`${name}: ${grouped(total)}`));
    if (threads.length < threadsInAll) {
      const rest = `and ${grouped(threadsInAll - threads.length)} more; see --thread`;
      options.push(element("option", {disabled: true}, rest));
    }
    this.select = element("select", {ariaLabel: "Thread"}, ...options);
    this.select.onchange = () => {
      this.choose(this.select.selectedIndex);
      this.zoom(0, Infinity);
    };
    this.reset = element("button", {}, "Reset zoom");
    this.reset.onclick = () => {
      this.zoom(0, Infinity);
      this.canvas.focus({preventScroll: true});
    };
    const peakThread = threads.findIndex((thread) => thread.hasRunPeak);
    const toPeak = element("button", {onclick: () => this.showPeak(peakThread)}, "Go to the peak");
    const controls = [options.length > 1 && this.select, peakThread >= 0 && toPeak, this.reset];
    addSection("Timeline", controls, this.canvas, this.status, this.spoken);
    this.listen();
    followAddress((values) => {
      this.choose(Math.min(numberInAddress(values, "thread", 0), threads.length - 1));
      this.show(numberInAddress(values, "from", 0), numberInAddress(values, "for", Infinity));
    });
    drawToFit(this.canvas, () => this.plot.draw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.plot.draw();
  }

  choose(index) {
    this.select.selectedIndex = index;
    if (this.plot.thread !== this.threads[index]) this.plot.choose(this.threads[index]);
  }

  /** Shows as much of that part of the axis as there is. */
  show(start, length) {
    const {plot} = this;
    const {thread, heap} = plot;
    plot.length = Math.min(Math.max(Math.round(length), NARROWEST_VIEW), thread.total);
    plot.start = Math.min(Math.max(Math.round(start), 0), thread.total - plot.length);
    this.reset.disabled = plot.length === thread.total;
    const range = `${grouped(plot.start)} to ${grouped(plot.start + plot.length)} ${page.unit}`;
    this.status.textContent = [
      `${thread.name}, ${range}.`,
      "Drag to zoom, or click a region; or use the arrow keys, Enter, +, - and Escape.",
      heap.length > 0 && "The curve is the live heap of the whole process.",
      heap.length > 0 && !thread.heapExact && "It is an estimate: threads overlap.",
      heap.length > 0 && !thread.peak && "Another thread reaches its peak.",
      thread.deeper && `Regions below depth ${thread.levels.length} are not shown.`,
      plot.levels.length === 0 && "There are no regions; DETSHIM_MARKERS makes them of functions.",
    ].filter(Boolean).join(" ");
    plot.draw();
  }

  save(isStep) {
    const {start, length, thread} = this.plot;
    const range = { from: start || null, for: length === thread.total ? null : length };
    saveInAddress({thread: this.select.selectedIndex || null, ...range}, isStep);
  }

  zoom(start, length) {
    this.show(start, length);
    this.save(true);
  }

  /** For moves that come in bursts: browsers limit how often an address may change. */
  glide(start, length) {
    const PAUSE = 250;
    this.show(start, length);
    clearTimeout(this.saving);
    this.saving = setTimeout(() => this.save(false), PAUSE);
  }

  /** The innermost region at a position, unless the page has joined it with others. */
  regionAt(position) {
    const {levels, marks} = this.plot;
    const slices = levels.map((level) => level !== marks && level[indexAt(level, position)]);
    return slices.findLast((slice) => slice && holds(slice, position));
  }

  /** With its region and as much again on each side, if that is short. */
  showPeak(threadIndex) {
    this.choose(threadIndex);
    const {peak, thread} = this.plot;
    const region = this.regionAt(peak.position);
    const length = Math.min(region ? 3 * (region.end - region.start) : Infinity, thread.total / 10);
    this.zoom(peak.position - length / 2, length);
  }

  listen() {
    const {canvas} = this;
    this.dragStart = null;
    canvas.onpointerdown = (event) => {
      this.dragStart = event.offsetX;
      this.plot.cursor = null;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (this.dragStart === null) return this.describe(event, this.targetAt(event));
      hideTooltip();
      this.plot.drawSelection(this.dragStart, event.offsetX);
    };
    canvas.onpointerup = (event) => this.endDrag(event);
    canvas.onpointercancel = () => (this.dragStart = null);
    canvas.onpointerleave = hideTooltip;
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), {passive: false});
    canvas.onkeydown = (event) => this.pressKey(event);
    canvas.onblur = () => this.moveCursor(null);
  }

  endDrag(event) {
    if (this.dragStart === null) return;
    const [from, to] = [Math.min, Math.max].map((end) => end(this.dragStart, event.offsetX));
    this.dragStart = null;
    if (to - from >= SHORTEST_DRAG)
      this.zoom(this.plot.positionOf(from), (to - from) / this.plot.scale);
    else
      this.activate(this.targetAt(event));
  }

  activate(target) {
    if (target?.item.count > 0)
      this.zoom(target.item.start, target.item.end - target.item.start);
    else if (target && this.isPeak(target.item))
      this.showPeak(this.select.selectedIndex);
    else
      this.plot.draw();
  }

  scaleAbout(anchor, factor) {
    const {start, length} = this.plot;
    this.glide(anchor - (anchor - start) * factor, length * factor);
  }

  turnWheel(event) {
    const {plot} = this;
    if (event.ctrlKey || event.metaKey) {
      const factor = 2 ** (Math.max(-100, Math.min(event.deltaY, 100)) / 200);
      this.scaleAbout(plot.positionOf(event.offsetX), factor);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.glide(plot.start + event.deltaX / plot.scale, plot.length);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** The slices of a level, or at depth -1 the heap's points. */
  row(depth) {
    return (depth < 0 ? this.plot.heap : this.plot.levels[depth]) ?? [];
  }

  isPeak(point) {
    return point.start === this.plot.peak?.position && point.highest === this.plot.peak.bytes;
  }

  /**
   * A pixel covers many positions. On the curve the pointer means the highest point near it, which
   * is what is drawn. Among regions it means the one with the peak, however short that is.
   */
  targetAt({offsetX, offsetY}) {
    const {plot} = this;
    const depth = Math.max(Math.floor((offsetY - plot.levelsTop) / LEVEL_HEIGHT), -1);
    const row = this.row(depth);
    const position = plot.positionOf(offsetX);
    const [from, to] = [-1, 1].map((side) => position + side * POINTER_SLACK / plot.scale);
    const near = row.slice(Math.max(indexAt(row, from), 0), indexAt(row, to) + 1);
    const height = (point) => (point.end < from ? point.latest : point.highest);
    const isShort = (slice) => from <= slice.start && slice.end <= to;
    const item = depth < 0
        ? near.sort((left, right) => height(right) - height(left))[0]
        : near.find((slice) => isShort(slice) && holds(slice, plot.peak?.position)) ??
            near.find((slice) => holds(slice, position)) ?? near.find((slice) => slice.end >= from);
    return item && {depth, item, after: item.end < from ? Math.round(position) : null};
  }

  /** `after`: a position beyond the point's calls, where the heap is as the last one left it. */
  heapTexts(point, after) {
    const {peak} = this.plot;
    const sizes = new Set(after ? [point.latest] : [point.lowest, point.highest]);
    const isPeak = !after && this.isPeak(point);
    const position = after ?? point.start;
    const slice = this.regionAt(position);
    const region = page.names[isPeak ? peak.region : slice?.calls === 1 ? slice.name : null];
    return [
      `${[...sizes].map(grouped).join(" to ")} live bytes`,
      isPeak && "the peak",
      `at ${grouped(position)} ${page.unit}`,
      region !== undefined && `in ${shortName(region)}`,
    ];
  }

  /** Returns the tooltip's text. */
  describe(place, target) {
    if (!target) {
      hideTooltip();
      return "";
    }
    const {depth, item, after} = target;
    const {start, end, count} = item;
    const texts = depth < 0 ? this.heapTexts(item, after) : [
      sliceName(item, wholeName),
      this.row(depth) === this.plot.marks ? "mark" : `${grouped(count)} ${page.unit}`,
      start === end ? `at ${grouped(start)}` : `from ${grouped(start)} to ${grouped(end)}`,
    ];
    showTooltip(place, texts[0], texts.slice(1));
    return texts.filter(Boolean).join(", ");
  }

  /** Brings the item into view. */
  moveCursor(cursor) {
    const {plot} = this;
    plot.cursor = cursor;
    if (cursor && (cursor.item.end < plot.start || cursor.item.start > plot.start + plot.length))
      this.glide(cursor.item.start - plot.length / 2, plot.length);
    else
      plot.draw();
    const [left, top, , height] = cursor ? plot.cursorBox() : [];
    const box = this.canvas.getBoundingClientRect();
    const place = {clientX: box.left + left, clientY: box.top + top + height};
    this.spoken.textContent = this.describe(place, cursor);
  }

  /** A step skips what lies within a few pixels. */
  stepAlong({depth, item}, direction) {
    const row = this.row(depth);
    const index = row.indexOf(item);
    const skip = (depth < 0 ? 4 * POINTER_SLACK : 1) / this.plot.scale;
    const far = indexAt(row, item.start + direction * skip);
    const next = direction > 0 ? Math.max(index + 1, far) : Math.min(index - 1, Math.max(far, 0));
    this.moveCursor({depth, item: row[next] ?? item});
  }

  /** To what is open at the same place, or else to the first that starts within the item. */
  stepAcross({depth, item}, direction) {
    const row = depth + direction < -1 ? [] : this.row(depth + direction);
    const index = indexAt(row, item.start);
    const isOpen = row[index] && (depth + direction < 0 || row[index].end > item.start);
    const next = isOpen ? row[index] : row[index + 1] ?? row[index];
    if (next) this.moveCursor({depth: depth + direction, item: next});
  }

  /** The peak if it is in view, and otherwise the first thing that is. */
  firstCursor() {
    const {plot} = this;
    const depth = plot.heap.length > 0 ? -1 : 0;
    const items = plot.inView(this.row(depth));
    const item = items.find((point) => this.isPeak(point)) ?? items[0] ?? this.row(depth)[0];
    return item ? {depth, item} : null;
  }

  pressKey(event) {
    const {plot} = this;
    const {cursor} = plot;
    const move = (step, direction) => () =>
        (cursor ? step.call(this, cursor, direction) : this.moveCursor(this.firstCursor()));
    const keeping = (change) => () => {
      change();
      this.moveCursor(cursor);
    };
    const middle = plot.start + plot.length / 2;
    const anchor = cursor && plot.isInView(cursor.item.start) ? cursor.item.start : middle;
    handleKey(event, {
      "ArrowLeft": move(this.stepAlong, -1),
      "ArrowRight": move(this.stepAlong, 1),
      "ArrowUp": move(this.stepAcross, -1),
      "ArrowDown": move(this.stepAcross, 1),
      "Enter": keeping(() => this.activate(cursor)),
      "Escape": keeping(() => this.zoom(0, Infinity)),
      "+": keeping(() => this.scaleAbout(anchor, 0.5)),
      "-": keeping(() => this.scaleAbout(anchor, 2)),
    });
  }
}
