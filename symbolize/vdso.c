#include "symbolize/vdso.h"

#include "format/cursor.h"
#include "symbolize/jumps.h"
#include "symbolize/sorted.h"

/* The next start of a function in the search table of .eh_frame_hdr, or else `limit`. */
static guint64 end_of_function(const SpElfFile *file, guint64 start, guint64 limit)
{
    static const guint8 usual_encodings[] = {1, 0x1b, 0x03, 0x3b};
    GElf_Shdr header;
    Elf_Scn *section = sp_elf_file_section(file, ".eh_frame_hdr", &header);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return start;
    struct sp_cursor table = sp_cursor_over(data->d_buf, data->d_size);
    const guint8 *head = sp_cursor_take(&table, 12);
    if (!head || memcmp(head, usual_encodings, sizeof usual_encodings) != 0)
        return start;
    for (gint32 entry[2]; sp_cursor_read(&table, entry, sizeof entry);) {
        if (header.sh_addr + (guint64)entry[0] > start)
            return header.sh_addr + (guint64)entry[0];
    }
    return limit;
}

GArray *sp_vdso_bodies_new(const SpElfFile *file, const GArray *functions)
{
    GArray *bodies = g_array_new(false, false, sizeof(SpSymbol));
    GElf_Shdr header;
    Elf_Scn *section = sp_elf_file_section(file, ".text", &header);
    const Elf_Data *text = section ? elf_getdata(section, NULL) : NULL;
    for (guint i = 0; text && text->d_buf && i < functions->len; i++) {
        SpSymbol body = g_array_index(functions, SpSymbol, i);
        guint64 offset = body.address - header.sh_addr;
        if (offset >= text->d_size)
            continue;
        body.address = sp_direct_jump_target(file, (const guint8 *)text->d_buf + offset,
                                             text->d_size - offset, body.address);
        const SpSymbol *below = sp_find_at_or_below(functions, sizeof *below, body.address);
        if (!body.address || (below && body.address < below->end))
            continue;
        body.end = end_of_function(file, body.address, header.sh_addr + text->d_size);
        g_array_append_val(bodies, body);
    }
    return bodies;
}
