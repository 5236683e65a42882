"""The unwinder alone"""

from benchmark import ROOT, Bench


def run(bench: Bench) -> None:
    program = bench.build("unwind.c", "-D_GNU_SOURCE", f"-I{ROOT}", runtime_flags=None)
    runs = bench.measure(backtrace=bench.command(program, bench.size(500_000, 10_000)))["backtrace"]
    bench.ratio(
        "a known stack of 30 frames", runs.printed("ours", "ns"), runs.printed("glibc", "ns")
    )
    bench.value("listing the modules at the start", runs.printed("prepare", "µs"))
