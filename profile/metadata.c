#include "profile/metadata.h"

static void set_metadata(gpointer key, gpointer value, gpointer metadata)
{
    g_hash_table_replace(metadata, g_strdup(key), g_strdup(value));
}

GHashTable *sp_run_metadata_new(const SpProfile *profile)
{
    GHashTable *metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!profile->processes->len)
        return metadata;
    const SpProcess *process = sp_profile_process(profile, 0);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(process->start_unix_ns / SP_SECOND);
    g_autofree char *timestamp = g_date_time_format(start, "%Y-%m-%dT%H:%M:%S+00:00");
    const char *known[][2] = {{"label", process->label},
                              {"hostname", process->host},
                              {"command", process->command},
                              {"timestamp", process->start_unix_ns ? timestamp : ""}};
    for (gsize i = 0; i < G_N_ELEMENTS(known); i++)
        if (*known[i][1])
            set_metadata((gpointer)known[i][0], (gpointer)known[i][1], metadata);
    g_hash_table_foreach(process->metadata, set_metadata, metadata);
    return metadata;
}
