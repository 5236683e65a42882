/* What every writer of SVG needs. */
#ifndef SP_REPORT_SVG_H
#define SP_REPORT_SVG_H

#include <stdio.h>

#define SP_SVG_FONT "DejaVu Sans, Helvetica, Arial, sans-serif"

/* As character data or in an attribute, with control characters spelled out. */
void sp_svg_text(FILE *out, const char *text);

#endif
