#include "symbolize/paths.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *sp_tidy_path_new(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    bool climbed = false;
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, "..") && kept->len &&
            !g_str_equal(kept->pdata[kept->len - 1], "..")) {
            g_ptr_array_remove_index(kept, kept->len - 1);
            climbed = true;
        } else if (**part && !g_str_equal(*part, ".")) {
            g_ptr_array_add(kept, *part);
        }
    }
    g_ptr_array_add(kept, NULL);
    g_autofree char *joined = g_strjoinv("/", (char **)kept->pdata);
    g_autofree char *tidy = g_strconcat(*path == '/' ? "/" : "", joined, NULL);
    /* The parent of a symbolic link is not the folder that holds the link. */
    char *real = climbed && *path == '/' && access(tidy, F_OK) != 0 ? realpath(path, NULL) : NULL;
    return real ? real : g_steal_pointer(&tidy);
}
