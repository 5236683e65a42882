/* A program that is only ever read, so it needs no runtime. */
#include <stdio.h>
#include <string.h>

double kernel(double x, long count);

__attribute__((noinline)) static double f(long count)
{
    double x = kernel(1, count);
    puts("done");
    return x;
}

int main(int argc, char **argv)
{
    return f(argc + (long)strlen(argv[0])) > 0;
}
