"""Intervals and rows"""

from benchmark import TOOL, Bench


def run(bench: Bench) -> None:
    program, count = bench.build("hand_in.c"), bench.size(1_000_000, 20_480)
    runs = bench.measure(
        alone=bench.command(program, count),
        traced=bench.command(TOOL, "cpu-usage", "-o", "usage.txt", "--", program, count),
    )
    for what, name, key, at_most in (
        ("a row that nobody listens to", "alone", "row", 1.1),
        ("a row under `cpu-usage`", "traced", "row", None),
        ("a row in a profile", "alone", "recorded row", None),
    ):
        floor = runs[name].printed("getrusage", "ns").named("two `getrusage`")
        bench.ratio(what, runs[name].printed(key, "ns"), floor, at_most=at_most)
    call = runs["alone"].printed("call", "ns").named("a call of a region")
    bench.ratio("an interval handed in", runs["alone"].printed("interval", "ns"), call)
