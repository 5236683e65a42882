/* The C fragments of the Python package's manual, in one program. */
#include "scope_profiler.h"

#include <stdio.h>

static const int nsteps = 3, rank = 0;

static void assemble_matrix(void)
{
}

static void solve_system(void)
{
}

static void marking_regions(void)
{
    int step, solve, assemble;

    sp_init("profile", 0);
    sp_set_output_format(SP_OUTPUT_TRACE);
    printf("writing %s\n", sp_output_path());
    sp_start_sampling(1000);

    solve = sp_region("solve");
    assemble = SP_REGION_AT("assemble");

    for (step = 0; step < nsteps; ++step) {
        sp_begin(assemble);
        assemble_matrix();
        sp_end(assemble);

        sp_begin(solve);
        solve_system();
        sp_end(solve);
    }

    sp_finalize();
}

static void explicit_context(void)
{
    sp_profiler *p = sp_create("solver", rank);

    int solve = sp_profiler_region(p, "solve");
    sp_profiler_begin(p, solve);
    solve_system();
    sp_profiler_end(p, solve);

    sp_region_stats stats;
    sp_profiler_get_region_stats(p, solve, &stats);
    printf("solve: %lld calls, %lld ns total\n", (long long)stats.calls, (long long)stats.total_ns);
    sp_profiler_reset(p);

    solve = sp_profiler_region_at(p, "solve", __FILE__, __LINE__);
    sp_scope call = sp_profiler_scope_begin(p, solve);
    solve_system();
    sp_scope_end(&call);

    sp_profiler_begin(p, SP_PROFILER_REGION_AT(p, "solve"));
    sp_profiler_end_last(p);
    sp_profiler_flush(p);

    if (sp_profiler_last_error(p) != SP_OK) {
        fprintf(stderr, "scope_profiler: %s\n", sp_error_string(sp_profiler_last_error(p)));
    }

    sp_profiler_finalize(p);
    sp_destroy(p);
}

int main(void)
{
    marking_regions();
    explicit_context();
    return 0;
}
