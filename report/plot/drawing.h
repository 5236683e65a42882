/* What a figure has collected. For figure.c and figure_save.c. */
#ifndef SP_REPORT_PLOT_DRAWING_H
#define SP_REPORT_PLOT_DRAWING_H

#include "report/plot/figure.h"

#include <cairo.h>

typedef struct {
    guint first_point, point_count;
    SpPen pen; /* of width 0 to fill */
    double opacity;
} SpShape;

typedef struct {
    SpPoint at;
    SpType type;
    char *text; /* safe, and cut */
    double width;
} SpLabel;

struct SpDrawing {
    GArray *points, *shapes, *labels;
    cairo_t *ruler; /* measures text */
};

void sp_drawing_set_type(cairo_t *cairo, const SpType *type);

#endif
