// The second translation unit of scopes.cpp.
#include "scope_profiler.hpp"

#include <ctime>

void in_another_file()
{
    SP_PROFILE_SCOPE("second file");
    const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 5;
    while (std::clock() < end) {
        // clang-format off
        for (volatile int i = 0; i < 1000000; i = i + 1) {} // hot line
        // clang-format on
    }
}
