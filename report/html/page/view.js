// What the reader has chosen, which all sections show and any may change.

/** Light enough for dark text, and apart in lightness as well as hue. */
const REGION_COLOURS = [
  "#6aa9f0",
  "#f5a252",
  "#5fc6a4",
  "#ee8498",
  "#b39bf0",
  "#e3cb55",
  "#6fcfe3",
  "#c9a284",
  "#a5cf68",
  "#e79bdb",
];
const NEUTRAL_COLOUR = "#a9b1bd";

/**
 * @typedef {object} Choice
 * @property {RegionId | null} region null for all
 * @property {[number, number] | null} range on the time axis; null for the whole run
 * @property {Place | null} place null for the hottest line
 */

class View {
  /** @param {ReportData} data */
  constructor(data) {
    this.data = data;
    /** @type {Choice} */
    this.choice = { region: null, range: null, place: null };
    /** @type {(() => void)[]} */
    this.followers = [];
    /** Called when the width or the colours of the page change. @type {(() => void)[]} */
    this.painters = [];
    let coloured = 0;
    this.colours = data.regions.map((region) => {
      if (region.neutral) return NEUTRAL_COLOUR;
      const index = coloured++;
      return REGION_COLOURS[index] ?? `hsl(${Math.round(index * 137.5) % 360} 45% 70%)`;
    });
  }

  /** @param {Partial<Choice>} change */
  choose(change) {
    Object.assign(this.choice, change);
    for (const follower of this.followers) follower();
  }

  /** Calls `follower` now and after each choice. @param {() => void} follower */
  follow(follower) {
    this.followers.push(follower);
    follower();
  }

  /** Chooses, and takes the reader to the source. @param {Partial<Choice>} change */
  showSource(change) {
    this.choose({ place: null, ...change });
    const section = document.getElementById("lines");
    section?.focus({ preventScroll: true });
    section?.scrollIntoView();
  }

  /** The chosen range, if samples can be filtered by it. */
  get sampledRange() {
    return this.data.lines?.slices ? this.choice.range : null;
  }

  /** What the shares of samples are of. */
  get sampledWhat() {
    const { sampling } = this.data.summary;
    return sampling?.event || (sampling?.wallClock ? "wall time" : "CPU time");
  }

  /** Whether the times of samples are true times, fit to be shown. */
  get samplesAreTimed() {
    return this.data.summary.sampling?.measured ?? false;
  }

  /** @param {TextId} id */
  text(id) {
    return this.data.texts[id];
  }

  /** @param {RegionId} region */
  regionName(region) {
    return this.text(this.data.regions[region].name);
  }

  /** @param {RegionId} region */
  regionLabel(region) {
    const swatch = element("span", { class: "swatch" });
    swatch.style.background = this.colours[region];
    const name = this.regionName(region);
    const text = element("bdi", { class: "clipped", title: name }, name);
    return element("span", { class: "region" }, swatch, text);
  }

  /** @param {Place} place */
  placeName({ file, line }) {
    const name = this.text(file).replace(/^.*\//, "");
    return line > 0 ? `${name}:${line}` : name;
  }
}
