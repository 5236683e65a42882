/* Built as many kernels build their vDSO: the exported function only jumps to its body. */
static volatile long ticks;

__attribute__((noinline)) static long read_clock(long scale)
{
    return ticks * scale;
}

/* Keeps the jump too far for a short encoding. */
__attribute__((used)) static void unrelated(void)
{
    __asm__ volatile(".fill 64, 4, 0");
}

long get_time(long scale);

long get_time(long scale)
{
    return read_clock(scale);
}
