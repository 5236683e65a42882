"""Symbolizing distinct addresses of python3-dbg, against llvm-symbolizer on sorted input."""

import symbolizers
from benchmark import Bench

BINARY = symbolizers.PYTHON_WITH_DEBUG_INFORMATION


def run(bench: Bench) -> None:
    bench.need(BINARY, "llvm-symbolizer", "nm", str(symbolizers.DRIVER))
    for count, target in ((1000, 0.6), (100_000, 0.33)):
        addresses = bench.path / "addresses"
        addresses.write_text(symbolizers.address_lines(symbolizers.random_addresses(BINARY, count)))
        runs = bench.measure(
            ours=bench.command(symbolizers.DRIVER, "libdw", BINARY, stdin=addresses),
            llvm=bench.command(
                *symbolizers.oracle_command(BINARY), stdin=addresses, DEBUGINFOD_URLS=""
            ),
            llvm_text=bench.command(
                "llvm-symbolizer", f"--obj={BINARY}", stdin=addresses, DEBUGINFOD_URLS=""
            ),
        )
        ours = symbolizers.parse_answers(runs["ours"].rounds[0].stdout).frames
        theirs = symbolizers.parse_oracle(runs["llvm"].rounds[0].stdout)
        if different := symbolizers.differences(ours, theirs):
            raise RuntimeError(f"{len(different)} answers differ: {different.popitem()}")
        peer = min(runs["llvm"], runs["llvm_text"], key=lambda each: each.wall.median)
        bench.ratio(f"{count:,} addresses, time", runs["ours"].wall, peer.wall, at_most=target)
        bench.ratio(f"{count:,} addresses, CPU time", runs["ours"].cpu, peer.cpu)
        bench.ratio(f"{count:,} addresses, peak memory", runs["ours"].peak, peer.peak)
    bench.note(
        "Both sides print every inline frame of every address, and their functions, files and "
        "lines are checked to be the same. The peer is the faster of llvm-symbolizer's text and "
        "JSON outputs."
    )
