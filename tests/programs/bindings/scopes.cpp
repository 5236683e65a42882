// Cases for scope_profiler.hpp, chosen by the first argument.
#include "scope_profiler.hpp"

#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

static_assert(!std::is_copy_constructible<sp::Scope>::value, "");
static_assert(!std::is_copy_assignable<sp::Scope>::value, "");
static_assert(std::is_nothrow_move_constructible<sp::Scope>::value, "");
static_assert(std::is_nothrow_move_assignable<sp::Scope>::value, "");
static_assert(std::is_nothrow_constructible<sp::Scope, sp_profiler *, int>::value, "");
static_assert(!std::is_convertible<int, sp::Scope>::value, "");
static_assert(!std::is_move_constructible<sp::ProfileScope>::value, "");
static_assert(!std::is_copy_constructible<sp::LikwidSession>::value, "");
static_assert(sp::detail::is_literal("\"solve\""), "");
static_assert(!sp::detail::is_literal("\"a\" == b ? \"c\" : \"d\""), "");

void in_another_file(); // other_file.cpp

static void print(const char *label, sp_profiler *profiler)
{
    std::printf("%s:", label);
    for (int region = 0; region < sp_profiler_num_regions(profiler); region++) {
        sp_region_stats stats = {};
        sp_profiler_get_region_stats(profiler, region, &stats);
        std::printf(" %s=%d", sp_profiler_region_name(profiler, region), int(stats.calls));
    }
    std::printf("\n");
}

static int leave(int how)
{
    SP_PROFILE_FUNCTION(); // function site
    for (;;) {
        SP_PROFILE_SCOPE("loop"); // loop site
        if (how == 0)
            break;
        if (how == 1)
            return 1;
        throw 2;
    }
    return 0;
}

static void exits()
{
    for (int how = 0; how < 3; how++) {
        try {
            leave(how);
        } catch (int) {
            const sp::ProfileScope scope("caught", "by hand.cpp", 7);
        }
    }
}

static void moves()
{
    const int a = sp_region("a"), b = sp_region("b");
    {
        sp::Scope first(a);
        sp::Scope second(std::move(first));
        sp::Scope inert(nullptr, 0);
        second = std::move(inert);
        sp::Scope after(sp_default_profiler(), b);
    }
    {
        sp::Scope phase(a);
        phase = sp::Scope(a);
        sp::Scope &same = phase;
        phase = std::move(same);
    }
    std::vector<sp::Scope> destroyed_outermost_first;
    destroyed_outermost_first.reserve(3);
    for (int i = 0; i < 3; i++)
        destroyed_outermost_first.emplace_back(b);
}

static inline void named(const char *name)
{
    SP_PROFILE_SCOPE(name);
}

static void changing_names()
{
    char buffer[8];
    const char(&looks_literal)[8] = buffer;
    for (int i = 0; i < 6; i++) {
        std::snprintf(buffer, sizeof buffer, "name%d", i / 2);
        SP_PROFILE_SCOPE(looks_literal);
    }
    named("x");
    named("xy");
    named("x");
    named(nullptr);
    for (int i = 0; i < 4; i++) {
        SP_PROFILE_SCOPE("odd" == std::string(i % 2 ? "odd" : "") ? "o" : "e");
    }
    int evaluated = 0;
    SP_PROFILE_SCOPE(("once" + std::to_string(++evaluated)).c_str());
    if (evaluated != 1)
        SP_PROFILE_SCOPE("never");
}

static void site(sp_profiler *profiler)
{
    SP_PROFILE_SCOPE_CTX(profiler, "site");
}

// The site's region gets another handle in each context, whose address may be the last one's.
static void contexts()
{
    site(nullptr);
    for (int round = 0; round < 3; round++) {
        sp_init("profile", 0);
        sp_profiler *own = sp_create("own", 0);
        for (int i = 0; i < round; i++) {
            sp_region(i ? "b" : "a");
            sp_profiler_region(own, "c");
        }
        site(sp_default_profiler());
        site(sp_default_profiler());
        site(own);
        print("default", sp_default_profiler());
        print("own", own);
        sp_destroy(own);
    }
}

static void restart_inside_a_scope()
{
    {
        SP_PROFILE_SCOPE("old");
        sp_init("profile", 0);
        sp_begin(sp_region("new"));
    }
    sp_end(sp_region("new"));
    std::printf("error %d\n", sp_profiler_last_error(sp_default_profiler()));
}

static void threads()
{
    sp_profiler *own = sp_create("own", 0);
    sp_profiler_region(own, "first");
    std::vector<std::thread> team;
    team.reserve(4);
    for (int index = 0; index < 4; index++) {
        team.emplace_back([=] {
            for (int i = 0; i < 20000; i++) {
                site(index % 2 ? own : sp_default_profiler());
                named(index % 2 ? "odd" : "even");
            }
        });
    }
    for (std::thread &thread : team)
        thread.join();
    print("own", own);
    sp_destroy(own);
}

static void two_files()
{
    sp_start_sampling(1000);
    SP_PROFILE_SCOPE("first file");
    in_another_file();
}

int main(int, char **argv)
{
    const std::pair<const char *, void (*)()> cases[] = {
        {"exits", exits},
        {"moves", moves},
        {"names", changing_names},
        {"contexts", contexts},
        {"restart", restart_inside_a_scope},
        {"threads", threads},
        {"two_files", two_files},
    };
    named("before sp_init");
    sp_init("profile", 0);
    for (const auto &entry : cases) {
        if (std::strcmp(entry.first, argv[1]) == 0)
            entry.second();
    }
    const int status = sp_finalize();
    named("after sp_finalize");
    return status;
}
