double kernel(double x, long count);

double kernel(double x, long count)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(1)
    for (long i = 0; i < count; i++)
        sum += 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / (x + (double)i)))))); /* HOT */
    return sum;
}
