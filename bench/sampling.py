"""Sampling at 1000 Hz"""

import ctypes.util
import re
from collections.abc import Callable
from dataclasses import replace

import formats
import peer
from benchmark import PROGRAMS, Bench, Missing, Run, Series

Command = Callable[[], Run]
Count = Callable[[Run], tuple[int, int]]


def counted(command: Command, count: Count) -> Command:
    """Adds the samples and the bytes that each run left behind to its output."""

    def run() -> Run:
        done = command()
        samples, size = count(done)
        return replace(done, stdout=f"{done.stdout}samples {samples}\nbytes {size}\n")

    return run


def samplers(bench: Bench, seconds: float) -> dict[str, Command]:
    bench.need("perf")
    gperftools = ctypes.util.find_library("profiler")
    if not gperftools:
        raise Missing("libprofiler")
    program = bench.build("sampled.c")
    theirs = peer.build(bench.work, PROGRAMS / "sampled.c")

    def size(name: str) -> int:
        return (bench.path / name).stat().st_size

    def in_sps(stored_in: str) -> Count:
        sps = bench.path / "sampled_rank00000.sps"
        return lambda _: (len(formats.parse_sps(sps.read_bytes()).samples), size(stored_in))

    def in_perf_data(_: Run) -> tuple[int, int]:
        rows = bench.work.run("perf", "script", "-i", "perf.data", "-G", "-F", "time").stdout
        return len(rows.split()), size("perf.data")

    def in_gperftools_message(done: Run) -> tuple[int, int]:
        return int(re.findall(r"bytes = (\d+)", done.stdout)[0]), size("cpu.prof")

    def ours(**settings: str) -> Command:
        command = bench.command(program, seconds, sample_hz=1000, **settings)  # type: ignore[arg-type]
        return counted(command, in_sps("sampled_rank00000.spj"))

    def perf(*flags: str) -> Command:
        record = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "task-clock:u", "-F", 1000]
        return counted(bench.command(*record, *flags, program, seconds), in_perf_data)

    preloaded = f"LD_PRELOAD={gperftools} CPUPROFILE=cpu.prof CPUPROFILE_FREQUENCY=1000"
    return {
        "plain": bench.command(program, seconds),
        "empty handler": bench.command(program, seconds, "floor"),
        "ours": ours(),
        "ours, no stacks": ours(stacks="off"),
        "ours, timer engine": ours(engine="timer"),
        "Python package, no stacks": counted(
            bench.command(theirs, seconds, sample_hz=1000), in_sps("sampled_rank00000.sps")
        ),
        "gperftools": counted(
            bench.command("sh", "-c", f'{preloaded} "$0" {seconds} 2>&1', program),
            in_gperftools_message,
        ),
        "perf, no stacks": perf(),
        "perf -g": perf("-g"),
        "perf --call-graph dwarf": perf("--call-graph", "dwarf"),
    }


def run(bench: Bench) -> None:
    runs = bench.measure(**samplers(bench, bench.size(2000, 300) / 1000))
    background = runs.pop("plain").printed("taken", "%")
    cost = {name: each.printed("taken", "%") - background for name, each in runs.items()}
    floor = cost["empty handler"]

    def per(name: str, what: str, by: str, unit: str) -> Series:
        return (runs[name].printed(what, "") / runs[name].printed(by, "")).scaled(1, unit)

    rate = runs.pop("empty handler").printed("signals", "Hz")
    bench.value(f"empty handler, at {rate.median:,.0f} Hz: time taken from the program", floor)
    for name in runs:
        rate = per(name, "samples", "cpu", "Hz")
        target = 1.25 if name == "ours" else None
        bench.ratio(f"{name}, at {rate.median:,.0f} Hz", cost[name], floor, at_most=target)

    dwarf = "perf --call-graph dwarf"
    bench.value("delivered rate", per("ours", "samples", "cpu", "Hz"), at_least=950)
    bench.ratio("time taken from the program", cost["ours"], cost[dwarf], at_most=1)
    bench.ratio("CPU time of the whole run", runs["ours"].cpu, runs[dwarf].cpu, at_most=1)
    ours, theirs = (per(name, "bytes", "samples", "B") for name in ("ours", dwarf))
    bench.ratio("bytes a sample", ours, theirs, at_most=0.01)
    bench.note(
        "The program is a loop 30 frames deep that reads the clock without pause, so that every "
        "interruption shows as a gap; the gaps of an unprofiled run are subtracted. The empty "
        "handler takes the signals of a user-only task-clock event, and is the least that a "
        "sampler inside the program can cost. `perf -g` needs frame pointers, so its stacks are cut."
    )
