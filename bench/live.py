"""top and control"""

import random
import time

import harness
import steered
from benchmark import TOOL, Bench, Series
from terminal import Terminal, leads


def run(bench: Bench) -> None:
    bench.need("tmux")
    program = bench.build(harness.PROGRAMS / "steered.c", "-pthread")
    terminal = Terminal(bench.work)
    shown, led = [], []
    with steered.running(bench.work, program, "1") as child:
        runs = bench.measure(
            start=bench.command(
                *(TOOL, "control", child.pid, "start"),
                before=lambda: bench.work.tool("control", child.pid, "stop"),
            )
        )
        bench.value("`control start`, with a region every 24 ms", runs["start"].wall)
        try:
            terminal.start(child.pid)
            for turn in range(bench.size(10, 1)):
                letter, line = ("1", steered.FIRST) if turn % 2 else ("2", steered.SECOND)
                time.sleep(3 + random.random())
                began = time.perf_counter()
                child.do(letter)
                terminal.shows(f" {line} ")
                shown.append(time.perf_counter() - began)
                terminal.shows(leads("work", line))
                led.append(time.perf_counter() - began)
        finally:
            terminal.tmux("kill-server")
    bench.value("until a new hot line is on top's screen", Series("top", "s", shown), at_most=2)
    bench.value("until it leads its region", Series("top", "s", led), at_most=2)
    bench.note("The screen is read from tmux every 0.1 s.")
