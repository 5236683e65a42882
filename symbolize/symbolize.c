#include "symbolize/symbolize.h"

#include "profile/parallel.h"
#include "profile/profile_wire.h"
#include "profile/team.h"
#include "symbolize/advice.h"
#include "symbolize/llvm_backend.h"
#include "symbolize/resolver.h"

struct SpSymbolizer {
    SpSymbolizerKind kind;
    char **debug_dirs;
    SpProgressFunc progress;
    GHashTable *kept; /* from the identity of a module to its SpResolver; NULL if none are kept */
};

/* The work on one module. Its thread writes to nothing else. */
typedef struct {
    guint32 module;
    SpAnswers *answers;
    char *identity;
    SpResolver *resolver;
    gint64 modified_ns; /* of the binary */
    GError *not_found, *failure;
} Job;

typedef struct {
    const SpSymbolizer *symbolizer;
    const char *llvm;
    const GPtrArray *jobs;
} Run;

static void job_free(void *data)
{
    Job *job = data;
    sp_answers_free(job->answers);
    g_free(job->identity);
    g_clear_pointer(&job->resolver, sp_resolver_free);
    g_clear_error(&job->not_found);
    g_clear_error(&job->failure);
    g_free(job);
}

static Job *job_new(SpSymbolizer *symbolizer, const SpProfile *profile, guint32 index)
{
    const SpModule *module = sp_profile_module(profile, index);
    Job *job = g_new0(Job, 1);
    job->module = index;
    job->answers = sp_answers_new(module);
    job->identity = module->build_id
                        ? g_strdup(module->build_id)
                        : g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s",
                                          module->file_size, module->file_mtime_ns, module->path);
    void *key, *resolver;
    if (symbolizer->kept &&
        g_hash_table_lookup_extended(symbolizer->kept, job->identity, &key, &resolver)) {
        g_hash_table_steal(symbolizer->kept, key);
        g_free(key);
        job->resolver = resolver;
    }
    return job;
}

static const SpFrame unknown_frame = {.function = SP_UNKNOWN, .file = SP_UNKNOWN};

static GPtrArray *jobs_new(SpSymbolizer *symbolizer, SpProfile *profile)
{
    GPtrArray *jobs = g_ptr_array_new_with_free_func(job_free);
    g_autofree Job **by_module = g_new0(Job *, profile->modules->len);
    for (guint32 i = 0; i < profile->locations->len; i++) {
        const SpLocation *location = sp_profile_location(profile, i);
        if (location->frame_count)
            continue;
        if (location->module == SP_NONE) {
            sp_profile_set_frames(profile, i, &unknown_frame, 1);
            continue;
        }
        Job **job = &by_module[location->module];
        if (!*job) {
            *job = job_new(symbolizer, profile, location->module);
            g_ptr_array_add(jobs, *job);
        }
        SpQuery query = {.address = location->address, .location = i};
        g_array_append_val((*job)->answers->queries, query);
    }
    return jobs;
}

static void run_job(void *user, guint index)
{
    const Run *run = user;
    Job *job = run->jobs->pdata[index];
    bool keep = run->symbolizer->kept != NULL;
    if (!job->resolver) {
        SpBinary *binary =
            sp_binary_new(job->answers->module, (const char *const *)run->symbolizer->debug_dirs,
                          keep, &job->not_found);
        job->resolver = binary ? sp_resolver_new(binary, run->llvm) : NULL;
    }
    if (job->resolver) {
        const SpElfFile *code = sp_resolver_binary(job->resolver)->code;
        job->modified_ns = code ? sp_modified_ns(&code->status) : 0;
        sp_resolver_answer(job->resolver, job->answers, &job->failure);
    }
    if (!keep)
        g_clear_pointer(&job->resolver, sp_resolver_free);
}

static void store_frames(SpProfile *profile, const SpAnswers *answers)
{
    for (guint i = 0; i < answers->frames->len; i++) {
        SpFrame *frame = &g_array_index(answers->frames, SpFrame, i);
        if (!frame->function)
            frame->function = SP_UNKNOWN;
        if (!frame->file || !frame->line)
            *frame = (SpFrame){.function = frame->function, .file = SP_UNKNOWN};
    }
    for (guint i = 0; i < answers->queries->len; i++) {
        const SpQuery *query = sp_answers_query(answers, i);
        if (query->frame_count)
            sp_profile_set_frames(profile, query->location, sp_answers_frames(answers, query),
                                  query->frame_count);
        else
            sp_profile_set_frames(profile, query->location, &unknown_frame, 1);
    }
}

