"""What a sampled rank asks of the file system"""

import re
from collections import Counter

from benchmark import Bench, Series

KINDS = {
    "opens": {"openat", "open"},
    "writes": {"pwrite64", "write"},
    "reads": {"pread64", "read"},
    "look-ups of attributes": {"newfstatat", "fstat", "stat", "statx"},
}


def run(bench: Bench) -> None:
    bench.need("strace")
    program = bench.build("many_calls.c")
    for count in 1000, bench.size(10_000_000, 100_000):
        folder, log = bench.path / f"results{count}", bench.path / "strace.log"
        folder.mkdir()
        traced = ("strace", "-y", "-e", "trace=%file,%desc", "-e", "signal=none", "-o", log)
        bench.work.run(*traced, program, "run", count, sample_hz=1000, dir=folder)
        calls = Counter(
            re.split(r"\W", line)[0] for line in log.read_text().splitlines() if str(folder) in line
        )
        writes = sum(calls[name] for name in KINDS["writes"])
        sizes = [file.stat().st_size for file in folder.iterdir()]
        rows = {"files": len(sizes)}
        rows |= {kind: sum(calls.pop(name, 0) for name in names) for kind, names in KINDS.items()}
        rows["other operations"] = calls.total()
        for what, number in rows.items():
            bench.value(f"{count:,} calls: {what}", Series("", "", [number]))
        bench.value(f"{count:,} calls: mean write", Series("", "kB", [sum(sizes) / writes / 1000]))
    bench.note(
        "System calls on the output folder and its files, counted by `strace`, from `sp_init` to "
        "the end of `sp_finalize`. The program has one thread and writes a `.spt`."
    )
