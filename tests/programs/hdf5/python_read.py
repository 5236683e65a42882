"""Prints as JSON what the Python package reads from each file."""

import json
import sys

import scope_profiler


def ns(seconds):
    return None if seconds is None else round(seconds * 1e9)


def figures(region):
    found = {
        "calls": region.num_calls,
        "total_ns": ns(region.total_duration),
        "exclusive_ns": ns(region.total_exclusive_duration),
        "min_ns": ns(region.min_duration),
        "max_ns": ns(region.max_duration),
    }
    if region.p50_duration is not None:
        for name in ("first", "last", "std", "p50", "p95", "p99"):
            found[f"{name}_ns"] = getattr(region, f"{name}_duration") * 1e9
    return found


def read(path):
    results = scope_profiler.read_h5(path)
    regions = [results[name] for name in results.region_names]
    summary = scope_profiler.read_h5_summary(path)
    return {
        "label": results.label,
        "ranks": results.num_ranks,
        "regions": {region.name: figures(region) for region in regions},
        "tags": {region.name: list(region.tags) for region in regions},
        "sources": {r.name: [r.source_file, r.source_lineno] for r in regions},
        "imbalance": {region.name: region.rank_imbalance_pct for region in regions},
        "stored": {
            name: [summary[name].num_calls]
            + [ns(getattr(summary[name], f"{key}_duration")) for key in ("total", "min", "max")]
            for name in summary.region_names
        },
        "line_profile": repr(results.line_profile),
    }


print(json.dumps([read(path) for path in sys.argv[1:]]))
