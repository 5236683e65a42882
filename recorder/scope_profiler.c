/* The scope-profiler runtime. Compile this one file with your program, with scope_profiler.h and
 * scope_profiler_impl.h beside it. It needs libc alone.
 *
 *   -DSP_USE_HDF5      write .h5 profiles; also needs scope_profiler_hdf5.h and libhdf5
 *   -DSP_NO_SAMPLING   leave the sampler out */

/* On macOS a POSIX feature macro would hide the clock that Python uses. */
#if defined(__APPLE__) && !defined(_DARWIN_C_SOURCE)
#define _DARWIN_C_SOURCE
#elif !defined(__APPLE__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#include "scope_profiler_impl.h"
