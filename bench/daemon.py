"""The daemon

SP_BENCH_DAEMON_SECONDS sets how long the 64 programs are watched (default: 600).
"""

import os
import subprocess
import time
from pathlib import Path

from benchmark import Bench, Run, Series
from daemons import FIRST, SECOND, SERVICE, Stage, eventually

# The daemon keeps each program's last minute in memory, so it is full only after that.
WARM_UP_SECONDS = 90


def cpu_seconds(pid: int) -> float:
    """From the process's CPU clock, which is finer than /proc and includes ended threads."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def watch_many(bench: Bench, stage: Stage, program: Path) -> None:
    count = bench.size(64, 4)
    seconds = float(os.environ.get("SP_BENCH_DAEMON_SECONDS", bench.size(600, 4)))
    daemon = stage.daemon()
    pids = []
    for rank in range(count):
        command = [str(program), "0", str(rank)]
        child = subprocess.Popen(
            command, cwd=bench.path, env=bench.work.environment(sample_hz=1000)
        )
        stage.callback(child.wait)
        stage.callback(child.kill)
        pids.append(child.pid)
    eventually(lambda: len(daemon.api()["processes"]) == count)
    warm_up = min(WARM_UP_SECONDS, seconds / 2)
    time.sleep(warm_up)
    early = resident_mib(daemon.process.pid)
    time.sleep(seconds - warm_up)
    late = resident_mib(daemon.process.pid)
    share = 100 * cpu_seconds(daemon.process.pid) / sum(map(cpu_seconds, pids))

    what = f"{count} programs at 1000 Hz for {seconds:g} s"
    # A short run is mostly the one reading of the debug information.
    bench.value(
        f"{what}: its share of their CPU time",
        Series("", "%", [share]),
        at_most=None if bench.quick else 2,
    )
    bench.ratio(
        f"{what}: its memory at the end",
        Series("", "MiB", [late]),
        Series(f"after {warm_up:g} s", "MiB", [early]),
        at_most=1.1 if warm_up == WARM_UP_SECONDS else None,
    )
    history = daemon.metric("history_bytes") / 2**20
    bench.value(f"{what}: its history", Series("", "MiB", [history]))
    daemon.stop()


def change_hot_line(bench: Bench, stage: Stage) -> None:
    daemon, service = stage.daemon(), stage.service()
    service.do("first")
    delays = []
    for index in range(bench.rounds):
        order, line = ("first", FIRST) if index % 2 else ("second", SECOND)
        time.sleep(2.5)
        start = time.monotonic()
        service.do(order)
        eventually(lambda line=line: daemon.hottest(service.pid, 2) == line)
        delays.append(time.monotonic() - start)
    what = "until a new hot line leads a window of 2 s, at worst"
    bench.value(what, Series("", "s", [max(delays)]), at_most=2)


def disturb(bench: Bench, stage: Stage, program: Path) -> None:
    plain = bench.command(program, bench.size(15000, 2000), sample_hz=1000)

    def watched() -> Run:
        daemon = stage.daemon()
        done = plain()
        daemon.stop()
        return done

    runs = bench.measure(watched=watched, unwatched=plain, again=plain)
    times = {name: result.printed("cpu", "s") for name, result in runs.items()}
    bench.ratio("CPU time of a watched program", times["watched"], times["unwatched"], at_most=1.02)
    bench.ratio("the noise: unwatched again", times["again"], times["unwatched"])


def run(bench: Bench) -> None:
    service, busy = bench.work.build(SERVICE), bench.build("busy_service.c")
    with Stage(bench.work, service) as stage:
        disturb(bench, stage, busy)
    with Stage(bench.work, service) as stage:
        change_hot_line(bench, stage)
    with Stage(bench.work, service) as stage:
        watch_many(bench, stage, busy)
