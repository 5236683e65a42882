"""Time and memory of the verbs as the input grows, in ranks, calls and regions."""

import shutil
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from random import Random

import formats
import symbolizers
from benchmark import TOOL, Bench, Run, Runs, Series

VERBS = {
    "native-lines": [],
    "inspect": [],
    "report": ["-o", "report.html"],
    "import-native": ["-q", "-o", "imported.h5"],
}
SAMPLES, STACKS, CALLS = 5000, 1000, 2000
PLAIN_WRITE = "plain write"


def rank_body() -> bytes:
    """What follows the first chunk in each rank's journal."""
    random = Random(1)
    journal = formats.Journal()
    start = len(journal.data)
    module = journal.module(TOOL)
    code = [(module, address) for address in symbolizers.random_addresses(TOOL, STACKS)]
    callers = [random.sample(code, 15) for _ in range(50)]
    stacks = [[leaf, *random.choice(callers)] for leaf in code]
    period = SAMPLES * 1_000_000 // CALLS
    phases = [(f"phase{i % 8}", 1000 + i * period, 900 + (i + 1) * period) for i in range(CALLS)]
    journal.calls([("main", 500, 2000 + CALLS * period), *phases])
    journal.samples(
        [
            formats.Sample(1_000_000 * i, stacks[i % len(stacks)], ["main", f"phase{i % 8}"])
            for i in range(1, SAMPLES + 1)
        ]
    )
    return bytes(journal.finish()[start:])


def plain_write(bench: Bench, size: int) -> Callable[[], Run]:
    """Replaces the import's output with as many zeros, in the same steps."""
    script = (
        f"fallocate -l {size} zeros && "
        f"dd if=/dev/zero of=zeros bs=128K count={size} iflag=count_bytes conv=notrunc && "
        "mv zeros imported.h5"
    )
    return bench.command("sh", "-c", script)


def measure(
    bench: Bench, path: Path, rounds: int, peers: dict[str, Callable[[], Run]] | None = None
) -> dict[str, Runs]:
    limited = ["sh", "-c", 'ulimit -n 1024; exec "$@"', "sh", TOOL]
    commands = {
        verb: bench.command(*limited, verb, path, *flags, keep_stdout=False)
        for verb, flags in VERBS.items()
        if verb != "native-lines" or path.suffix != ".spt"
    }
    return bench.measure(rounds, **commands, **(peers or {}))


def scaled_up(runs: Runs, factor: float) -> Series:
    return runs.wall.scaled(factor, "s").named("linear")


def tabulate(bench: Bench, unit: str, results: dict[int, dict[str, Runs]]) -> None:
    """Linear time means that each size costs no more for each unit than the one before it."""
    sizes = list(results)
    for verb in (verb for verb in VERBS if verb in results[sizes[0]]):
        bench.value(f"`{verb}`, {sizes[0]:,} {unit}", results[sizes[0]][verb].wall)
        for small, large in pairwise(sizes):
            linear = scaled_up(results[small][verb], large / small)
            what = f"`{verb}`, {large:,} {unit}"
            bench.ratio(what, results[large][verb].wall, linear, at_most=1.25)
        largest = results[sizes[-1]][verb]
        bench.value("its cores in use", largest.cpu / largest.wall)
        bench.value("its peak memory", largest.peak, at_most=512)


def tabulate_writes(bench: Bench, results: dict[int, dict[str, Runs]]) -> None:
    """How much of an import's time, and of its growth, is the machine's."""
    (small, few), (large, many) = results.items()
    bench.ratio("its time", many["import-native"].wall, many[PLAIN_WRITE].wall)
    linear = scaled_up(few[PLAIN_WRITE], large / small)
    bench.ratio("that plain write", many[PLAIN_WRITE].wall, linear)


def many_ranks(bench: Bench) -> None:
    folder = bench.path / "ranks"
    folder.mkdir()
    body = rank_body()
    results = {}
    for count in (8, 64) if bench.quick else (64, 512, 4096):
        for rank in range(count):
            journal = bytes(formats.Journal(rank=rank).data) + body
            (folder / f"run_rank{rank:05}.spj").write_bytes(journal)
        results[count] = measure(bench, folder, 3)
    shutil.rmtree(folder)
    tabulate(bench, "ranks", results)


def many_calls(bench: Bench) -> None:
    program = bench.build("many_calls.c")
    results: dict[str, dict[int, dict[str, Runs]]] = {"spj": {}, "spt": {}}
    for count in (100_000, 1_000_000) if bench.quick else (10_000_000, 100_000_000):
        bench.work.run(program, "calls", count, sample_hz=1000)
        for suffix, by_size in results.items():
            peers = {PLAIN_WRITE: plain_write(bench, 16 * count)}
            by_size[count] = measure(bench, bench.path / f"calls_rank00000.{suffix}", 3, peers)
        for file in bench.path.glob("calls_rank*"):
            file.unlink()
    for suffix, by_size in results.items():
        tabulate(bench, f"calls in a .{suffix}", by_size)
        tabulate_writes(bench, by_size)
    (bench.path / "imported.h5").unlink()


def many_regions(bench: Bench) -> None:
    path = bench.path / "regions_rank00000.spt"
    results = {}
    for count in (100, 1000) if bench.quick else (10_000, 100_000):
        starts = {f"region{i}": range(100 * i, 500 * count, 100 * count) for i in range(count)}
        regions = {name: [(at, at + 90) for at in own] for name, own in starts.items()}
        path.write_bytes(formats.spt(regions))
        results[count] = measure(bench, path, 3)
    tabulate(bench, "regions", results)


def run(bench: Bench) -> None:
    bench.need("nm", "fallocate")
    many_ranks(bench)
    many_calls(bench)
    many_regions(bench)
    bench.note(
        f"Each rank is a generated journal of {CALLS:,} calls and {SAMPLES:,} samples on "
        f"{STACKS:,} distinct stacks of 16 frames. The peer, `linear`, is the size before it, "
        "scaled up. The plain write is `dd` of the 16 bytes a call that an import writes. Each of "
        "the many regions has five calls. All run with a limit of 1,024 open files. The calls "
        "need about 6 GB of disk."
    )
