#include "profile/snapshot.h"

#include "format/drain.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool sp_journal_succeeded(int code, const char *path, GError **error)
{
    return !code || sp_fail_at(error, path, "%s",
                               code == EILSEQ ? "damaged: it holds a record that makes no sense"
                                              : g_strerror(code));
}

static bool check_header(const SpSnapshot *snapshot, const char *path, GError **error)
{
    static const char *const causes[] = {
        [SP_JOURNAL_TOO_SHORT] = "truncated: it is too short to be a journal",
        [SP_JOURNAL_FOREIGN] = ("not a journal: it does not start with " SP_JOURNAL_MAGIC),
        [SP_JOURNAL_OTHER_BYTE_ORDER] = "written on a machine of the other byte order",
        [SP_JOURNAL_NEWER] = "a journal of a newer version than this tool reads",
    };
    if (!snapshot->state.size)
        return sp_fail_at(error, path, "the file is empty");
    enum sp_journal_fault fault = sp_journal_check_header(&snapshot->bytes);
    return fault == SP_JOURNAL_SOUND || sp_fail_at(error, path, "%s", causes[fault]);
}

static bool read_first_chunk(const SpSnapshot *snapshot, const char *path, SpCatalog *catalog,
                             GError **error)
{
    struct sp_scan scan;
    struct sp_chunk chunk;
    sp_scan_init(&scan, &snapshot->bytes, SP_ALL_KINDS);
    int code = sp_scan_next(&scan, &chunk) ? sp_catalog_add(catalog, &chunk) : scan.error;
    sp_scan_clear(&scan);
    if (!sp_journal_succeeded(code, path, error))
        return false;
    return catalog->has_process ||
           sp_fail_at(error, path, "truncated or damaged: its first record is not whole");
}

static int append_drained(void *tail, const void *bytes, size_t size)
{
    /* Only a damaged live file, whose lanes share their rings, gives this much. */
    if (((GByteArray *)tail)->len + size > 1u << 30)
        return EFBIG;
    g_byte_array_append(tail, bytes, (guint)size);
    return 0;
}

/* NULL if the live file cannot be drained, or does not follow on this file. */
static GBytes *drain_live_file(SpSnapshot *snapshot, const struct sp_live_file *live)
{
    const struct sp_live_header *header = sp_live_header_of(&live->view);
    if (header->run_id != snapshot->process.run_id)
        return NULL;
    snapshot->running = live->running;
    snapshot->generation = SP_PEEK(header->generation);

    g_autofree guint8 *buffer = g_malloc(SP_DRAIN_BUFFER_SIZE);
    g_autoptr(GByteArray) tail = g_byte_array_new();
    struct sp_drain drain;
    sp_drain_init(&drain, &live->view, buffer, append_drained, tail);
    drain.parts |= SP_DRAIN_TOTALS;
    if (sp_drain_run(&drain) != 0)
        return NULL;

    /* Acquire: pairs with the release of journal_size in sp_drain_commit. */
    guint64 size = __atomic_load_n(&header->journal_size, __ATOMIC_ACQUIRE);
    struct stat now;
    if (fstat(snapshot->bytes.fd, &now) != 0 || size > (guint64)now.st_size ||
        size < sizeof(struct sp_journal_header))
        return NULL;
    snapshot->bytes.file_size = snapshot->state.size = size;
    return g_byte_array_free_to_bytes(g_steal_pointer(&tail));
}

static void join_live_file(SpSnapshot *snapshot, const char *live_path)
{
    struct sp_live_file live;
    if (!g_str_has_suffix(live_path, SP_LIVE_SUFFIX) ||
        sp_live_open(&live, live_path, SP_LIVE_READ) != 0)
        return;
    snapshot->tail = drain_live_file(snapshot, &live);
    sp_live_close(&live);
    if (snapshot->tail) {
        snapshot->bytes.tail = g_bytes_get_data(snapshot->tail, &snapshot->bytes.tail_size);
        snapshot->live_path = g_strdup(live_path);
    }
}

SpSnapshot *sp_snapshot_new(const char *path, GError **error)
{
    g_autoptr(SpSnapshot) snapshot = g_new0(SpSnapshot, 1);
    snapshot->bytes.fd = sp_open_input(path, &snapshot->state, error);
    snapshot->bytes.file_size = snapshot->state.size;
    g_auto(SpCatalog) first = {0};
    if (snapshot->bytes.fd < 0 || !check_header(snapshot, path, error) ||
        !read_first_chunk(snapshot, path, &first, error))
        return NULL;
    snapshot->process = first.process;
    join_live_file(snapshot, sp_catalog_text(&first, first.process_text[SP_TEXT_LIVE_PATH]));

    /* A program that has just finalized wrote its last chunks before it removed its live file. */
    struct stat now;
    if (!snapshot->tail && fstat(snapshot->bytes.fd, &now) == 0)
        snapshot->bytes.file_size = snapshot->state.size = (guint64)now.st_size;
    return g_steal_pointer(&snapshot);
}

void sp_snapshot_free(SpSnapshot *snapshot)
{
    if (snapshot->bytes.fd >= 0)
        close(snapshot->bytes.fd);
    g_clear_pointer(&snapshot->tail, g_bytes_unref);
    g_free(snapshot->live_path);
    g_free(snapshot);
}
