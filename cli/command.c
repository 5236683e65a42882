#include "cli/command.h"

#include <string.h>

const SpCommand *sp_command_find(const char *name, GError **error)
{
    static const char *const python_only[] = {"benchmark", "catalogue", "line-profile",
                                              "site",      "tui",       NULL};
    for (const SpCommand *const *command = sp_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    if (g_strv_contains(python_only, name))
        sp_usage_error(error, "'%s' of the Python package is not offered here", name);
    else
        sp_usage_error(error, "unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
    return NULL;
}

bool sp_usage_error(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(SP_ERROR, SP_ERROR_USAGE, format, arguments));
    va_end(arguments);
    return false;
}

int sp_choice(const char *what, const char *value, const char *const *choices, GError **error)
{
    for (int i = 0; choices[i]; i++) {
        if (!value || strcmp(choices[i], value) == 0)
            return i;
    }
    g_autofree char *listed = g_strjoinv(", ", (char **)choices);
    sp_usage_error(error, "%s is one of %s, not '%s'", what, listed, value);
    return -1;
}
