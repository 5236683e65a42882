"""How often the 95% intervals of native-lines hold the truth."""

import shutil

import harness
from benchmark import PROGRAMS, Bench, Series

SOURCE = PROGRAMS / "phases.c"
SECONDS = 0.4


def covered(bench: Bench, truths: dict[str, float]) -> list[bool]:
    """For each part of the program, whether the interval of its line holds its true share."""
    lines = harness.region(bench.work.lines("out"), "work")["lines"]
    found = {line["line"]: line for line in lines if line["file"] == str(SOURCE)}
    results = []
    for part, truth in truths.items():
        line = found.get(harness.marked_line(SOURCE, f"/* part {part} */"))
        results.append(line is not None and line["share_low"] <= truth <= line["share_high"])
    return results


def run(bench: Bench) -> None:
    program = bench.build(SOURCE)
    runs = bench.size(150, 10)
    for engine in ("perf", "timer"):
        results: list[bool] = []
        for seed in range(runs):
            shutil.rmtree(bench.path / "out", ignore_errors=True)
            done = bench.work.run(program, SECONDS, seed, sample_hz=1000, engine=engine, dir="out")
            results += covered(bench, harness.printed(done))
        used = bench.work.lines("out")["quality"]["engine"]
        coverage = Series(engine, "%", [100 * sum(results) / len(results)])
        bench.value(f"intervals that hold it, {used} engine", coverage, at_least=90, at_most=99)
    bench.note(
        f"Four lines in each of {runs} runs of {SECONDS} s at 1 kHz. The program measures each "
        "line's true share on its thread's CPU clock. The lines take turns at random, in spells "
        "much shorter than the sampling period, so the samples are independent. Work with long "
        "phases is sampled more evenly than that, and its intervals are wider than they need be."
    )
