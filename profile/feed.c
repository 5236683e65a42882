/* Reads journals. An update passes over the new chunks twice: first to check them all and learn
 * the names, then for the samples, which may come before the names they use. */
#include "profile/feed.h"

#include "profile/from_catalog.h"
#include "profile/journal_counts.h"
#include "profile/journal_input.h"
#include "profile/readers.h"
#include "profile/tasks.h"

struct SpFeed {
    SpProfile *profile;
    char *path;
    SpLoadOptions options;
    SpSampleFunc observe;
    void *user;
    guint32 process, generation;
    guint64 offset; /* in the file; chunks from the live file are taken anew each time */
    guint64 samples, intervals;
    gsize named_threads;
    bool file_has_totals, has_generation;
    SpCatalog catalog;
    SpJournalCounts *counts;
    struct sp_status_chunk file_status; /* the last in the file, which outlasts a live file's */
    struct sp_sample_decoder decoder;
};

SpFeed *sp_feed_new(SpProfile *into, const char *journal_path, const SpLoadOptions *options)
{
    SpFeed *feed = g_new0(SpFeed, 1);
    feed->profile = into;
    feed->path = g_strdup(journal_path);
    feed->options = *options;
    feed->process = SP_NONE;
    feed->counts = sp_journal_counts_new();
    feed->offset = sizeof(struct sp_journal_header);
    return feed;
}

void sp_feed_free(SpFeed *feed)
{
    sp_catalog_clear(&feed->catalog);
    sp_sample_decoder_clear(&feed->decoder);
    sp_journal_counts_free(feed->counts);
    g_free(feed->path);
    g_free(feed);
}

void sp_feed_observe(SpFeed *feed, SpSampleFunc observe, void *user)
{
    feed->observe = observe;
    feed->user = user;
}

guint32 sp_feed_process(const SpFeed *feed)
{
    return feed->process;
}

static SpProcess *process_of(const SpFeed *feed)
{
    return sp_profile_edit_process(feed->profile, feed->process);
}

static SpJournalInput *input_of(const SpFeed *feed)
{
    return (SpJournalInput *)process_of(feed)->input;
}

static int note_chunk(SpFeed *feed, const struct sp_chunk *chunk, bool in_file)
{
    if (chunk->kind == SP_CHUNK_EVENTS || chunk->kind == SP_CHUNK_SAMPLES) {
        struct sp_stream_chunk stream;
        struct sp_cursor cursor = sp_cursor_over(chunk->payload, chunk->size);
        sp_cursor_read(&cursor, &stream, sizeof stream);
        sp_profile_intern_thread(feed->profile, feed->process, stream.thread);
    }
    int code = sp_catalog_add(&feed->catalog, chunk);
    code = code ? code : sp_process_add_task_chunk(process_of(feed), chunk, &feed->intervals);
    code = code ? code : sp_journal_counts_add(feed->counts, chunk);
    feed->file_has_totals |= in_file && chunk->kind == SP_CHUNK_TOTALS;
    if (in_file && chunk->kind == SP_CHUNK_STATUS)
        feed->file_status = feed->catalog.status;
    return code;
}

/* Sets *end to where the sound chunks end. */
static int check_chunks(SpFeed *feed, const struct sp_journal_bytes *bytes, guint64 *end)
{
    struct sp_scan scan;
    struct sp_chunk chunk;
    sp_scan_init(&scan, bytes, SP_ALL_KINDS);
    scan.offset = *end = feed->offset;
    feed->catalog.status = feed->file_status;
    int code = 0;
    while (!code && sp_scan_next(&scan, &chunk)) {
        code = note_chunk(feed, &chunk, *end < bytes->file_size);
        *end = chunk.payload_offset + chunk.size;
        if (feed->options.progress)
            feed->options.progress("reading", *end, bytes->file_size + bytes->tail_size);
    }
    code = code ? code : scan.error;
    sp_scan_clear(&scan);
    return code;
}

static const char *text_of(SpFeed *feed, struct sp_text text)
{
    return sp_profile_intern_bytes(feed->profile, sp_catalog_text(&feed->catalog, text), text.size);
}

static void take_regions(SpFeed *feed)
{
    for (guint32 id = 0; id < feed->catalog.regions.count; id++)
        sp_map_set(input_of(feed)->base.regions, id,
                   sp_profile_intern_catalog_region(feed->profile, &feed->catalog, id));
}

