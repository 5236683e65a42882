"""inspect and import-native beside the Python package, on files that both read"""

from functools import partial
from pathlib import Path

import formats
import peer
from benchmark import TOOL, Bench

REGIONS = 4


def write_ranks(folder: Path, ranks: int, calls: int) -> None:
    """Each rank has `calls` calls, in nests of all the regions."""
    folder.mkdir()
    starts = range(0, 1000 * (calls // REGIONS), 1000)
    regions = {
        f"level{depth}": [(at + depth, at + 500 + at % 397 - depth) for at in starts]
        for depth in range(REGIONS)
    }
    for rank in range(ranks):
        (folder / f"run_rank{rank:05}.spt").write_bytes(formats.spt(regions, rank))


def run(bench: Bench) -> None:
    # The package takes minutes to inspect millions of calls.
    shapes = [(1, bench.size(400_000, 4000)), (bench.size(64, 4), 4000)]
    for number, (ranks, calls) in enumerate(shapes):
        folder, merged = f"run{number}", f"run{number}.h5"
        write_ranks(bench.path / folder, ranks, calls)
        for verb, words in {"import-native": [folder, "-o", merged], "inspect": [merged]}.items():
            command = partial(bench.command, keep_stdout=False)
            runs = bench.measure(
                3,
                ours=command(TOOL, verb, *words),
                the_package=command(peer.command(), verb, *words),
            )
            what = f"`{verb}`, {ranks:,} x {calls:,} calls"
            bench.ratio(what, runs["ours"].wall, runs["the_package"].wall, at_most=0.1)
            bench.ratio(f"{what}: memory", runs["ours"].peak, runs["the_package"].peak, at_most=1)
