/* Never run: its instructions give made-up samples real addresses, lines and inline frames. */
#define SITE(name) __asm__ volatile("nop")

static inline __attribute__((always_inline)) void stencil(void)
{
    SITE(stencil); /* u[i] = 0.25 * (l + r + t + b); */
}

__attribute__((noinline)) void sweep(void)
{
    stencil();      /* inlined here */
    SITE(residual); /* sum += d * d; */
    SITE(recurse);
}

__attribute__((noinline)) void exchange(void)
{
    SITE(pack); /* buffer[k++] = u[i]; */
}

int main(void)
{
    SITE(call_sweep);
    SITE(call_exchange);
    return 0;
}
