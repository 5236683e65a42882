// The counts of events by region and thread, and the groups of regions.

/** @param {string} kind @param {string[]} titles @param {HTMLElement} body */
function plainTable(kind, titles, body) {
  const head = element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));
  const table = element("table", {}, element("thead", {}, head), body);
  return element("div", { class: `card scrolls plain-table ${kind}` }, table);
}

/** @param {Child} name @param {CountCells} cells @param {string} colour @param {boolean} minor */
function countRow(name, { calls, inclusive, exclusive, share, caveat }, colour, minor) {
  return element(
    "tr",
    { class: minor && "minor muted" },
    element("td", {}, name),
    ...[formatCount(calls), inclusive, exclusive].map((text) => element("td", {}, text)),
    element("td", {}, shareBar(share, colour)),
    element("td", { class: "muted" }, caveat),
  );
}

/** @param {View} view @returns {Section | undefined} */
function countersSection(view) {
  const { counters } = view.data;
  if (!counters) return undefined;
  const body = element("tbody");
  const names = counters.events.map(({ name, caveat }) => (caveat ? `${name}, ${caveat}` : name));
  const chooser = element(
    "select",
    { "aria-label": "Event" },
    ...names.map((name) => element("option", {}, name)),
  );
  const draw = () =>
    fill(
      body,
      counters.events[chooser.selectedIndex].rows.flatMap((row) => {
        const colour = view.colours[row.region];
        return [
          countRow(view.regionLabel(row.region), row, colour, false),
          ...row.threads.map((thread) => countRow(thread.place, thread, colour, true)),
        ];
      }),
    );
  chooser.addEventListener("change", draw);
  draw();
  return {
    id: "counters",
    title: "Counters",
    about: "Events by region and thread. Exclusive counts leave out the regions inside.",
    tools: [chooser],
    body: [plainTable("counts", ["Region", "calls", "inclusive", "exclusive", "", ""], body)],
    notes: counters.notes,
  };
}

/** @param {View} view @returns {Section | undefined} */
function groupsSection(view) {
  const { groups } = view.data;
  if (!groups) return undefined;
  const rows = groups.rows.map((row) =>
    element(
      "tr",
      {},
      element("td", {}, view.regionLabel(row.region)),
      element("td", {}, row.groups.replaceAll(",", ", ")),
      element("td", { class: row.state === "on" && "muted" }, row.state),
    ),
  );
  return {
    id: "groups",
    title: "Groups",
    about: "While a region is off, its time and samples go to the region around it.",
    tools: [],
    body: [plainTable("groups", ["Region", "groups", "state"], element("tbody", {}, ...rows))],
    notes: groups.notes,
  };
}
