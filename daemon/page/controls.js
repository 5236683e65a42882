// The bar that chooses the program and the windows of time. The choice is kept in the address.

/** @type {[number, string][]} */
const WINDOW_LENGTHS = [
  [2, "2 seconds"],
  [10, "10 seconds"],
  [60, "1 minute"],
  [600, "10 minutes"],
  [3600, "1 hour"],
  [21600, "6 hours"],
  [86400, "24 hours"],
  [1e9, "All history"],
];
const ALL_PROGRAMS = "all";

/** As an input of type datetime-local takes it. @param {number} seconds */
function localTime(seconds) {
  const date = new Date(seconds * 1000);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}

/** @param {Period} period */
function formatPeriod({ from, to }) {
  const today = localTime(Date.now() / 1000).slice(0, 10);
  const ends = [localTime(from), localTime(to)];
  const bare = ends.every((end) => end.startsWith(today));
  return ends.map((end) => (bare ? end.slice(11) : end.replace("T", " "))).join(" to ");
}

/** @param {string} label @param {[string, string][]} options value and text */
function picker(label, options) {
  const items = options.map(([value, text]) => new Option(text, value));
  return element("select", { "aria-label": label }, ...items);
}

/** A choice between some words and an instant. */
class InstantPicker {
  /** @param {string} label @param {[string, string][]} words @param {string | null} value */
  constructor(label, words, value) {
    this.kind = picker(label, words);
    this.time = element("input", { type: "datetime-local", step: 1, "aria-label": `${label} at` });
    const seconds = Number(value);
    if (seconds > 0 && seconds < 1e11) {
      this.kind.value = "at";
      this.time.value = localTime(seconds);
    } else if (words.some(([word]) => word === value)) {
      this.kind.value = value ?? "";
    }
  }

  /** @param {number} suggestion an instant, for a reader who has chosen none yet */
  update(suggestion) {
    this.time.hidden = this.kind.value !== "at";
    if (!this.time.hidden && !this.time.value && document.activeElement !== this.time)
      this.time.value = localTime(suggestion);
  }

  /** A word, or seconds since 1970. */
  get value() {
    if (this.kind.value !== "at") return this.kind.value;
    return this.time.value ? String(new Date(this.time.value).getTime() / 1000) : "";
  }
}

class Controls {
  /** @param {() => void} onChange @param {() => void} onPause */
  constructor(onChange, onPause) {
    const query = new URLSearchParams(location.search);
    this.run = query.get("run") ?? "";
    this.listed = "";
    this.programs = picker("Program", []);
    this.length = picker(
      "Window",
      WINDOW_LENGTHS.map(([seconds, text]) => [String(seconds), text]),
    );
    this.length.value = query.get("seconds") ?? "10";
    if (!this.length.value) this.length.value = "10";
    /** @type {[string, string]} */
    const at = ["at", "ending at"];
    this.end = new InstantPicker("End", [["", "up to now"], at], query.get("to"));
    this.baseline = new InstantPicker(
      "Comparison",
      [
        ["", "No comparison"],
        ["before", "Compare with the window before"],
        ["at", "Compare with one ending at"],
      ],
      query.get("compare"),
    );
    this.pause = button({ class: "pause" }, onPause);
    this.status = element("span", { class: "muted status", role: "status" });
    this.element = element(
      "div",
      { id: "controls", role: "group", "aria-label": "What to show" },
      ...[this.programs, this.length, this.end.kind, this.end.time],
      ...[this.baseline.kind, this.baseline.time, this.pause, this.status],
    );
    this.element.addEventListener("change", () => {
      this.run = this.programs.value;
      onChange();
    });
  }

  /** Returns the chosen program: at first, the first there is. @param {Programs} all */
  list({ processes, ended }) {
    const known = [...processes, ...ended];
    const together = this.run === ALL_PROGRAMS && processes.length > 0;
    const chosen = known.find(({ run }) => run === this.run) ?? known.at(0);
    if (!together) this.run = chosen?.run ?? "";
    /** @param {Program} program */
    const option = ({ pid, run, rank, label, command, state }) => {
      const words = [`${pid} ${label}`, `rank ${rank}`, state !== "running" && state, command];
      return new Option(words.filter(Boolean).join(" · ").slice(0, 160), run);
    };
    // Filling it anew would close it under the reader's hand.
    const key = JSON.stringify([together, known.map(({ run, state }) => [run, state])]);
    if (key !== this.listed) {
      const sum = new Option(`All running programs (${processes.length})`, ALL_PROGRAMS);
      fill(this.programs, [
        (together || processes.length > 1) && sum,
        processes.length > 0 && element("optgroup", { label: "Running" }, ...processes.map(option)),
        ended.length > 0 && element("optgroup", { label: "Ended" }, ...ended.map(option)),
        !known.length && new Option("No programs", ""),
      ]);
    }
    this.listed = key;
    if (this.programs.value !== this.run) this.programs.value = this.run;
    return chosen;
  }

  /** Brings the inputs and the address in line with the choice. @param {Period | null} history */
  update(history) {
    const latest = history?.to ?? Date.now() / 1000;
    this.end.update(latest);
    this.baseline.update(Math.max(latest - Number(this.length.value), (history?.from ?? 0) + 1));
    const address = new URL(location.href);
    const fields = {
      run: this.run,
      seconds: this.length.value,
      to: this.end.value,
      compare: this.baseline.value,
    };
    for (const [name, value] of Object.entries(fields))
      if (value) address.searchParams.set(name, value);
      else address.searchParams.delete(name);
    if (address.href !== location.href) window.history.replaceState(null, "", address);
  }
}
