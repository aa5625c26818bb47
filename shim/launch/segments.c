#include "shim/launch/segments.h"

#include "shim/base/elf.h"
#include "shim/base/memory.h"
#include "shim/common/executable.h"
#include "shim/common/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static uintptr_t page_of(uintptr_t address)
{
    return address & -memory_page_size;
}

static void note_segment(struct elf_file *file, const Elf64_Phdr *segment)
{
    const uintptr_t end = round_up(segment->p_vaddr + segment->p_memsz, memory_page_size);
    if (segment->p_type == PT_DYNAMIC)
        file->dynamic = segment->p_vaddr;
    if (segment->p_type == PT_GNU_STACK)
        file->executable_stack = segment->p_flags & PF_X;
    if (segment->p_type != PT_LOAD)
        return;
    if (segment->p_flags & PF_X) {
        file->code = page_of(segment->p_vaddr);
        file->code_offset = page_of(segment->p_offset);
    }
    if (page_of(segment->p_vaddr) < file->start)
        file->start = page_of(segment->p_vaddr);
    if (end > file->end)
        file->end = end;
    if (segment->p_align > file->alignment && !(segment->p_align & (segment->p_align - 1)))
        file->alignment = segment->p_align;
    if (file->header.e_phoff - segment->p_offset < segment->p_filesz)
        file->program_headers = segment->p_vaddr + file->header.e_phoff - segment->p_offset;
}

bool segments_read(int64_t descriptor, struct elf_file *file)
{
    struct stat status = {0};
    *file = (struct elf_file){descriptor, .start = UINTPTR_MAX, .alignment = memory_page_size};
    struct text path = text_in(file->path, sizeof file->path);
    system_name_descriptor(descriptor, &path);
    SYSTEM_CALL(SYS_fstat, descriptor, &status);
    SYSTEM_CALL(SYS_pread64, descriptor, &file->header, sizeof file->header, 0);
    const uint64_t size = (uint64_t)status.st_size;
    if (!elf_header_is_valid(&file->header, size))
        return false;
    for (uint32_t i = 0; i < file->header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!executable_read_segment(descriptor, &file->header, i, &segment))
            return false;
        if (segment.p_type == PT_LOAD && segment.p_filesz &&
            (segment.p_filesz > segment.p_memsz || segment.p_filesz > size ||
             segment.p_offset > size - segment.p_filesz))
            return false;
        note_segment(file, &segment);
    }
    return file->start < file->end;
}

/* Pages of the file, and then zeroes from the end of its bytes on. */
static int64_t map_segment(const struct elf_file *file, const Elf64_Phdr *segment)
{
    const int32_t protection = elf_segment_protection(segment);
    const uintptr_t address = file->bias + segment->p_vaddr;
    const uintptr_t end_of_bytes = address + segment->p_filesz;
    const uintptr_t end = round_up(address + segment->p_memsz, memory_page_size);
    uintptr_t next = page_of(address);
    int64_t result = 0;
    if (segment->p_filesz) {
        result =
            SYSTEM_CALL(SYS_mmap, next, end_of_bytes - next, protection, MAP_PRIVATE | MAP_FIXED,
                        file->descriptor, segment->p_offset - (address - next));
        if (system_failed(result))
            return result;
        next = round_up(end_of_bytes, memory_page_size);
        if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
            memset((void *)end_of_bytes, 0, next - end_of_bytes);
    }
    if (next < end)
        result = SYSTEM_CALL(SYS_mmap, next, end - next, protection | PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return system_failed(result) ? result : 0;
}

int64_t segments_map(struct elf_file *file, uintptr_t place)
{
    const bool movable = file->header.e_type == ET_DYN;
    const size_t size = file->end - file->start + (movable ? file->alignment : 0);
    const uintptr_t wanted = movable ? place & -file->alignment : file->start;
    /* The range is only tried here, so that the gaps between segments stay unmapped. */
    const int64_t found = SYSTEM_CALL(SYS_mmap, wanted, size, PROT_NONE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (system_failed(found))
        return found;
    SYSTEM_CALL(SYS_munmap, found, size);
    if (!movable && (uintptr_t)found != wanted)
        return -EEXIST;
    file->bias = movable ? round_up((uintptr_t)found, file->alignment) - file->start : 0;
    int64_t result = 0;
    for (uint32_t i = 0; i < file->header.e_phnum && result == 0; i++) {
        Elf64_Phdr segment;
        if (!executable_read_segment(file->descriptor, &file->header, i, &segment))
            return -ENOEXEC;
        if (segment.p_type == PT_LOAD)
            result = map_segment(file, &segment);
    }
    return result;
}
