/* scope-profiler: the user and system CPU time of keyed phases.
 *
 * Rows are summed by key, for `scope-profiler cpu-usage` and for the default context. Without
 * either, a row costs two getrusage() calls. One thread at a time may use a row object. None of
 * this changes errno. With SP_DISABLE_PROFILING every call succeeds and nothing needs linking. */
#ifndef SCOPE_PROFILER_ROWS_H
#define SCOPE_PROFILER_ROWS_H

#include "scope_profiler.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sp_row sp_row;

/* Measures the calling thread instead of the whole process. */
#define SP_ROW_THREAD 1u

/* NULL if `flags` is neither 0 nor SP_ROW_THREAD, or there is no memory. */
SP_API sp_row *sp_row_create(unsigned flags);
/* A row that is still open is not reported. */
SP_API void sp_row_destroy(sp_row *row);
/* Returns 0, or -1 if the row is open already or the time cannot be read. In the second case the
 * row is opened all the same, and will be reported as n/a. */
SP_API int sp_row_start(sp_row *row, uint64_t key);
/* Returns 0, or -1 if the row is not open or has failed: a time could not be read, or a thread's
 * row is stopped on another thread. A failed row is closed and reported as n/a. */
SP_API int sp_row_stop(sp_row *row);
/* 1 if the program runs under `scope-profiler cpu-usage`, else 0. */
SP_API int sp_traced(void);

#ifdef __cplusplus
}
#endif

#ifdef SP_DISABLE_PROFILING
static inline sp_row *sp_no_row(unsigned flags)
{
    static uint64_t stand_in;
    return flags > SP_ROW_THREAD ? 0 : (sp_row *)(void *)&stand_in;
}

static inline int sp_no_row_mark(const sp_row *row, uint64_t key)
{
    (void)row, (void)key;
    return 0;
}

#define sp_row_create(flags) sp_no_row(flags)
#define sp_row_destroy(row) ((void)sp_no_row_mark(row, 0))
#define sp_row_start(row, key) sp_no_row_mark(row, key)
#define sp_row_stop(row) sp_no_row_mark(row, 0)
#define sp_traced() sp_no_row_mark(0, 0)
#endif

#if defined(SP_HEADER_ONLY) && defined(__cplusplus) && !defined(SP_JOINED)
#include "scope_profiler.hpp"
#endif

#endif
