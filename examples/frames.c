/* A frame loop that could run for ever: it keeps statistics only, writes no file, and shows them
 * every hundred frames, in full on the console and in brief on its screen.
 *
 *     cc -O2 frames.c scope_profiler.c -o frames && ./frames
 *     cc -O2 -DSP_DISABLE_PROFILING frames.c -o frames      # nothing of the profiler is left
 */
#include <stdio.h>

#include "scope_profiler_embed.h"

#ifdef SP_DISABLE_PROFILING
#define TIMED(name, statement) statement
#else
#define TIMED(name, statement)                                                                     \
    do {                                                                                           \
        sp_begin(sp_region(name));                                                                 \
        statement;                                                                                 \
        sp_end(sp_region(name));                                                                   \
    } while (0)
#endif

enum { PARTICLES = 50000, ROWS = 64, FRAMES = 300 };

static float heights[PARTICLES], speeds[PARTICLES];
static int picture[ROWS];

static void load_level(void)
{
    SP_PROFILE_ONCE("loading the level");
    for (int i = 0; i < PARTICLES; i++)
        heights[i] = (float)(i % 997) / 997;
}

static void move(void)
{
    for (int i = 0; i < PARTICLES; i++) {
        speeds[i] = heights[i] > 0 ? speeds[i] - 0.001F : 0.04F;
        heights[i] += speeds[i];
    }
}

static void draw(void)
{
    for (int i = 0; i < PARTICLES; i++)
        picture[(unsigned)(int)(heights[i] * ROWS) % ROWS]++;
}

static void to_console(void *user, const char *line)
{
    fprintf(user, "%s\n", line);
}

static void to_screen(void *user, const char *line)
{
    fprintf(user, "    [screen] %s\n", line);
}

int main(void)
{
    sp_options options = sp_default_options();
    options.statistics_only = 1;
    options.mean_window_log2 = 5;
    options.user = stdout;
    options.print = to_console;
    options.print_brief = to_screen;
    sp_init_with(&options);

    load_level();
    for (int frame = 1; frame <= FRAMES; frame++) {
        TIMED("move", move());
        TIMED("draw", draw());
        if (frame % 100 == 0)
            sp_print_summary();
    }
    return picture[0] == 0;
}
