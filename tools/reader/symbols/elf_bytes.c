#include "tools/reader/symbols/elf_bytes.h"

const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *const name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

struct span section_bytes(Elf *elf, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || strcmp(section_name(elf, &header), name) != 0 ||
            (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
            continue;
        const Elf_Data *const data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            return (struct span){data->d_buf, data->d_size};
    }
    return span_of("");
}

struct span segment_bytes(Elf *elf, uint64_t address)
{
    struct span file = {0};
    file.data = elf_rawfile(elf, &file.length);
    GElf_Phdr segment;
    for (int32_t index = 0; file.data && gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
            continue;
        struct span bytes = bytes_from(file, segment.p_offset);
        if (bytes.length > segment.p_filesz)
            bytes.length = segment.p_filesz;
        return bytes_from(bytes, address - segment.p_vaddr);
    }
    return span_of("");
}
