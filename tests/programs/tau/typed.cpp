// Typed regions and groups in C++.
#include "scope_profiler.hpp"

#include <cstdio>
#include <memory>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
};
struct Circle : Shape {
};

static int names_built;

template <class T> std::string signature(const T &value)
{
    names_built++;
    return "void (" + sp::type_name(value) + ")";
}

template <class T> void take(const T &value)
{
    SP_PROFILE_TYPED("take", signature(value));
    static_cast<void>(value);
}

template <class T> void store(sp_profiler *profiler)
{
    SP_PROFILE_TYPED_IN_CTX(profiler, "store", sp::type_name<T>(), "io");
    static_cast<void>(profiler);
}

static void solve()
{
    SP_PROFILE_FUNCTION_IN("solver");
    SP_PROFILE_SCOPE_IN("write", "io,disk");
    SP_PROFILE_SCOPE("format");
}

int main()
{
    sp_init("run", 0);
    for (int i = 0; i < 3; i++) {
        take(i);
        take(0.5);
        store<long>(sp_default_profiler());
        solve();
        sp_select_groups("-io");
    }
    sp_begin(sp_region_in_groups("in C", "solver"));
    sp_end(sp_profiler_region_in_groups(sp_default_profiler(), "in C", "solver"));

    const std::unique_ptr<Shape> shape(new Circle);
    const Shape &base = *shape;
    std::printf("%d\n%s\n%s\n%s\n", names_built, sp::type_name(base).c_str(),
                sp::type_name(std::vector<std::vector<std::string>>()).c_str(),
                sp::type_name(shape).c_str());
    return sp_finalize();
}
