"""Groups and counters"""

from benchmark import Bench


def run(bench: Bench) -> None:
    program = bench.build("off_pairs.c", "-pthread")
    runs = bench.measure(
        plain=bench.command(program, bench.size(10_000_000, 20_000)),
        counted=bench.command(program, bench.size(200_000, 2_000), counters="page-faults"),
    )
    on = runs["plain"].printed("on", "ns").named("a pair that is on")
    bench.ratio("pair of a region that is off", runs["plain"].printed("off", "ns"), on, at_most=0.3)
    bench.ratio("pair that counts page faults", runs["counted"].printed("on", "ns"), on)
