#include "report/csv.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool starts_formula(const char *text)
{
    const char *first = text + strspn(text, " \n");
    return *first && strchr("=+-@\t\r", *first);
}

void sp_csv_text(FILE *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    /* Some spreadsheets also split at semicolons, tabs or spaces. */
    bool quoted = strpbrk(valid, "\",; \t\r\n") != NULL;
    if (quoted)
        putc('"', out);
    if (starts_formula(valid))
        putc('\'', out);
    for (const char *at = valid; *at; at++) {
        if (*at == '"')
            putc('"', out);
        putc(*at, out);
    }
    if (quoted)
        putc('"', out);
}
