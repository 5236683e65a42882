/* Linkers order and size their stubs differently, so each is decoded: it jumps through a slot, and
 * the relocation of that slot names the function. */
#include "symbolize/plt.h"

#include "symbolize/sorted.h"

typedef struct {
    guint64 address;
    const char *name;
} Slot;

/* Returns the slot that a stub starting at `code` jumps through, or 0. */
typedef guint64 (*Decoder)(const guint8 *code, gsize size, guint64 address);

static guint32 word_at(const guint8 *code)
{
    guint32 word;
    memcpy(&word, code, sizeof word);
    return GUINT32_FROM_LE(word);
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static guint64 decode_x86_64(const guint8 *code, gsize size, guint64 address)
{
    gsize at = size > 4 && word_at(code) == 0xfa1e0ff3 ? 4 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (guint64)(gint32)word_at(code + at + 2);
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static guint64 decode_arm64(const guint8 *code, gsize size, guint64 address)
{
    gsize at = size > 4 && word_at(code) == 0xd503245f ? 4 : 0;
    if (at + 8 > size)
        return 0;
    guint32 adrp = word_at(code + at), ldr = word_at(code + at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    guint64 pages = (adrp >> 29 & 3) | (adrp >> 5 & 0x7ffff) << 2;
    pages = (pages ^ 0x100000) - 0x100000;
    return ((((address + at) >> 12) + pages) << 12) + (guint64)(ldr >> 10 & 0xfff) * 8;
}

/* A relocation without a symbol is that of an indirect function, and points at its resolver. */
static const char *target_of(Elf *elf, const GElf_Shdr *table, const GElf_Rela *relocation,
                             const GArray *functions)
{
    int index = (int)GELF_R_SYM(relocation->r_info);
    guint64 type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        guint64 resolver = (guint64)relocation->r_addend;
        const SpSymbol *function = sp_find_at_or_below(functions, sizeof *function, resolver);
        return function && function->address == resolver ? function->name : NULL;
    }
    Elf_Scn *symbols = index ? elf_getscn(elf, table->sh_link) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbols || !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static GArray *slots_new(Elf *elf, const GArray *functions)
{
    GArray *slots = g_array_new(false, false, sizeof(Slot));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            Slot slot = {relocation.r_offset, target_of(elf, &header, &relocation, functions)};
            if (slot.name && *slot.name)
                g_array_append_val(slots, slot);
        }
    }
    g_array_sort(slots, sp_compare_addresses);
    return slots;
}

static void add_stubs(GArray *stubs, const SpElfFile *file, const char *name, Decoder decode,
                      const GArray *slots)
{
    enum { ALIGNMENT = 8, SIZE = 16 };
    GElf_Shdr header;
    Elf_Scn *section = sp_elf_file_section(file, name, &header);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (gsize at = 0; data && data->d_buf && at < data->d_size; at += ALIGNMENT) {
        guint64 address = header.sh_addr + at;
        guint64 target = decode((const guint8 *)data->d_buf + at, data->d_size - at, address);
        const Slot *slot = sp_find_at_or_below(slots, sizeof *slot, target);
        if (slot && slot->address == target) {
            gsize size = MIN(MAX(header.sh_entsize, SIZE), data->d_size - at);
            SpSymbol stub = {address, address + size, slot->name, true, false};
            g_array_append_val(stubs, stub);
        }
    }
}

GArray *sp_plt_stubs_new(const SpElfFile *file, const GArray *functions)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GArray *stubs = g_array_new(false, false, sizeof(SpSymbol));
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return stubs;
    Decoder decode = header.e_machine == EM_X86_64 ? decode_x86_64 : decode_arm64;
    g_autoptr(GArray) slots = slots_new(file->elf, functions);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        add_stubs(stubs, file, sections[i], decode, slots);
    return stubs;
}
