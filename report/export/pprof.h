/* The profile.proto of pprof, compressed with gzip. */
#ifndef SP_REPORT_EXPORT_PPROF_H
#define SP_REPORT_EXPORT_PPROF_H

#include "analysis/filter.h"

#include <stdio.h>

/* Of the samples of a symbolized profile, or of its regions if it has none. For the bytes in
 * memory, pass an open_memstream. Errors of writing show in ferror(out). */
bool sp_pprof_write(const SpProfile *profile, const SpFilter *filter, FILE *out, GError **error);

#endif
