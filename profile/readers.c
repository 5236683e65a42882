#include "profile/readers.h"

#include "format/output.h"

const SpReader sp_readers[] = {
    {".spj", "*.spj", SP_JOURNAL_MAGIC, SP_HOLDS_ALL, sp_read_journal},
    {".spt", "*.spt", SP_TRACE_MAGIC, SP_HOLDS_CALLS, sp_read_trace},
    {".sps", "*.sps", SP_SAMPLES_MAGIC, SP_HOLDS_SAMPLES, sp_read_samples},
    {0},
};
