/* Source with its shares in the margin, and the instructions behind it. */
#ifndef SP_REPORT_ANNOTATE_H
#define SP_REPORT_ANNOTATE_H

#include "analysis/machine_code.h"
#include "analysis/quality.h"
#include "report/listing.h"
#include "report/terminal.h"
#include "symbolize/sources.h"

typedef struct {
    const SpLines *lines;
    const SpQuality *quality;
    const SpListing *listing;
    const SpMachineCode *code;
    SpSources *sources;
    guint context; /* lines to keep around a hot one */
    bool instructions;
} SpAnnotation;

void sp_annotation_print(const SpAnnotation *annotation, const SpTerminal *terminal);

#endif
