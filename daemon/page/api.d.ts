// What the daemon's routes answer. Instants are in seconds since 1970.

interface Period {
  from: number;
  to: number;
}

interface Program {
  pid: number;
  run: string;
  rank: number;
  label: string;
  command: string;
  state: "running" | "finalized" | "died" | "unknown";
  started: number;
  history: Period | null;
}

interface Programs {
  processes: Program[];
  ended: Program[];
}

interface ChangeSide {
  value: number;
  file?: string;
  line?: number;
}

/** Of a region, which has `name`, or of code in `region`. Values are in ns. */
interface Change {
  name?: string;
  region?: string;
  function?: string | null;
  module?: string;
  source?: string | null;
  baseline: ChangeSide | null;
  candidate: ChangeSide | null;
  delta: number | null;
  delta_low: number | null;
  delta_high: number | null;
  verdict: "noise" | "same" | "increase" | "decrease" | "new" | "gone";
}

interface Changes {
  regions: Change[];
  lines: Change[];
  warnings: string[];
  window: Period;
  baseline_window: Period;
}
