/* Groups of regions, which can be switched off without recompiling. The time and the samples of a
 * region that is off go to the region around it.
 *
 * Under SP_DISABLE_PROFILING these calls compile to constants. */
#ifndef SCOPE_PROFILER_GROUPS_H
#define SCOPE_PROFILER_GROUPS_H

#include "scope_profiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Like sp_region, and adds the region to the groups of a comma-separated list. */
SP_API int sp_region_in_groups(const char *name, const char *groups);
SP_API int sp_profiler_region_in_groups(sp_profiler *profiler, const char *name,
                                        const char *groups);

/* Replaces the selection, which starts as $SCOPE_PROFILER_GROUPS, and returns an sp_status.
 *
 *   "io,solver"   on: regions in either group
 *   "-io"         on: regions that are not in io
 *   "" or NULL    on: all
 *
 * A region in no group is always on. Open calls end as they began, recorded or not. */
SP_API int sp_select_groups(const char *selection);
SP_API int sp_profiler_select_groups(sp_profiler *profiler, const char *selection);

#ifdef SP_DISABLE_PROFILING
/* The arguments count as used, and are not evaluated. */
static inline int sp_disabled_result(int result, unsigned long unused)
{
    (void)unused;
    return result;
}
#define sp_region_in_groups(name, groups)                                                          \
    sp_disabled_result(SP_INVALID_REGION, sizeof((const char *)(name) - (const char *)(groups)))
#define sp_profiler_region_in_groups(profiler, name, groups)                                       \
    sp_disabled_result(sp_region_in_groups(name, groups), sizeof((sp_profiler *)(profiler)))
#define sp_select_groups(selection) sp_disabled_result(SP_OK, sizeof((const char *)(selection)))
#define sp_profiler_select_groups(profiler, selection)                                             \
    sp_disabled_result(sp_select_groups(selection), sizeof((sp_profiler *)(profiler)))
#endif

#ifdef __cplusplus
}
#endif

#if defined(SP_HEADER_ONLY) && defined(__cplusplus) && !defined(SP_JOINED)
#include "scope_profiler.hpp"
#endif

#endif