static void store_warnings(SpProfile *profile, const Job *job, double share_without_lines)
{
    const SpModule *module = job->answers->module;
    const GPtrArray *warnings = job->answers->warnings;
    if (job->not_found) {
        if (!sp_module_is_vdso(module) || sp_share_matters(share_without_lines))
            sp_profile_warn(profile, "%s", job->not_found->message);
        return;
    }
    for (guint i = 0; i < warnings->len; i++)
        sp_profile_warn(profile, "%s", (const char *)warnings->pdata[i]);
    if (!warnings->len)
        sp_advise_debug_information(profile, module, share_without_lines);
    if (!sp_module_has_identity(module))
        sp_advise_if_newer(profile, module, job->modified_ns);
}

bool sp_symbolizer_run(SpSymbolizer *symbolizer, SpProfile *profile, GError **error)
{
    g_autofree char *llvm = NULL;
    if (symbolizer->kind == SP_SYMBOLIZER_LLVM && !(llvm = sp_llvm_find_program(error)))
        return false;
    g_autoptr(GPtrArray) jobs = jobs_new(symbolizer, profile);
    if (!jobs->len)
        return true;
    Run run = {symbolizer, llvm, jobs};
    sp_parallel_for(jobs->len, run_job, &run, symbolizer->progress, "symbolizing");
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        if (job->failure) {
            g_propagate_error(error, g_steal_pointer(&job->failure));
            return false;
        }
        store_frames(profile, job->answers);
        if (job->resolver)
            g_hash_table_insert(symbolizer->kept, g_steal_pointer(&job->identity),
                                g_steal_pointer(&job->resolver));
    }
    g_autofree double *shares = sp_shares_without_lines_new(profile);
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        store_warnings(profile, job, shares[job->module]);
    }
    return true;
}

SpSymbolizer *sp_symbolizer_new(const SpSymbolizeOptions *options)
{
    SpSymbolizer *symbolizer = g_new(SpSymbolizer, 1);
    *symbolizer = (SpSymbolizer){
        .kind = options->kind,
        .debug_dirs = g_strdupv((char **)options->debug_dirs),
        .progress = options->progress,
        .kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                      (GDestroyNotify)sp_resolver_free),
    };
    return symbolizer;
}

void sp_symbolizer_free(SpSymbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    g_hash_table_unref(symbolizer->kept);
    g_strfreev(symbolizer->debug_dirs);
    g_free(symbolizer);
}

typedef struct {
    SpProfile *profile;
    GError *error;
} Result;

static void wire_result(void *user, SpWire *wire)
{
    Result *result = user;
    sp_wire_error(wire, &result->error);
    sp_wire_frames(wire, result->profile);
}

bool sp_symbolize(SpProfile *profile, const SpSymbolizeOptions *options, GError **error)
{
    SpSymbolizer once = {options->kind, (char **)options->debug_dirs, options->progress, NULL};
    Result result = {profile, NULL};
    if (sp_team_leads())
        sp_symbolizer_run(&once, profile, &result.error);
    sp_team_follow("symbolizing", wire_result, &result);
    bool done = !result.error;
    if (!done)
        g_propagate_error(error, result.error);
    return done;
}

char *sp_symbolize_find_binary(const SpModule *module, const SpSymbolizeOptions *options,
                               GError **error)
{
    g_autoptr(SpBinary) binary = sp_binary_new(module, options->debug_dirs, false, error);
    if (binary && binary->code && binary->code->path)
        return g_strdup(binary->code->path);
    if (binary)
        g_set_error(error, SP_ERROR, SP_ERROR_FAILED, "%s: %s", module->path,
                    sp_module_is_vdso(module)
                        ? "it is part of the kernel, and has no file"
                        : "the binary is missing or has changed, and only its debug file is left");
    return NULL;
}

char *sp_module_build_new(const SpModule *module)
{
    if (module->build_id || !module->file_size)
        return g_strdup(module->build_id);
    return g_strdup_printf("%" G_GUINT64_FORMAT "-%" G_GINT64_FORMAT, module->file_size,
                           module->file_mtime_ns);
}
