// The C++ fragments of the Python package's manual, in one program. Two of them are at file scope.
#define SP_USE_LIKWID
#include "scope_profiler.hpp"

static const int rank = 0;

static void assemble_matrix()
{
}

static void solve_system()
{
}

namespace library
{
sp_profiler *p = sp_create("solver", rank);
int solve = sp_profiler_region(p, "solve");

void step()
{
    sp::Scope timed(p, solve);
    solve_system();
    SP_PROFILE_FUNCTION_CTX(p);
    SP_PROFILE_SCOPE_CTX(p, "assemble");
}
} // namespace library

void solve()
{
    SP_PROFILE_FUNCTION();
    SP_PROFILE_SCOPE("assemble");
    assemble_matrix();
}

int main()
{
    sp::LikwidSession counters;
    sp_init("profile", 0);
    {
        SP_PROFILE_SCOPE("solve");
        solve();
    }
    {
        int solve = sp_region("solve");
        sp::Scope timed(solve);
    }
    library::step();
    sp_profiler_finalize(library::p);
    return sp_finalize();
}
