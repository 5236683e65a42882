/* The whole runtime as one translation unit, for scope_profiler.c and the header-only mode. The
 * installed copy has the files named here joined into it; edit those, not the copy. */
#ifndef SCOPE_PROFILER_IMPL_H
#define SCOPE_PROFILER_IMPL_H

#define SP_JOINED

#if defined(__linux__) && !defined(SP_PORTABLE)
#define SP_ON_LINUX
#endif
#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(SP_NO_SAMPLING)
#define SP_NO_SAMPLING
#endif

#include "scope_profiler.h"

/* What several variants below include comes first, so that the join copies it once. */
#include "format/launch.h"
#include "sampler/counter.h"
#include "sampler/host.h"
#include "sampler/modules.h"
#include "sampler/sampler.h"

#include "format/calls.c"
#include "format/catalog.c"
#include "format/checksum.c"
#include "format/columns.c"
#include "format/counters.c"
#include "format/drain.c"
#include "format/emitter.c"
#include "format/files.c"
#include "format/keyed.c"
#include "format/live.c"
#include "format/pages.c"
#include "format/result_folder.c"
#include "format/rows.c"
#include "format/salvage.c"
#include "format/samples.c"
#include "format/samples_output.c"
#include "format/scan.c"
#include "format/task_export.c"
#include "format/tasks.c"
#include "format/timescale.c"
#include "format/trace_output.c"
#include "format/utf8.c"

#ifdef SP_USE_HDF5
#include "scope_profiler_hdf5.h"
#endif

#include "sampler/guard.c"
#include "sampler/message.c"

#ifdef SP_ON_LINUX
#include "sampler/host_linux.c"
#else
#include "sampler/host_posix.c"
#endif

#ifdef SP_NO_SAMPLING
#include "sampler/counter_none.c"
#include "sampler/sampler_none.c"
#else
#include "sampler/on_event.c"
#include "sampler/sampler.c"
#ifdef SP_ON_LINUX
#include "sampler/capture_elf_sources.h"
#include "sampler/counter_linux.c"
#include "sampler/engine_linux.c"
#include "sampler/kernel.c"
#include "sampler/resume.c"
#include "sampler/search.c"
#include "sampler/threads.c"
#include "sampler/weights.c"
#else
#include "sampler/capture_portable_sources.h"
#include "sampler/counter_none.c"
#include "sampler/engine_portable.c"
#endif
#endif

#include "recorder/api.c"
#include "recorder/api_calls.c"
#include "recorder/api_tasks.c"
#include "recorder/arena.c"
#include "recorder/bindings.c"
#include "recorder/clock.c"
#include "recorder/control.c"
#include "recorder/counting.c"
#include "recorder/groups.c"
#include "recorder/hooks.c"
#include "recorder/journal_file.c"
#include "recorder/lanes.c"
#include "recorder/lifecycle.c"
#include "recorder/marks.c"
#include "recorder/own_clock.c"
#include "recorder/paths.c"
#include "recorder/process.c"
#include "recorder/recent.c"
#include "recorder/regions.c"
#include "recorder/results.c"
#include "recorder/sampling.c"
#include "recorder/session.c"
#include "recorder/sides.c"
#include "recorder/sink.c"
#include "recorder/spill.c"
#include "recorder/sweep.c"
#include "recorder/tables.c"

/* With this macro the headers of these functions define stand-ins. */
#ifndef SP_DISABLE_PROFILING
#include "recorder/api_embed.c"
#include "recorder/api_rows.c"
#include "recorder/summary.c"
#endif

#endif
