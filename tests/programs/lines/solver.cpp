// Never run: the tests of the reports make up samples at its marked lines.
#include <algorithm>
#include <cmath>
#include <vector>

#define OPAQUE __attribute__((noipa))

namespace grid
{

template <typename T> OPAQUE T sweep(T *u, const T *f, int n)
{
    T change = 0;
    for (int i = 1; i < n - 1; i++) {
        T next = (u[i - 1] + u[i + 1] + f[i]) / 3; // stencil
        change += (next - u[i]) * (next - u[i]);   // residual
        u[i] = next;
    }
    return change;
}

} // namespace grid

OPAQUE void load(std::vector<double> &f)
{
    for (size_t i = 0; i < f.size(); i++)
        f[i] = 2 * sin(f[i]); // calls sin
}

OPAQUE double peak(const std::vector<double> &u)
{
    return *std::max_element(u.begin(), u.end()); // inlines the STL
}

OPAQUE double refine(std::vector<double> &u, int levels)
{
    if (levels == 0)
        return 2 * grid::sweep(u.data(), u.data(), int(u.size())); // refine calls sweep
    return 2 * refine(u, levels - 1) - peak(u);                    // recurses
}

int main(int argc, char **)
{
    std::vector<double> u(argc);
    std::vector<float> rough(argc);
    load(u);                                              // main calls load
    double sum = grid::sweep(u.data(), u.data(), argc);   // main calls sweep
    sum += grid::sweep(rough.data(), rough.data(), argc); // rough
    sum += refine(u, argc);                               // main calls refine
    return sum > peak(u);                                 // main calls peak
}
