"""What the tests of the language bindings and the build systems share."""

from formats import parse_spt
from harness import PREFIX, ROOT, region

EXAMPLES = ROOT / "examples"
INCLUDE = PREFIX / "include" / "scope-profiler"
LIBRARY = PREFIX / "lib" / "libscope_profiler.a"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


def trace(work, name="profile", rank=0):
    return parse_spt((work.path / f"{name}_rank{rank:05}.spt").read_bytes())


def counts(work, name="profile", rank=0):
    """The finished calls of each region in a trace."""
    return {key: len(calls) for key, calls in trace(work, name, rank).regions.items()}


def hottest_line(work, name):
    """(base name of the file, line) of a region's hottest line."""
    hottest = region(work.lines(), name)["lines"][0]
    return hottest["file"].rpartition("/")[2], hottest["line"]
