// The flame graph, with its root at the top. Only frames wide enough to see become elements.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 1;
/** Narrower frames show their callees only in a search, so that a sliver sets no height. */
const NARROWEST_CALLER = 5;

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} fullName
 * @property {RegionId} region
 * @property {FlameNode[4]} kind
 * @property {number} depth
 * @property {number} leftNs
 * @property {number} totalNs
 * @property {number} selfNs
 * @property {number} count
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/** @param {View} view @param {Flame} flame */
function flameFrames(view, flame) {
  /** @type {Frame[]} */
  const path = [];
  return flame.nodes.map(([depth, text, fullText, region, kind, totalNs, selfNs, count]) => {
    const parent = depth > 0 ? path[depth - 1] : undefined;
    const before = parent?.children.at(-1);
    const leftNs = before ? before.leftNs + before.totalNs : (parent?.leftNs ?? 0);
    const name = view.text(text);
    path[depth] = {
      name,
      fullName: view.text(fullText),
      region,
      kind,
      depth,
      leftNs,
      totalNs,
      selfNs,
      count,
      parent,
      children: [],
    };
    parent?.children.push(path[depth]);
    return path[depth];
  });
}

class FlameGraph {
  /** @param {View} view @param {Flame} flame */
  constructor(view, flame) {
    this.view = view;
    this.sampled = flame.sampled;
    this.root = flameFrames(view, flame)[0];
    this.zoomed = this.root;
    this.current = this.root;
    this.query = "";
    this.width = 0;
    /** @type {Map<Frame, HTMLElement>} */
    this.boxes = new Map();
    this.element = element("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
    this.readout = new Readout("Click a frame to zoom. Arrow keys move, Enter zooms, Esc resets.");
    this.element.addEventListener("pointerleave", () => this.readout.show());
    onKeys(this.element, {
      ArrowUp: () => this.focus(this.current.parent),
      ArrowDown: () => this.focus(this.widestChild()),
      ArrowLeft: () => this.focus(this.neighbour(-1)),
      ArrowRight: () => this.focus(this.neighbour(1)),
      Escape: () => this.zoom(this.root),
    });
  }

  widestChild() {
    return [...this.current.children].sort((a, b) => b.totalNs - a.totalNs)[0];
  }

  /** @param {number} step */
  neighbour(step) {
    const row = [...this.boxes.keys()].filter((frame) => frame.depth === this.current.depth);
    return row[row.indexOf(this.current) + step];
  }

  /** @param {Frame | undefined} frame */
  focus(frame) {
    if (frame) this.boxes.get(frame)?.focus();
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.zoomed = this.current = frame;
    this.draw();
    this.focus(frame);
  }

  /** @param {Frame} frame */
  matches(frame) {
    return this.query !== "" && frame.depth > 0 && frame.name.toLowerCase().includes(this.query);
  }

  /** Time under several matches counts once. @param {Frame} frame @returns {number} */
  matchedNs(frame) {
    if (this.matches(frame)) return frame.totalNs;
    return frame.children.reduce((sum, child) => sum + this.matchedNs(child), 0);
  }

  /** @param {Frame} frame */
  describe(frame) {
    const { kind, totalNs, selfNs, count } = frame;
    const figures = [
      `${formatShare(totalNs / this.root.totalNs)} of all`,
      (!this.sampled || this.view.samplesAreTimed) && formatTime(totalNs),
      `self ${formatShare(selfNs / this.root.totalNs)}`,
      count > 0 && formatCounted(count, this.sampled ? "sample" : "call"),
      (kind === "region" || kind === "inlined") && kind,
    ];
    const name = element("bdi", { class: "code" }, frame.name);
    const full =
      frame.fullName !== frame.name &&
      element("div", { class: "code muted clipped" }, frame.fullName);
    this.readout.show(element("strong", {}, name), ` ${figures.filter(Boolean).join(" · ")}`, full);
  }

  /** @param {Frame} frame @param {number} left @param {number} width both as shares */
  addBox(frame, left, width) {
    const classes = [
      "frame",
      frame.kind,
      this.matches(frame) && "match",
      frame.depth < this.zoomed.depth && "above",
    ];
    const box = button(
      { class: classes.filter(Boolean).join(" "), tabindex: -1, "aria-label": frame.name },
      () => this.zoom(frame),
      width * this.width > 24 && element("bdi", {}, frame.name),
    );
    box.style.left = `${100 * left}%`;
    box.style.width = `${100 * width}%`;
    box.style.top = `${FRAME_HEIGHT * frame.depth}px`;
    box.style.setProperty("--colour", this.view.colours[frame.region]);
    box.addEventListener("pointerenter", () => this.describe(frame));
    box.addEventListener("focus", () => {
      this.boxes.get(this.current)?.setAttribute("tabindex", "-1");
      box.tabIndex = 0;
      this.current = frame;
      this.describe(frame);
    });
    this.boxes.set(frame, box);
  }

  /** @param {Frame} frame */
  addBoxes(frame) {
    const width = frame.totalNs / this.zoomed.totalNs;
    if (!(width * this.width >= NARROWEST_FRAME) && frame !== this.zoomed) return;
    this.addBox(frame, (frame.leftNs - this.zoomed.leftNs) / this.zoomed.totalNs, width);
    if (width * this.width < NARROWEST_CALLER && this.query === "") return;
    for (const child of frame.children) this.addBoxes(child);
  }

  draw() {
    const focused = this.element.contains(document.activeElement);
    this.width = this.element.clientWidth;
    this.boxes.clear();
    for (let above = this.zoomed.parent; above; above = above.parent) this.addBox(above, 0, 1);
    this.addBoxes(this.zoomed);
    if (!this.boxes.has(this.current)) this.current = this.zoomed;
    this.boxes.get(this.current)?.setAttribute("tabindex", "0");
    const depth = [...this.boxes.keys()].reduce((most, frame) => Math.max(most, frame.depth), 0);
    this.element.style.height = `${FRAME_HEIGHT * (depth + 1)}px`;
    this.element.classList.toggle("searching", this.query !== "");
    fill(this.element, [...this.boxes.values()]);
    if (focused) this.focus(this.current);
  }
}

/** @param {View} view @returns {Section | undefined} */
function flameSection(view) {
  const { flame } = view.data;
  if (!flame) return undefined;
  const graph = new FlameGraph(view, flame);
  view.painters.push(() => graph.draw());
  const found = element("span", { class: "found muted", role: "status" });
  const search = element("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
  });
  search.addEventListener("input", () => {
    graph.query = search.value.toLowerCase();
    graph.draw();
    const share = graph.matchedNs(graph.root) / graph.root.totalNs;
    fill(found, [graph.query && (share > 0 ? `${formatShare(share)} matches` : "No match")]);
  });
  const chart = element("div", { class: "scrolls" }, graph.element);
  return {
    id: "flame",
    title: "Flame graph",
    about: flame.sampled
      ? "Regions, then the functions sampled in them, over the whole duration."
      : "Regions by the time of their calls.",
    tools: [found, search, button({}, () => graph.zoom(graph.root), "Reset zoom")],
    body: [element("div", { class: "card chart" }, chart, graph.readout.element)],
    notes: flame.notes,
  };
}
