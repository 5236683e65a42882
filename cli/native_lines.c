#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/recording.h"
#include "report/lines.h"

#include <glib/gstdio.h>

enum { CALL_PATHS = 3 };
/* Wall times take a pass over every call. Past this much input they are left to `inspect`. */
static const guint64 MOST_TIMED_BYTES = 256 << 20;

static struct {
    int top;
    char *by;
    gboolean no_source, json, my_code, callers;
} settings = {.top = 10};

static const GOptionEntry options[] = {
    {"top", 0, 0, G_OPTION_ARG_INT, &settings.top,
     "Entries to show for each region, or 0 for all (default: 10)", "N"},
    {"by", 0, 0, G_OPTION_ARG_STRING, &settings.by, "What one entry is (default: line)",
     "line|function|file|thread"},
    {"my-code", 0, 0, G_OPTION_ARG_NONE, &settings.my_code,
     "Charge time in system libraries and headers to your own line that called them", NULL},
    {"callers", 0, 0, G_OPTION_ARG_NONE, &settings.callers,
     "Show the hottest call paths to each entry", NULL},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &settings.no_source, "Leave out the source text", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &settings.json, "Print JSON", NULL},
    {0},
};

static guint64 input_size(const SpProfile *profile)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    guint64 size = 0;
    for (guint32 i = 0; i < profile->processes->len; i++) {
        const SpProcess *process = sp_profile_process(profile, i);
        GStatBuf status;
        if (process->has_calls && g_hash_table_add(seen, (char *)process->path) &&
            g_stat(process->path, &status) == 0)
            size += (guint64)status.st_size;
    }
    return size;
}

/* The lines are worth showing without wall times, so a failure is only a warning. */
static SpTimings *wall_times(const SpLines *lines, SpQuality *quality)
{
    guint64 size = input_size(lines->profile);
    if (size > MOST_TIMED_BYTES)
        g_ptr_array_add(
            quality->warnings,
            g_strdup("Wall times are left out, since reading the calls of so large a run is slow. "
                     "'scope-profiler inspect' shows them."));
    if (!size || size > MOST_TIMED_BYTES)
        return NULL;

    g_autoptr(GError) error = NULL;
    SpTimingsOptions asked = {.filter = lines->options.filter, .progress = sp_cli_progress};
    SpTimings *timings = sp_timings_new(lines->profile, &asked, &error);
    sp_cli_progress_end();
    if (timings)
        sp_quality_compare_clocks(quality, lines, timings);
    else
        g_ptr_array_add(quality->warnings, g_strdup_printf("No wall times: %s", error->message));
    return timings;
}

static void print_report(const SpProfile *profile, const SpLinesOptions *asked, FILE *out)
{
    g_autoptr(SpLines) lines = sp_lines_new(profile, asked);
    g_autoptr(SpQuality) quality = sp_quality_new(profile);
    g_autoptr(SpTimings) timings = wall_times(lines, quality);
    g_autoptr(SpSources) sources = settings.no_source ? NULL : sp_cli_sources_new(profile);
    if ((settings.my_code || settings.callers) && quality->samples && !quality->has_stacks)
        g_ptr_array_add(quality->warnings,
                        g_strdup("This input has no call stacks, so only inlined calls are known. "
                                 "The journal (.spj) of a run has them."));

    SpLinesReport report = {lines, quality, timings, sources, (guint)settings.top, 0};
    if (settings.callers)
        report.call_paths = settings.top ? CALL_PATHS : G_MAXUINT;
    if (settings.json) {
        g_autoptr(json_t) json = sp_lines_json(&report);
        sp_json_print(json, out);
    } else {
        SpTerminal terminal = sp_terminal_for(out);
        sp_lines_print(&report, &terminal);
    }
}

void sp_native_lines_print(const SpProfile *profile, FILE *out)
{
    g_autoptr(SpFilter) filter = sp_cli_filter_new(profile, NULL);
    print_report(profile, &(SpLinesOptions){.filter = filter}, out);
}

static int run(const char *const *paths, GError **error)
{
    int by = sp_choice("--by", settings.by, sp_grouping_names, error);
    if (by < 0)
        return SP_EXIT_USAGE;
    if (settings.top < 0 || (by == SP_BY_THREAD && settings.callers)) {
        sp_usage_error(error, settings.top < 0 ? "--top cannot be negative"
                                               : "--callers does not go with --by thread");
        return SP_EXIT_USAGE;
    }
    g_autoptr(SpProfile) profile = sp_cli_load(paths, SP_NEED_LINES, error);
    if (!profile || !sp_cli_require_sampling(profile, error))
        return SP_EXIT_FAILURE;
    g_autoptr(SpFilter) filter = sp_cli_filter_new(profile, error);
    if (!filter)
        return SP_EXIT_FAILURE;
    print_report(
        profile,
        &(SpLinesOptions){.by = (SpGrouping)by, .filter = filter, .my_code = settings.my_code},
        stdout);
    return SP_EXIT_OK;
}

const SpCommand sp_command_native_lines = {
    .name = "native-lines",
    .usage = "PATH... [OPTION...]",
    .summary = "Show the hottest source lines of each region.",
    .description =
        "Reads the files of a sampled run, or folders of them, and merges the ranks. Build the "
        "program with -g and run it with SCOPE_PROFILER_SAMPLE_HZ=1000.\n\n"
        "A sample belongs to its innermost region. Each share is of that region's sampled time, "
        "and comes with its 95% interval. Under a line of a system library or header stand your "
        "own lines that called it.",
    .example = "scope-profiler native-lines .\n"
               "scope-profiler native-lines results --my-code --top 5 --include solve\n"
               "scope-profiler native-lines run_rank00000.spj --by function --json",
    .options = options,
    .shared_options = SP_OPTIONS_FILTERS | SP_OPTIONS_THREADS | SP_OPTIONS_SYMBOLS,
    .run = run,
};
