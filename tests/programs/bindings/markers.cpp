// Prints each call into LIKWID on its way there; the linker's --wrap sends them here.
#define SP_USE_LIKWID
#define LIKWID_PERFMON
#include "scope_profiler.hpp"

#include <cstdio>
#include <thread>
#include <utility>

#define SPY(function)                                                                              \
    extern "C" void __real_likwid_marker##function();                                              \
    extern "C" void __wrap_likwid_marker##function()                                               \
    {                                                                                              \
        std::printf("likwid " #function "\n");                                                     \
        __real_likwid_marker##function();                                                          \
    }
#define SPY_ON_REGION(function)                                                                    \
    extern "C" int __real_likwid_marker##function##Region(const char *);                           \
    extern "C" int __wrap_likwid_marker##function##Region(const char *tag)                         \
    {                                                                                              \
        std::printf("likwid " #function " %s\n", tag);                                             \
        return __real_likwid_marker##function##Region(tag);                                        \
    }

SPY(Init)
SPY(ThreadInit)
SPY(Close)
SPY_ON_REGION(Start)
SPY_ON_REGION(Stop)

int main()
{
    sp::LikwidSession counters;
    sp_init("profile", 0);
    {
        SP_PROFILE_SCOPE("outer");
        sp::Scope inner(sp_region("inner"));
        const sp::Scope moved(std::move(inner));
        const sp::Scope inert(SP_INVALID_REGION);
    }
    std::thread([] {
        sp::likwid_thread_init();
        SP_PROFILE_SCOPE("worker");
    }).join();
    return sp_finalize();
}
