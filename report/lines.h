/* The report of native-lines, as JSON and as text. */
#ifndef SP_REPORT_LINES_H
#define SP_REPORT_LINES_H

#include "analysis/quality.h"
#include "report/json.h"
#include "report/terminal.h"
#include "symbolize/sources.h"

typedef struct {
    const SpLines *lines;
    const SpQuality *quality;
    const SpTimings *timings; /* for wall times; may be NULL */
    SpSources *sources;       /* NULL for no source text */
    guint top;                /* lines a region; 0 for all */
    guint call_paths;         /* paths a line; 0 for none */
} SpLinesReport;

/* {"schema", "by", "quality", "regions"}, as docs/native-lines.md describes. */
json_t *sp_lines_json(const SpLinesReport *report);
void sp_lines_print(const SpLinesReport *report, const SpTerminal *terminal);

json_t *sp_quality_json(const SpQuality *quality);
/* One line, such as "2,974 samples · perf engine · 991 of 1,000 Hz · none lost". */
char *sp_quality_summary(const SpQuality *quality);
/* The summary, then the warnings, then those of `sources`, which may be NULL. */
void sp_quality_print(const SpQuality *quality, const SpSources *sources,
                      const SpTerminal *terminal);

#endif