static void take_modules(SpFeed *feed)
{
    GArray *map = input_of(feed)->base.modules;
    for (guint32 id = 1; id < feed->catalog.modules.count; id++) {
        if (sp_map_get(map, id) == SP_NONE)
            sp_map_set(map, id,
                       sp_profile_intern_catalog_module(feed->profile, &feed->catalog, id));
    }
}

static void take_threads(SpFeed *feed)
{
    const struct sp_array *threads = &feed->catalog.threads;
    for (; feed->named_threads < threads->count; feed->named_threads++) {
        const struct sp_thread_chunk *entry =
            SP_ARRAY_AT(threads, struct sp_thread_chunk, feed->named_threads);
        guint32 index = sp_profile_intern_thread(feed->profile, feed->process, entry->id);
        SpThread *thread = &g_array_index(feed->profile->threads, SpThread, index);
        thread->tid = entry->tid;
        thread->name = sp_profile_intern_bytes(feed->profile, entry->name,
                                               strnlen(entry->name, sizeof entry->name));
    }
}

static void take_totals(SpFeed *feed)
{
    const SpCatalog *catalog = &feed->catalog;
    double scale = sp_catalog_ns_per_tick(catalog);
    for (guint32 id = 0; id < catalog->regions.count; id++) {
        const struct sp_totals *ticks =
            &SP_ARRAY_AT(&catalog->regions, struct sp_catalog_region, id)->totals;
        const SpTotals totals = {
            .region = sp_map_get(input_of(feed)->base.regions, id),
            .calls = ticks->finished,
            .total_ns = sp_ticks_to_ns(ticks->total, scale),
            .exclusive_ns = sp_ticks_to_ns(ticks->exclusive, scale),
            .min_ns = sp_ticks_to_ns(ticks->shortest, scale),
            .max_ns = sp_ticks_to_ns(ticks->longest, scale),
        };
        if (totals.calls)
            g_array_append_val(process_of(feed)->totals, totals);
    }
}

static guint64 count_lost_samples(const SpFeed *feed, const SpProcess *process)
{
    const struct sp_status_chunk *status = &process->status;
    if (feed->options.skip_samples)
        return status->lost[SP_LOSS_SAMPLE_RING_FULL] + status->lost[SP_LOSS_SAMPLE_NO_MEMORY];
    return status->samples_taken - MIN(status->samples_taken, feed->samples);
}

static void take_process(SpFeed *feed, const SpSnapshot *snapshot, bool torn)
{
    const SpCatalog *catalog = &feed->catalog;
    SpProcess *process = process_of(feed);
    process->label = text_of(feed, catalog->process_text[SP_TEXT_PREFIX]);
    process->host = text_of(feed, catalog->process_text[SP_TEXT_HOST]);
    process->command = text_of(feed, catalog->process_text[SP_TEXT_COMMAND]);
    process->pid = catalog->process.pid;
    process->forked_from = catalog->process.forked_from;
    process->start_ns = catalog->process.start.ns;
    process->start_unix_ns = catalog->process.start_unix_ns;
    process->end_ns = MAX(catalog->status.now.ns, process->start_ns);
    process->status = catalog->status;

    bool finalized = catalog->status.flags & SP_STATUS_FINALIZED;
    bool salvaged = catalog->status.flags & SP_STATUS_SALVAGED;
    process->complete = finalized && !torn;
    process->running = snapshot->running && !finalized;
    process->lacks_end = !finalized && !salvaged && !snapshot->tail && !snapshot->running;
    process->lost_samples = count_lost_samples(feed, process);
    g_array_set_size(process->totals, 0);
    if (feed->file_has_totals || (snapshot->tail && !finalized))
        take_totals(feed);
}

static void tally_sample(void *user, gint64 time_ns, const SpTally *sample)
{
    SpFeed *feed = user;
    feed->samples++;
    sp_profile_add_tally(feed->profile, sample);
    if (feed->observe)
        feed->observe(feed->user, time_ns, sample);
}

static void add_process(SpFeed *feed, int rank)
{
    feed->process = feed->profile->processes->len;
    SpProcess *process = sp_profile_add_process(feed->profile, feed->path, rank);
    process->has_calls = process->has_samples = process->has_stacks = true;
    process->has_sample_times = !feed->options.skip_samples;
    sp_process_add_input(process, &sp_journal_kind, sizeof(SpJournalInput));
    sp_profile_intern_thread(feed->profile, feed->process, 0);
}

