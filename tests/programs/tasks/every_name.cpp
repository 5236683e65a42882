// Uses both headers from C++, for the header-only and the disabled builds.
#include <scope_profiler_rows.h>
#include <scope_profiler_tasks.h>

#include <cstdio>

int main()
{
    int region = 0;
#ifndef SP_DISABLE_PROFILING
    sp_init("run", 0);
    region = sp_region("task");
#endif
    const sp_interval interval = {1, 2, region, 1};
    sp_row *row = sp_row_create(SP_ROW_THREAD);
    int failures = !row;
    failures += sp_row_start(row, 1);
    failures += sp_add_intervals(0, &interval, 1, 0);
    failures += sp_row_stop(row);
    sp_row_destroy(row);
    std::printf("%d %d %s\n", failures, sp_traced(),
                sp_profile_export_status_string(sp_export_profile().status));
}
