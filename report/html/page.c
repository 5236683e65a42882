#include "report/html/html.h"

#include <string.h>

/* The files of page/, which embed.py joins. */
extern const char sp_html_script[], sp_html_style[];

static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Without a '<', nothing in the data can end its element or open a comment. */
static int append_json(const char *text, size_t size, void *page)
{
    const char *end = text + size;
    for (const char *open; (open = memchr(text, '<', (size_t)(end - text))); text = open + 1) {
        g_string_append_len(page, text, open - text);
        g_string_append(page, "\\u003c");
    }
    g_string_append_len(page, text, end - text);
    return 0;
}

GString *sp_html_page(const json_t *data, const SpHtmlAdditions *additions)
{
    SpHtmlAdditions added = additions ? *additions : (SpHtmlAdditions){0};
    g_autofree char *script = g_strconcat("'use strict';\n", sp_html_script, added.script, NULL);
    g_autofree char *style = g_strconcat(sp_html_style, added.style, NULL);
    g_autofree char *script_digest = digest_of(script), *style_digest = digest_of(style);
    GString *page = g_string_new(NULL);
    g_string_printf(page,
                    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "script-src 'sha256-%s'; style-src 'sha256-%s'; connect-src '%s'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; "
                    "require-trusted-types-for 'script'\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<link rel=\"icon\" href=\"data:,\">\n<title>scope-profiler</title>\n"
                    "<style>%s</style>\n<script>%s</script>\n</head>\n<body>\n"
                    "<noscript>This report needs JavaScript.</noscript>\n"
                    "<div id=\"report\"></div>\n<script type=\"application/json\" id=\"data\">",
                    script_digest, style_digest, added.may_fetch ? "self" : "none", style, script);
    json_dump_callback(data ? data : json_null(), append_json, page,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    return g_string_append(page, "</script>\n</body>\n</html>\n");
}