static bool has_restarted(const SpFeed *feed, const SpSnapshot *snapshot)
{
    const struct sp_process_chunk *known = &feed->catalog.process;
    return snapshot->process.run_id != known->run_id ||
           snapshot->process.start.ns != known->start.ns || snapshot->state.size < feed->offset ||
           (snapshot->tail && feed->has_generation && snapshot->generation != feed->generation);
}

/* Leaves the snapshot and the process's input with the sound chunks alone. */
static void keep_until(SpFeed *feed, SpSnapshot *snapshot, guint64 end)
{
    struct sp_journal_bytes *bytes = &snapshot->bytes;
    bytes->file_size = MIN(bytes->file_size, end);
    bytes->tail_size = end - bytes->file_size;

    SpJournalInput *input = input_of(feed);
    input->state = snapshot->state;
    input->state.size = bytes->file_size;
    g_clear_pointer(&input->tail, g_bytes_unref);
    if (bytes->tail_size)
        input->tail = g_bytes_new(bytes->tail, bytes->tail_size);
    else
        g_clear_pointer(&snapshot->tail, g_bytes_unref);
}

static int read_snapshot(SpFeed *feed, SpSnapshot *snapshot)
{
    guint64 size = snapshot->bytes.file_size + snapshot->bytes.tail_size, end;
    int code = check_chunks(feed, &snapshot->bytes, &end);
    if (code)
        return code;
    keep_until(feed, snapshot, end);
    take_regions(feed);
    take_modules(feed);
    take_threads(feed);
    if (process_of(feed)->tasks)
        sp_tasks_settle(process_of(feed)->tasks);
    sp_journal_counts_store(feed->counts, feed->profile, feed->process);
    if (!feed->options.skip_samples) {
        const SpSampleSink sink = {feed->profile, feed->profile, feed->process, tally_sample, feed};
        code = sp_journal_pass_samples(&snapshot->bytes, feed->offset, &feed->decoder, &sink);
    }
    feed->offset = snapshot->bytes.file_size;
    take_process(feed, snapshot, end < size);
    if (end < size)
        sp_profile_warn(feed->profile,
                        "%s: truncated or damaged at byte %" G_GUINT64_FORMAT
                        "; only what comes before is used",
                        feed->path, end);
    return code;
}

SpFeedResult sp_feed_update(SpFeed *feed, GError **error)
{
    g_autoptr(SpSnapshot) snapshot = sp_snapshot_new(feed->path, error);
    if (!snapshot)
        return SP_FEED_FAILED;
    if (!sp_rank_is_wanted(&feed->options, snapshot->process.rank))
        return SP_FEED_UPDATED;
    if (feed->process == SP_NONE)
        add_process(feed, snapshot->process.rank);
    else if (has_restarted(feed, snapshot))
        return SP_FEED_RESTARTED;
    feed->has_generation = snapshot->tail != NULL;
    feed->generation = snapshot->generation;
    int code = read_snapshot(feed, snapshot);
    return sp_journal_succeeded(code, feed->path, error) ? SP_FEED_UPDATED : SP_FEED_FAILED;
}

static void ignore_end(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const struct sp_call *call,
                       G_GNUC_UNUSED int64_t end_ns, G_GNUC_UNUSED const struct sp_call *crossed)
{
}

static void note_open_call(void *open_calls, const struct sp_call *call, bool at_last)
{
    const SpOpenCall open = {call->thread, call->region};
    if (at_last)
        g_array_append_val(open_calls, open);
}

struct sp_call_visitor sp_open_calls_visitor(GArray *open_calls)
{
    return (struct sp_call_visitor){sp_ignore_begin, ignore_end, note_open_call, open_calls};
}

bool sp_feed_find_open_calls(SpFeed *feed, GError **error)
{
    if (feed->process == SP_NONE)
        return true;
    const SpProcess *process = process_of(feed);
    g_array_set_size(process->open_calls, 0);
    const struct sp_call_visitor visitor = sp_open_calls_visitor(process->open_calls);
    return process->status.flags & SP_STATUS_FINALIZED ||
           sp_profile_visit_calls(feed->profile, feed->process, &visitor, error);
}

bool sp_read_journal(SpProfile *into, const char *path, const SpLoadOptions *options,
                     GError **error)
{
    g_autoptr(SpFeed) feed = sp_feed_new(into, path, options);
    return sp_feed_update(feed, error) == SP_FEED_UPDATED && sp_feed_find_open_calls(feed, error);
}
