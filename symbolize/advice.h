/* What to tell the user about a module, weighed by how much of the profile it holds. */
#ifndef SP_SYMBOLIZE_ADVICE_H
#define SP_SYMBOLIZE_ADVICE_H

#include "profile/profile.h"

/* For each module, the share of the sampled time that was spent in it without a line. */
double *sp_shares_without_lines_new(const SpProfile *profile);
bool sp_share_matters(double share);

void sp_advise_debug_information(SpProfile *profile, const SpModule *module, double share);
/* For a module that the profile does not identify, whose file has this time. */
void sp_advise_if_newer(SpProfile *profile, const SpModule *module, gint64 modified_ns);

#endif
