"""The HTML report: its size, and the time to write it and to open it."""

import time
from pathlib import Path

import browser
import report_runs
from benchmark import TOOL, Bench, Missing, Series

PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def seconds_to_open(page: Path, rounds: int) -> Series:
    """From asking a running browser for the file to the frame after the first paint."""
    times = []
    with browser.launched() as chromium:
        for _ in range(rounds):
            tab = browser.Tab(chromium)
            start = time.perf_counter()
            tab.page.goto(page.as_uri())
            tab.page.evaluate(PAINTED)
            times.append(time.perf_counter() - start)
            if tab.problems or not tab.page.locator("#timeline").count():
                raise RuntimeError(f"{page} did not open: {tab.problems}")
            tab.page.close()
    return Series("open", "s", times)


def run(bench: Bench) -> None:
    if not browser.chromium_path():
        raise Missing("chromium")
    program = bench.work.build("report_lines.c", runtime_flags=None)
    calls, ranks = bench.size(10_000_000, 200_000), bench.size(4096, 128)
    folders = {f"{calls:,} calls": bench.path / "calls", f"{ranks:,} ranks": bench.path / "ranks"}
    for folder in folders.values():
        folder.mkdir()
    report_runs.write_many_calls(bench.path / "calls", calls)
    report_runs.write_many_ranks(bench.path / "ranks", program, ranks, slow_rank=7)
    for what, folder in folders.items():
        page = folder.with_suffix(".html")
        runs = bench.measure(
            3,
            report=bench.command(TOOL, "report", folder, "-o", page),
            inspect=bench.command(TOOL, "inspect", folder),
        )
        bench.ratio(f"{what}: writing", runs["report"].wall, runs["inspect"].wall)
        bench.value(f"{what}: peak memory", runs["report"].peak, at_most=512)
        bench.value(f"{what}: size", Series("size", "MB", [page.stat().st_size / 1e6]), at_most=10)
        bench.value(f"{what}: opening", seconds_to_open(page, bench.rounds), at_most=2)
