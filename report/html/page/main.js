// Puts the page together. Another script may add to SECTIONS, and call showReport again.

/**
 * @typedef {object} Section
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {Child[]} tools
 * @property {Child[]} body
 * @property {string[]} notes
 */

/** In the order of the page. @type {((view: View) => Section | undefined)[]} */
const SECTIONS = [
  treeSection,
  linesSection,
  timelineSection,
  workersSection,
  cpuUsageSection,
  flameSection,
  imbalanceSection,
  countersSection,
  groupsSection,
];

const DARK_SCHEME = matchMedia("(prefers-color-scheme: dark)");

/** @type {View | undefined} */
let shownView;

function repaint() {
  for (const paint of shownView?.painters ?? []) paint();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : DARK_SCHEME.matches;
  dataset.theme = dark ? "light" : "dark";
  repaint();
}

/** @param {Section} section */
function sectionElement({ id, title, about, tools, body, notes }) {
  return element(
    "section",
    { id, tabindex: -1, "aria-label": title },
    element(
      "header",
      {},
      element("h2", {}, title),
      element("p", { class: "muted" }, about),
      element("div", { class: "tools" }, ...tools),
    ),
    ...body,
    noteList(notes),
  );
}

/** @param {Section[]} sections */
function navigation(sections) {
  const label = "Switch between light and dark";
  return element(
    "nav",
    {},
    element("a", { href: "#summary", class: "brand" }, "scope-profiler"),
    element("div", {}, ...sections.map(({ id, title }) => element("a", { href: `#${id}` }, title))),
    button({ class: "plain theme", "aria-label": label, title: label }, switchTheme, "◐"),
  );
}

/** Replaces the report that is shown. @param {ReportData} data */
function showReport(data) {
  const view = new View(data);
  const sections = SECTIONS.flatMap((make) => make(view) ?? []);
  shownView = view;
  document.title = `${data.summary.title} · scope-profiler`;
  fill(/** @type {HTMLElement} */ (document.getElementById("report")), [
    navigation(sections),
    element(
      "main",
      {},
      summarySection(view),
      ...sections.map(sectionElement),
      !sections.length &&
        element("p", { class: "empty" }, "There are no calls or samples to show."),
    ),
    element("footer", { class: "muted" }, `Made by scope-profiler ${data.version}`),
  ]);
  repaint();
  return view;
}

function start() {
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "null");
  if (data) showReport(data);
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width !== document.body.clientWidth) requestAnimationFrame(repaint);
    width = document.body.clientWidth;
  }).observe(document.body);
  DARK_SCHEME.addEventListener("change", repaint);
}

document.addEventListener("DOMContentLoaded", start);
