/* From (module, address) to inline frames with file and line. */
#ifndef SP_SYMBOLIZE_SYMBOLIZE_H
#define SP_SYMBOLIZE_SYMBOLIZE_H

#include "profile/load.h"

typedef enum { SP_SYMBOLIZER_LIBDW, SP_SYMBOLIZER_LLVM } SpSymbolizerKind;

typedef struct {
    SpSymbolizerKind kind;
    const char *const *debug_dirs; /* NULL, or ends with NULL */
    SpProgressFunc progress;       /* may be NULL */
} SpSymbolizeOptions;

/* Gives frames to every location that has none. A module that is missing, rebuilt or without
 * debug information becomes a warning in the profile, with advice. Fails only if the back end
 * that was asked for cannot run. */
bool sp_symbolize(SpProfile *profile, const SpSymbolizeOptions *options, GError **error);

#endif
