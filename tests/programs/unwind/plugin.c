/* Built several times with another FRAME, so that the same addresses have other unwind rules. */
#ifndef FRAME
#define FRAME 1000
#endif

void spin(const volatile long *count, const volatile long *limit)
{
    volatile char frame[FRAME];
    while (*count < *limit)
        frame[0] = frame[FRAME - 1] = 1;
}
