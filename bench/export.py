"""Exports and plots: time beside the Python package, and memory on large runs."""

import made_runs
import peer
import report_runs
from benchmark import TOOL, Bench


def run(bench: Bench) -> None:
    steps = bench.size(100_000, 2_000)
    made_runs.write_solver(bench.path / "solver", steps=steps)
    bench.work.run(peer.command(), "import-native", "solver", "-o", "solver.h5", "-q")
    for kind in ("chrome-trace", "speedscope", "prof", "json"):
        words = ("export", kind, "solver.h5", "-o", "out")
        runs = bench.measure(
            3, ours=bench.command(TOOL, *words), python=bench.command(peer.command(), *words)
        )
        bench.ratio(f"{kind} of {steps:,} steps", runs["ours"].wall, runs["python"].wall, at_most=1)

    calls, ranks = bench.size(10_000_000, 200_000), bench.size(4096, 128)
    (bench.path / "calls").mkdir()
    report_runs.write_many_calls(bench.path / "calls", calls)
    made_runs.write_solver(bench.path / "ranks", ranks)
    for what, folder in ((f"{calls:,} calls", "calls"), (f"{ranks:,} ranks", "ranks")):
        runs = bench.measure(
            3,
            plot_all=bench.command(TOOL, "plot", "all", folder, "-o", "out"),
            export_json=bench.command(TOOL, "export", "json", folder, "-o", "out"),
            export_pprof=bench.command(TOOL, "export", "pprof", folder, "-o", "out"),
            inspect=bench.command(TOOL, "inspect", folder),
        )
        baseline = runs.pop("inspect")
        for measured in runs.values():
            bench.ratio(f"{what}: {measured.name}", measured.wall, baseline.wall)
            bench.value(f"{what}: {measured.name}, peak memory", measured.peak, at_most=512)
