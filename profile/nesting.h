/* Turns intervals that come in order of their starts into a visitor's begins and ends. */
#ifndef SP_PROFILE_NESTING_H
#define SP_PROFILE_NESTING_H

#include "profile/input.h"

typedef struct SpNesting SpNesting;

SpNesting *sp_nesting_new(const SpProfile *profile, guint32 process,
                          const struct sp_call_visitor *visitor);
/* `region` is an index into the profile, `thread` a number within the process. */
bool sp_nesting_add(SpNesting *nesting, guint32 region, gint64 thread, gint64 start_ns,
                    gint64 end_ns, GError **error);
/* Ends the calls that are still open, and frees the rest. */
void sp_nesting_finish(SpNesting *nesting);

#endif
