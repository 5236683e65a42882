#include "report/plot/labels.h"

#include "report/names.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_PLAIN_NAME = 40 };

typedef struct {
    guint size;
    GHashTable *counts; /* of the names that have a word */
} Family;

static void family_free(void *family)
{
    g_hash_table_unref(((Family *)family)->counts);
    g_free(family);
}

static bool is_signature(const char *name)
{
    const char *bracket = strchr(name, '(');
    return bracket && bracket > name && bracket[-1] != ' ' && strchr(bracket, ')');
}

/* NULL for a name that is short enough. */
static char *family_name(const char *name)
{
    if (g_utf8_strlen(name, -1) <= LONGEST_PLAIN_NAME)
        return NULL;
    if (!is_signature(name))
        return g_strndup(name, strcspn(name, " "));
    const char *arguments = strstr(name, " [with ");
    g_autofree char *signature = arguments ? g_strndup(name, arguments - name) : g_strdup(name);
    return sp_short_function(signature);
}

static char **words_of(const char *name)
{
    return g_strsplit_set(name, is_signature(name) ? " ,<>()[];" : " ", -1);
}

static guint count_of(const Family *family, const char *word)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(family->counts, word));
}

static void join(GHashTable *families, const char *key, const char *name)
{
    Family *family = g_hash_table_lookup(families, key);
    if (!family) {
        family = g_new(Family, 1);
        *family = (Family){0, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_insert(families, g_strdup(key), family);
    }
    family->size++;
    g_auto(GStrv) words = words_of(name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = words; *word; word++) {
        if (g_hash_table_add(seen, *word))
            g_hash_table_insert(family->counts, g_strdup(*word),
                                GUINT_TO_POINTER(count_of(family, *word) + 1));
    }
}

static char *label_in(const Family *family, const char *key, const char *name)
{
    if (family->size == 1)
        return g_strdup(is_signature(name) ? key : name);
    GString *label = g_string_new(key);
    g_auto(GStrv) words = words_of(name);
    bool skipping = false;
    for (char **word = words; *word; word++) {
        if (!**word || strcmp(*word, key) == 0)
            continue;
        bool common = count_of(family, *word) == family->size;
        if (!common || !skipping)
            g_string_append_printf(label, " %s", common ? "…" : *word);
        skipping = common;
    }
    return g_string_free(label, false);
}

GPtrArray *sp_labels_new(const GPtrArray *names)
{
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, family_free);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_ptr_array_add(keys, family_name(names->pdata[i]));
        if (keys->pdata[i])
            join(families, keys->pdata[i], names->pdata[i]);
    }
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        const char *key = keys->pdata[i];
        g_ptr_array_add(labels,
                        key ? label_in(g_hash_table_lookup(families, key), key, names->pdata[i])
                            : g_strdup(names->pdata[i]));
    }
    return labels;
}
