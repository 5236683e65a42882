/* The part of the runtime that needs libhdf5. It is compiled only under SP_USE_HDF5. */
#ifndef SCOPE_PROFILER_HDF5_H
#define SCOPE_PROFILER_HDF5_H

#include "format/hdf5_io.c"
#include "format/hdf5_output.c"
#include "format/hdf5_schema.c"

#endif
