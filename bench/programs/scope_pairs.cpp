// Prints the nanoseconds that one begin and end takes through each C++ form, and through C.
#include "scope_profiler.hpp"

#include <cstdio>
#include <cstdlib>

template <typename Pair> static void measure(const char *name, long count, Pair pair)
{
    sp_init("pairs", 0);
    const int region = sp_region("region");
    const int64_t start = sp_now_ns();
    for (long i = 0; i < count; i++)
        pair(region);
    std::printf("%s %f\n", name, double(sp_now_ns() - start) / double(count));
}

int main(int, char **argv)
{
    const long count = std::atol(argv[1]);
    char name[] = "region";
    measure("c", count, [](int region) {
        sp_begin(region);
        sp_end(region);
    });
    measure("scope", count, [](int region) { const sp::Scope scope(region); });
    measure("literal", count, [](int) { SP_PROFILE_SCOPE("region"); });
    measure("variable", count, [&](int) { SP_PROFILE_SCOPE(name); });
    return 0;
}
