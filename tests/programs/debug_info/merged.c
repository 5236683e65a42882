/* Branches that end alike, whose shared code belongs to no one line. */
volatile int sink;

__attribute__((always_inline)) static inline void choose(int a, int b) /* CHOOSE BEGINS */
{
    if (a > b)
        sink = a * 3;
    else
        sink = b / 7;
    if (a & 4)
        sink = a + sink;
    else
        sink = b + sink;
} /* CHOOSE ENDS */

int main(int argc, char **argv) /* MAIN BEGINS */
{
    int total = 0;
    for (int i = 0; i < argc; i++) {
        choose(i, argv[i][0]);
        if (total & 1)
            total = total * 5 + sink;
        else
            total = total / 3 + sink;
    }
    return total;
} /* MAIN ENDS */
