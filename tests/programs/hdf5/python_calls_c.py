"""Folds a library's regions into a Python run, and prints each call's name and depth."""

import ctypes
import json
import sys

from scope_profiler import ProfileManager

library = ctypes.CDLL(sys.argv[1])
ProfileManager.setup(file_path="python.h5")
library.start(0)
for _ in range(2):
    with ProfileManager.profile_region("python"):
        library.step()
library.sp_finalize()
native = None if "--apart" in sys.argv else "."
results = ProfileManager.finalize(verbose=False, return_results=True, native_traces=native)
print(json.dumps([[call["name"], call["depth"]] for call in results.call_stack()]))
