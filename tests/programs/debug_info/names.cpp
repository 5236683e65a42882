/* Functions that DWARF names in different ways. */
#define INLINED __attribute__((always_inline)) inline

volatile double sink;

namespace physics
{
template <typename T> struct Grid {
    INLINED T relax(T x) const
    {
        return x / sink; /* METHOD */
    }
};

namespace
{
struct Cell {
    INLINED static double decay(double x)
    {
        return sink = x * sink; /* HIDDEN */
    }
};
} // namespace

__attribute__((noinline)) static double sweep(double x)
{
    auto scale = [x](double y) __attribute__((noinline))
    {
        return x * y * sink; /* LAMBDA */
    };
    return scale(Grid<double>().relax(x) + Cell::decay(x)) + 1;
}
} // namespace physics

extern "C" __attribute__((noinline)) double f(double x)
{
    return physics::sweep(x) + 2; /* PLAIN */
}

extern "C" double kernel(double x, long count)
{
    for (long i = 0; i < count; i++)
        x = f(x);
    return x;
}
