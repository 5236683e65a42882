/* The .spt file: for each region with calls, its name and location, its starts and its ends. */
#include "format/output.h"

#include "format/emitter.h"
#include "format/files.h"

#include <errno.h>

struct sp_trace_output {
    const struct sp_column_plan *plan;
    struct sp_array starts; /* the file offset of each region's first start */
    int fd;
};

SP_LOCAL uint64_t sp_trace_calls(const struct sp_trace_output *trace, size_t region)
{
    return SP_ARRAY_AT(&trace->plan->regions, struct sp_region_summary, region)->calls;
}

/* Writes everything but the columns. */
SP_LOCAL int sp_trace_frame(struct sp_trace_output *trace, uint64_t *size)
{
    const struct sp_catalog *catalog = trace->plan->catalog;
    struct sp_emitter out = sp_emitter_to(trace->fd);
    int64_t used = 0;

    for (size_t id = 0; id < catalog->regions.count; id++)
        used += sp_trace_calls(trace, id) != 0;
    sp_emit(&out, SP_TRACE_MAGIC, 8);
    sp_emit_i32(&out, SP_TRACE_VERSION);
    sp_emit_i32(&out, catalog->process.rank);
    sp_emit_i64(&out, used);
    for (size_t id = 0; id < catalog->regions.count; id++) {
        const struct sp_catalog_region *region =
            SP_ARRAY_AT(&catalog->regions, struct sp_catalog_region, id);
        uint64_t calls = sp_trace_calls(trace, id);
        if (!calls)
            continue;
        sp_emit_text(&out, catalog, region->name);
        sp_emit_text(&out, catalog, region->source_file);
        sp_emit_i32(&out, region->source_line);
        sp_emit_i64(&out, (int64_t)calls);
        *SP_ARRAY_AT(&trace->starts, uint64_t, id) = out.offset;
        sp_emit_gap(&out, 2 * calls * sizeof(int64_t));
    }
    *size = out.offset;
    return sp_emitter_finish(&out);
}

SP_LOCAL int sp_trace_store(void *user, uint32_t region, enum sp_column column, uint64_t first,
                            const int64_t *values, size_t count)
{
    const struct sp_trace_output *trace = (const struct sp_trace_output *)user;
    uint64_t index = first + (column == SP_COLUMN_END ? sp_trace_calls(trace, region) : 0);

    return sp_write_at(trace->fd, values, count * sizeof *values,
                       *SP_ARRAY_AT(&trace->starts, uint64_t, region) + index * sizeof *values);
}

SP_INTERNAL int sp_write_trace(const char *path, const struct sp_column_plan *plan)
{
    struct sp_trace_output trace = {plan, {NULL, 0, 0}, -1};
    const struct sp_column_sink sink = {sp_trace_store, &trace, false};
    struct sp_replacement file;
    uint64_t size;

    if (!SP_ARRAY_REACH(&trace.starts, uint64_t, plan->regions.count))
        return ENOMEM;
    sp_trace_frame(&trace, &size);
    int error = sp_replacement_open(&file, path, size);
    if (!error) {
        trace.fd = file.fd;
        error = sp_trace_frame(&trace, &size);
        error = sp_replacement_close(&file, error ? error : sp_fill_columns(plan, &sink));
    }
    sp_array_clear(&trace.starts);
    return error;
}
