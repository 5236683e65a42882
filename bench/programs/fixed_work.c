/* Computes a fixed amount, and prints how long that took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    struct timespec start, end;
    long turns = argc > 1 ? atol(argv[1]) : 0;
    volatile double sum = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long turn = 0; turn < turns; turn++)
        sum += (double)turn;
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("work %f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
    return 0;
}
