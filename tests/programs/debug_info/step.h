/* One line that is inlined, and that takes nearly all of the time. */
__attribute__((always_inline)) static inline double step(double x)
{
    return 1 + 2 / (3 + 4 / (5 + 6 / (7 + 8 / (9 + 1 / (2 + 3 / (4 + 5 / x)))))); /* HOT */
}
