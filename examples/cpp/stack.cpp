// One template, two regions: "Stack::push int (int)" and "Stack::push double (double)".
//
//   c++ -g -O2 stack.cpp $(pkg-config --cflags --libs scope-profiler) -o stack && ./stack
//   scope-profiler inspect .
//   scope-profiler export tau . -o tau
#include "scope_profiler.hpp"

#include <cstdio>
#include <vector>

template <class T> class Stack
{
  public:
    T push(T value)
    {
        SP_PROFILE_TYPED("Stack::push", sp::type_name<T>() + " (" + sp::type_name(value) + ")");
        items_.push_back(value);
        return items_.back();
    }

  private:
    std::vector<T> items_;
};

int main()
{
    sp_init("stack", 0);
    Stack<int> counts;
    Stack<double> weights;
    double sum = 0;
    {
        SP_PROFILE_SCOPE("fill");
        for (int i = 0; i < 1000; i++)
            sum += counts.push(i);
        for (int i = 0; i < 500; i++)
            sum += weights.push(0.5 * i);
    }
    std::printf("%g\n", sum);
    return sp_finalize();
}
