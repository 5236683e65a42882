/* Never run: built for several machines, to see what annotate says about its instructions. */
void scale(double *restrict y, const double *restrict x, double a)
{
    for (int i = 0; i < 1024; i++) /* loop of scale */
        y[i] += a * x[i];          /* doubles */
}

void square(float *restrict y, const float *restrict x)
{
    for (int i = 0; i < 1024; i++)
        y[i] = x[i] * x[i]; /* floats */
}

double dot(const double *x, const double *y)
{
    double sum = 0;
    for (int i = 0; i < 1024; i++)
        sum += x[i] * y[i]; /* ordered sum */
    return sum;
}

unsigned hash(const unsigned char *text, int size)
{
    unsigned value = 0;
    for (int i = 0; i < size; i++)    /* loop of hash */
        value = value * 33 ^ text[i]; /* integers */
    return value;
}

/* The path that sets errno lies after the outer loop, and jumps back into the inner one. */
void roots(double (*grid)[64], const double (*old)[64])
{
    for (int i = 1; i < 63; i++)
        for (int j = 1; j < 63; j++)                                          /* inner loop */
            grid[i][j] = old[i][j] + 1 / __builtin_sqrt(1.0 + i * i + j * j); /* roots */
}
