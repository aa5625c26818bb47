#include "shim/stack/unwind_index.h"

#include "shim/base/sorted.h"
#include "shim/common/system.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* The start of a record in .eh_frame. Compilers write a function's address as 32 bits from there.
 */
struct record {
    uint32_t length; /* of what follows; 0 ends the section */
    uint32_t parent; /* 0 in the records that hold what functions have in common */
    int32_t function;
};

struct pair {
    int32_t function;
    int32_t record;
};

/* Its size is 0 if there is none. */
static Elf64_Shdr find_section(const char *path)
{
    static const char wanted[] = ".eh_frame";
    const int64_t file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header = {0};
    Elf64_Shdr names = {0};
    Elf64_Shdr found = {0};
    SYSTEM_CALL(SYS_pread64, file, &header, sizeof header, 0);
    SYSTEM_CALL(SYS_pread64, file, &names, sizeof names,
                header.e_shoff + header.e_shstrndx * sizeof names);
    for (uint32_t i = 0; i < header.e_shnum && !found.sh_size; i++) {
        Elf64_Shdr section = {0};
        char name[sizeof wanted] = "";
        SYSTEM_CALL(SYS_pread64, file, &section, sizeof section,
                    header.e_shoff + i * sizeof section);
        SYSTEM_CALL(SYS_pread64, file, name, sizeof name, names.sh_offset + section.sh_name);
        if (memcmp(name, wanted, sizeof name) == 0)
            found = section;
    }
    SYSTEM_CALL(SYS_close, file);
    return found;
}

/* Returns how many functions there are. With `index`, also lists them there. */
static uint32_t list_functions(const Elf64_Shdr *section, struct unwind_index *index)
{
    uint32_t count = 0;
    for (uint64_t at = 0; at + sizeof(struct record) <= section->sh_size;) {
        const struct record *const record = (const struct record *)(section->sh_addr + at);
        const int32_t place = (int32_t)((uintptr_t)record - (uintptr_t)index);
        if (record->length && record->parent && index)
            ((struct pair *)index->table)[count] = (struct pair){
                place + (int32_t)offsetof(struct record, function) + record->function, place};
        count += record->length && record->parent;
        at += sizeof record->length + record->length;
    }
    return count;
}

static bool starts_earlier(const void *one, const void *other)
{
    return ((const struct pair *)one)->function < ((const struct pair *)other)->function;
}

const struct unwind_index *unwind_index_build(const char *path, uintptr_t start, uintptr_t end)
{
    const Elf64_Shdr section = find_section(path);
    if (section.sh_addr < start || section.sh_addr > end || section.sh_size > end - section.sh_addr)
        return NULL;
    const uint32_t count = list_functions(&section, NULL);
    const size_t size =
        round_up(sizeof(struct unwind_index) + count * sizeof(struct pair), memory_page_size);
    struct unwind_index *const index = (struct unwind_index *)(start - size);
    if (SYSTEM_CALL(SYS_mmap, index, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != (int64_t)index)
        return NULL;
    *index = (struct unwind_index){1, ENCODED_UNSIGNED_32, ENCODED_UNSIGNED_32,
                                   ENCODED_SIGNED_32_FROM_INDEX, .count = count};
    list_functions(&section, index);
    sort_records(index->table, count, sizeof(struct pair), starts_earlier);
    return index;
}
