/* The text that Prometheus scrapes. */
#ifndef SP_DAEMON_METRICS_H
#define SP_DAEMON_METRICS_H

#include "daemon/registry.h"

#define SP_METRICS_PROGRAMS 256

/* Of the running ones in a list of sp_registry_list, with regions. */
GString *sp_metrics_new(const GArray *summaries, guint64 history_bytes);

#endif
