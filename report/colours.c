#include "report/colours.h"

#include <math.h>

SpColour sp_series_colour(guint index)
{
    /* The first six are of Okabe and Ito's set, which colour-blind readers can tell apart. */
    static const SpColour colours[SP_SERIES_COLOURS] = {
        0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0x56b4e9, 0xcc79a7, 0x4b3a94,
        0xe3d23c, 0x8c564b, 0x9fd39a, 0x8a1c4a, 0x6b7a1f, 0xf5b8a0, 0x1d4a4f};
    return colours[index % SP_SERIES_COLOURS];
}

SpColour sp_colour_mix(SpColour from, SpColour to, double share)
{
    SpColour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double channel = ((from >> shift) & 255) * (1 - share) + ((to >> shift) & 255) * share;
        mixed |= (SpColour)lround(channel) << shift;
    }
    return mixed;
}

SpColour sp_scale_colour(double value)
{
    static const SpColour stops[] = {0xfbf7d8, 0xb5dfb4, 0x4db3c0, 0x2867a8, 0x101f58};
    const int steps = G_N_ELEMENTS(stops) - 1;
    double place = fmin(fmax(value, 0), 1) * steps;
    int step = MIN((int)place, steps - 1);
    return sp_colour_mix(stops[step], stops[step + 1], place - step);
}

SpColour sp_flame_colour(const SpFlameNode *node)
{
    double shade = ((g_str_hash(node->name) * 2654435761U) >> 24) / 255.0;
    if (node->kind == SP_FLAME_FUNCTION)
        return sp_colour_mix(sp_colour_mix(0xf0874b, 0xf5b63f, shade), SP_WHITE,
                             node->inlined ? 0.6 : 0);
    if (node->kind == SP_FLAME_REGION && node->region != SP_NONE)
        return sp_colour_mix(0x7fb2e0, 0xa5dcd8, shade);
    return 0xd9d9d9;
}

SpColour sp_colour_of_text_on(SpColour background)
{
    double luma =
        0.299 * (background >> 16) + 0.587 * ((background >> 8) & 255) + 0.114 * (background & 255);
    return luma > 135 ? SP_INK : SP_WHITE;
}
