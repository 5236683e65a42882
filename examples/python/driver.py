"""Python regions around C regions, in one profile. Needs the Python package scope-profiler.

SCOPE_PROFILER_SAMPLE_HZ=1000 python driver.py
scope-profiler inspect profiling_data.h5
scope-profiler native-lines .
"""

import ctypes

from scope_profiler import ProfileManager

kernels = ctypes.CDLL("./libkernels.so")
kernels.kernels_start_profiling.argtypes = [ctypes.c_char_p, ctypes.c_int]
kernels.kernels_jacobi_solve.argtypes = [ctypes.c_int, ctypes.c_int]
kernels.kernels_jacobi_solve.restype = ctypes.c_double

ProfileManager.setup(file_path="profiling_data.h5")
kernels.kernels_start_profiling(b"trace", 0)

for _ in range(20):
    with ProfileManager.region("python:step"):
        change = kernels.kernels_jacobi_solve(100_000, 50)
print(f"last change {change:.6f}")

# C's file has to exist before Python folds it in.
kernels.kernels_stop_profiling()
ProfileManager.finalize(native_traces=".")
