#include "symbolize/libdw_backend.h"

#include "symbolize/sorted.h"
#include "symbolize/unit.h"

#include <dwarf.h>

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* Units are indexed by their own ranges, because clang writes no .debug_aranges. */
typedef struct {
    Dwarf_Die die;
    guint first_range, range_count;
} IndexedUnit;

struct SpDwarf {
    const SpBinary *binary;
    Dwarf *main, *shared;
    SpLineSections sections;
    GArray *units;  /* IndexedUnit */
    GArray *ranges; /* SpAddressRange */
};

/* libdw has by now decompressed, in place, every section that it can. */
static struct sp_cursor section_bytes(const SpElfFile *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = sp_elf_file_section(file, name, &header);
    const Elf_Data *data =
        section && !(header.sh_flags & SHF_COMPRESSED) ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? sp_cursor_over(data->d_buf, data->d_size) : sp_cursor_over("", 0);
}

static bool is_still_zstd(const SpElfFile *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header) && header.ch_type == COMPRESSED_WITH_ZSTD)
            return true;
    }
    return false;
}

static void index_units(SpDwarf *dwarf)
{
    IndexedUnit unit;
    guint8 type;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(dwarf->main, cu, &cu, NULL, &type, &unit.die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        unit.first_range = dwarf->ranges->len;
        SpAddressRange range;
        Dwarf_Addr base;
        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&unit.die, at, &base, &range.low, &range.high)) > 0;) {
            if (sp_binary_has_code_at(dwarf->binary, range.low))
                g_array_append_val(dwarf->ranges, range);
        }
        unit.range_count = dwarf->ranges->len - unit.first_range;
        g_array_append_val(dwarf->units, unit);
    }
}

SpDwarf *sp_dwarf_new(const SpBinary *binary, GError **error)
{
    SpDwarf *dwarf = g_new0(SpDwarf, 1);
    dwarf->binary = binary;
    dwarf->units = g_array_new(false, false, sizeof(IndexedUnit));
    dwarf->ranges = g_array_new(false, false, sizeof(SpAddressRange));
    dwarf->main = dwarf_begin_elf(binary->debug->elf, DWARF_C_READ, NULL);
    const char *cause = dwarf->main ? NULL : dwarf_errmsg(-1);
    if (is_still_zstd(binary->debug))
        cause = "it is compressed with zstd; link with -gz=zlib, or run objcopy "
                "--decompress-debug-sections on it";
    if (!cause) {
        if (binary->shared)
            dwarf->shared = dwarf_begin_elf(binary->shared->elf, DWARF_C_READ, NULL);
        if (dwarf->shared)
            dwarf_setalt(dwarf->main, dwarf->shared);
        dwarf->sections.lines = section_bytes(binary->debug, ".debug_line");
        dwarf->sections.line_strings = section_bytes(binary->debug, ".debug_line_str");
        dwarf->sections.strings = section_bytes(binary->debug, ".debug_str");
        index_units(dwarf);
        if (dwarf->units->len)
            return dwarf;
        cause = "it has no sound compilation unit";
    }
    g_set_error_literal(error, SP_ERROR, SP_ERROR_FAILED, cause);
    sp_dwarf_free(dwarf);
    return NULL;
}

void sp_dwarf_free(SpDwarf *dwarf)
{
    dwarf_end(dwarf->main);
    dwarf_end(dwarf->shared);
    g_array_unref(dwarf->units);
    g_array_unref(dwarf->ranges);
    g_free(dwarf);
}

static void collect_points(const SpDwarf *dwarf, const IndexedUnit *unit, const SpAnswers *answers,
                           GArray *points)
{
    const GArray *queries = answers->queries;
    g_array_set_size(points, 0);
    if (!unit->range_count)
        return;
    SpAddressRange *ranges = &g_array_index(dwarf->ranges, SpAddressRange, unit->first_range);
    qsort(ranges, unit->range_count, sizeof *ranges, sp_compare_addresses);
    guint next = 0;
    for (guint r = 0; r < unit->range_count; r++) {
        guint first = sp_count_below(queries, sizeof(SpQuery), ranges[r].low);
        for (next = MAX(next, first); next < queries->len; next++) {
            const SpQuery *query = sp_answers_query(answers, next);
            SpPoint point = {query->address, SP_NONE, next};
            if (query->address >= ranges[r].high)
                break;
            if (!query->frame_count)
                g_array_append_val(points, point);
        }
    }
}

/* Finds the DIE that holds the functions of a unit: with -gsplit-dwarf it is in a .dwo file. Sets
 * `lost` to the name of a file that is needed and was not found. */
static bool find_root(const SpDwarf *dwarf, Dwarf_Die *unit, Dwarf_Die *root, const char **lost)
{
    guint8 type;
    if (dwarf->binary->shared_lost) {
        *lost = dwarf->binary->shared_lost;
        return false;
    }
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, root, NULL, NULL, NULL) != 0)
        return false;
    if (type != DW_UT_skeleton)
        *root = *unit;
    if (root->addr)
        return true;
    Dwarf_Attribute name;
    if (!*lost &&
        (dwarf_attr(unit, DW_AT_dwo_name, &name) || dwarf_attr(unit, DW_AT_GNU_dwo_name, &name)))
        *lost = dwarf_formstring(&name);
    return false;
}

static SpLineTable *line_table_new(const SpDwarf *dwarf, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        offset = G_MAXUINT64;
    /* Left to itself, libdw would take strings from a dwz file of another build. */
    bool has_folder = dwarf_attr(unit, DW_AT_comp_dir, &attribute) &&
                      !(dwarf->binary->shared_lost && attribute.form == DW_FORM_GNU_strp_alt);
    return sp_line_table_new(dwarf->binary, &dwarf->sections, offset,
                             has_folder ? dwarf_formstring(&attribute) : NULL);
}

void sp_dwarf_answer(SpDwarf *dwarf, SpSymbols *symbols, SpAnswers *answers)
{
    g_autoptr(SpDieNames) names = sp_die_names_new(symbols);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(SpPoint));
    const char *lost = NULL;
    for (guint i = 0; i < dwarf->units->len; i++) {
        IndexedUnit *unit = &g_array_index(dwarf->units, IndexedUnit, i);
        collect_points(dwarf, unit, answers, points);
        if (!points->len)
            continue;
        Dwarf_Die root;
        bool has_root = find_root(dwarf, &unit->die, &root, &lost);
        g_autoptr(SpLineTable) lines = line_table_new(dwarf, &unit->die);
        SpScopes *scopes = sp_scopes_new(dwarf->binary, has_root ? &root : NULL, points);
        sp_unit_answer(&(SpUnit){lines, scopes, points}, names, answers);
        sp_scopes_free(scopes);
    }
    if (lost)
        sp_answers_warn(answers,
                        "%s, which holds part of its debug information, is missing or of another "
                        "build; lines are right, but inlined functions are not named; %s",
                        lost,
                        dwarf->binary->shared_lost
                            ? "name its folder in --debug-dir"
                            : "restore the .dwo files, or read a .dwp with --symbolizer llvm");
}
