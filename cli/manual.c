/* Writes the man pages or the bash completion from the command table. The build runs it. */
#include "cli/help.h"
#include "cli/options.h"

#include <string.h>

/* One line of text, which roff must not take for a request. */
static void add_roff_line(GString *page, const char *text)
{
    g_string_append(page, "\\&");
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        const char *escape = character == '-'    ? "\\-"
                             : character == '\\' ? "\\e"
                             : character == '\'' ? "\\(aq"
                             : character == '`'  ? "\\(ga"
                             : character == '|'  ? "|\\:"
                                                 : NULL;
        if (escape)
            g_string_append(page, escape);
        else
            g_string_append_printf(page, character < 0x80 ? "%c" : "\\[u%04X]", character);
    }
    g_string_append_c(page, '\n');
}

static void add_roff_item(GString *page, const char *term, const char *text)
{
    g_string_append(page, ".TP\n.B\n");
    add_roff_line(page, term);
    add_roff_line(page, text);
}

static GString *page_new(const char *name, const char *summary, const char *synopsis)
{
    g_autofree char *title = g_ascii_strup(name, -1);
    g_autofree char *heading = g_strdup_printf("%s - %s", name, summary);
    GString *page = g_string_new(NULL);
    g_string_printf(page, ".TH %s 1 \"\" \"scope-profiler " SP_VERSION "\"\n.nh\n.ad l\n.SH NAME\n",
                    title);
    add_roff_line(page, heading);
    g_string_append(page, ".SH SYNOPSIS\n");
    add_roff_line(page, synopsis);
    return page;
}

static bool save_page(const char *folder, const char *name, const GString *page, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.1", folder, name);
    return g_file_set_contents(path, page->str, (gssize)page->len, error);
}

static bool write_overview(const char *folder, GError **error)
{
    g_autoptr(GString) page = page_new("scope-profiler", SP_TOOL_SUMMARY,
                                       "scope-profiler COMMAND [OPTION...] [ARGUMENT...]");
    g_string_append(page, ".SH COMMANDS\nEach has a page of its own, such as\n"
                          ".BR scope\\-profiler\\-native\\-lines (1).\n");
    for (const SpCommand *const *command = sp_commands; *command; command++)
        add_roff_item(page, (*command)->name, (*command)->summary);
    g_string_append(page, ".SH OPTIONS\n");
    add_roff_item(page, "-h, --help", "List the commands.");
    add_roff_item(page, "--version", "Show the version.");
    g_string_append(page, ".SH ENVIRONMENT\n");
    add_roff_item(page, "NO_COLOR", "If it is not empty, output to a terminal has no colour.");
    add_roff_item(page, "COLUMNS", "The width that tables are fitted to on a terminal.");
    g_string_append(page, ".SH EXIT STATUS\n0 for success, 1 for failure, 2 for wrong usage.\n");
    return save_page(folder, "scope-profiler", page, error);
}

static bool write_command(const char *folder, const SpCommand *command, GError **error)
{
    g_autofree char *name = g_strconcat("scope-profiler-", command->name, NULL);
    g_autofree char *usage = g_strdup_printf("scope-profiler %s %s", command->name, command->usage);
    g_autoptr(GString) page = page_new(name, command->summary, usage);
    g_autoptr(GPtrArray) paragraphs = sp_help_paragraphs(command);
    for (guint i = 0; i < paragraphs->len; i++) {
        g_string_append(page, i ? ".PP\n" : ".SH DESCRIPTION\n");
        add_roff_line(page, paragraphs->pdata[i]);
    }

    g_string_append(page, ".SH OPTIONS\n");
    g_autoptr(GArray) options = sp_command_options(command);
    for (const GOptionEntry *option = (GOptionEntry *)options->data; option->long_name; option++) {
        g_autofree char *synopsis = sp_help_option_synopsis(command, option);
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            add_roff_item(page, synopsis, option->description);
    }

    g_string_append(page, ".SH EXAMPLES\n.nf\n");
    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);
    for (char **example = examples; *example; example++)
        add_roff_line(page, *example);
    g_string_append(page, ".fi\n.SH SEE ALSO\n.BR scope\\-profiler (1)\n");
    return save_page(folder, name, page, error);
}

static bool write_pages(const char *folder, GError **error)
{
    g_mkdir_with_parents(folder, 0777);
    bool written = write_overview(folder, error);
    for (const SpCommand *const *command = sp_commands; written && *command; command++)
        written = write_command(folder, *command, error);
    return written;
}

static void add_verbs(GString *script)
{
    for (const SpCommand *const *command = sp_commands; *command; command++)
        g_string_append_printf(script, " %s", (*command)->name);
}

static void add_choices(GString *script, const GOptionEntry *option)
{
    if (!option->arg_description || !strchr(option->arg_description, '|'))
        return;
    g_autofree char *choices = g_strdelimit(g_strdup(option->arg_description), "|", ' ');
    g_string_append_printf(script, "        [[ $previous == --%s ]] && words='%s'\n",
                           option->long_name, choices);
}

static void add_case(GString *script, const SpCommand *command)
{
    g_autoptr(GArray) options = sp_command_options(command);
    g_string_append_printf(script, "    %s)\n        options='", command->name);
    for (const GOptionEntry *option = (GOptionEntry *)options->data; option->long_name; option++) {
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            g_string_append_printf(script, " --%s", option->long_name);
    }
    g_string_append(script, "'\n");
    for (const GOptionEntry *option = (GOptionEntry *)options->data; option->long_name; option++)
        add_choices(script, option);
    if (command->kinds) {
        g_autofree char *kinds = g_strjoinv(" ", (char **)command->kinds);
        g_string_append_printf(script, "        ((COMP_CWORD == 2)) && words='%s'\n", kinds);
    }
    g_string_append(script, "        ;;\n");
}

static bool write_completion(const char *path, GError **error)
{
    g_autoptr(GString) script = g_string_new(
        "# shellcheck shell=bash\n"
        "# Completion for scope-profiler. Where no word fits, bash completes file names.\n"
        "_scope_profiler() {\n"
        "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
        "    local options='--help --version' words=''\n"
        "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "    [[ $current == = ]] && current=''\n"
        "    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in\n");
    for (const SpCommand *const *command = sp_commands; *command; command++)
        add_case(script, *command);
    g_string_append(script, "    esac\n"
                            "    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
                            "        words='");
    add_verbs(script);
    g_string_append(script, "'\n    fi\n"
                            "    [[ $current == -* ]] && words=$options\n"
                            "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                            "}\n"
                            "complete -o default -F _scope_profiler scope-profiler\n");
    return g_file_set_contents(path, script->str, (gssize)script->len, error);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: manual MAN_FOLDER COMPLETION_FILE\n", stderr);
        return SP_EXIT_USAGE;
    }
    g_autoptr(GError) error = NULL;
    if (write_pages(argv[1], &error) && write_completion(argv[2], &error))
        return SP_EXIT_OK;
    fprintf(stderr, "manual: %s\n", error->message);
    return SP_EXIT_FAILURE;
}
