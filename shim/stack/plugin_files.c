#include "shim/stack/plugin_files.h"

#include "include/detshim_trace.h"
#include "shim/base/mappings.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/trace/definitions.h"
#include "shim/trace/saved_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum { MOST_HELD_FILES = 1024 };

/* A file is held by a mapping of its first page, which can be extended to the rest even after the
 * file is deleted. A descriptor would be in the program's way. */
struct held_file {
    struct held_file *next;
    const char *path;
    uint64_t id;
    uint64_t inode;
    size_t size;
    void *page; /* NULL once it is saved */
    uint32_t page_checksum;
};

struct path_search {
    uintptr_t address;
    const char *path;
};

static struct held_file *held_files;
static size_t held_count;

static uint64_t id_of(const struct stat *status)
{
    const uint64_t facts[] = {status->st_dev, (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    return status->st_ino << 32 | trace_checksum(facts, sizeof facts) | 1;
}

static bool is_constant(const Elf64_Phdr *segment, uintptr_t bias)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
           system_is_readable(bias + segment->p_vaddr, segment->p_filesz);
}

/* The loader has added the bias to the addresses in it. */
static void write_dynamic(int64_t file, const Elf64_Phdr *segment, uintptr_t bias)
{
    const Elf64_Dyn *const entries = (const Elf64_Dyn *)(bias + segment->p_vaddr);
    for (size_t index = 0; index < segment->p_filesz / sizeof *entries; index++) {
        Elf64_Dyn entry = entries[index];
        if (entry.d_un.d_ptr >= bias && entry.d_tag != DT_FLAGS_1)
            entry.d_un.d_ptr -= bias;
        saved_file_write(file, segment->p_offset + index * sizeof entry, &entry, sizeof entry);
    }
}

/* Memory has the exported symbols and the unwind entries, but no sections or lines. */
static uint64_t save_from_memory(const Elf64_Ehdr *header, uintptr_t bias)
{
    const Elf64_Phdr *const segments = elf_segments(header);
    const Elf64_Phdr *const dynamic = elf_find_segment(header, PT_DYNAMIC);
    uint64_t id = 0;
    uint64_t size = dynamic->p_offset + dynamic->p_filesz;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (!is_constant(segment, bias))
            continue;
        id = id * 0x100000001b3 +
             trace_checksum((const void *)(bias + segment->p_vaddr), segment->p_filesz);
        if (segment->p_offset + segment->p_filesz > size)
            size = segment->p_offset + segment->p_filesz;
    }
    const int64_t file = saved_file_open(id, TRACE_MODULE_SUFFIX, size);
    if (file < 0)
        return id;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++)
        if (is_constant(segment, bias))
            saved_file_write(file, segment->p_offset, (const void *)(bias + segment->p_vaddr),
                             segment->p_filesz);
    Elf64_Ehdr without_sections = *header;
    without_sections.e_shoff = without_sections.e_shnum = without_sections.e_shstrndx = 0;
    saved_file_write(file, 0, &without_sections, sizeof without_sections);
    write_dynamic(file, dynamic, bias);
    SYSTEM_CALL(SYS_close, file);
    return id;
}

static void save_held(struct held_file *held)
{
    const int64_t file = saved_file_open(held->id, TRACE_MODULE_SUFFIX, held->size);
    if (file >= 0) {
        void *const whole = memory_place(held->size);
        if (!system_failed(SYSTEM_CALL(SYS_mremap, held->page, memory_page_size, held->size,
                                       MREMAP_MAYMOVE | MREMAP_FIXED, whole))) {
            saved_file_write(file, 0, whole, held->size);
            SYSTEM_CALL(SYS_munmap, whole, held->size);
        }
        SYSTEM_CALL(SYS_close, file);
    }
    SYSTEM_CALL(SYS_munmap, held->page, memory_page_size);
    held->page = NULL;
}

/* On these, a deleted file that is still mapped stays in its folder under another name. */
static bool can_be_held(int64_t file)
{
    struct statfs disk = {0};
    SYSTEM_CALL(SYS_fstatfs, file, &disk);
    return held_count < MOST_HELD_FILES && disk.f_type != NFS_SUPER_MAGIC &&
           disk.f_type != FUSE_SUPER_MAGIC;
}

/* NULL unless the file starts as the module does: its path may have gone to another by now. */
static void *map_first_page(int64_t file, const Elf64_Ehdr *header)
{
    void *const page = memory_place(memory_page_size);
    if (system_failed(SYSTEM_CALL(SYS_mmap, page, memory_page_size, PROT_READ,
                                  MAP_PRIVATE | MAP_FIXED_NOREPLACE, file, 0)))
        return NULL;
    const size_t loaded = elf_find_segment(header, PT_LOAD)->p_filesz;
    if (system_is_readable((uintptr_t)page, 1) &&
        memcmp(page, header, loaded < memory_page_size ? loaded : memory_page_size) == 0)
        return page;
    SYSTEM_CALL(SYS_munmap, page, memory_page_size);
    return NULL;
}

static void hold(struct held_file file)
{
    const struct held_file *same = held_files;
    while (same && same->id != file.id)
        same = same->next;
    struct held_file *const held = same ? NULL : memory_keep(sizeof *held);
    if (!held) {
        SYSTEM_CALL(SYS_munmap, file.page, memory_page_size);
        return;
    }
    *held = file;
    held->next = held_files;
    held_files = held;
    held_count++;
}

static void take_mapped_path(const struct mapping *mapping, void *argument)
{
    struct path_search *const search = argument;
    if (search->address < mapping->start || search->address >= mapping->end)
        return;
    const struct span deleted = span_of(" (deleted)");
    size_t length = mapping->path.length;
    if (length > deleted.length &&
        memcmp(mapping->path.data + length - deleted.length, deleted.data, deleted.length) == 0)
        length -= deleted.length;
    const char *const path = memory_keep_string(mapping->path.data, length);
    search->path = path ? path : search->path;
}

uint64_t plugin_files_note(const char **path, const Elf64_Ehdr *header, uintptr_t bias)
{
    const char *const openable = *path;
    if (string_after(openable, "/usr/") || string_after(openable, "/lib"))
        return 0;
    struct path_search search = {(uintptr_t)header, openable};
    if (string_after(openable, "/proc/") || string_after(openable, "/dev/fd/") ||
        span_glob_matches(span_of("* (deleted)"), openable))
        mappings_visit(take_mapped_path, &search);
    *path = search.path;
    struct stat status = {0};
    const int64_t file =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, openable, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return save_from_memory(header, bias);
    SYSTEM_CALL(SYS_fstat, file, &status);
    void *const page = map_first_page(file, header);
    const bool holdable = can_be_held(file);
    SYSTEM_CALL(SYS_close, file);
    if (!page)
        return save_from_memory(header, bias);
    struct held_file held = {.path = *path,
                             .id = id_of(&status),
                             .inode = status.st_ino,
                             .size = (size_t)status.st_size,
                             .page = page,
                             .page_checksum = trace_checksum(page, memory_page_size)};
    if (status.st_nlink == 0)
        save_held(&held);
    else if (holdable)
        hold(held);
    else
        SYSTEM_CALL(SYS_munmap, page, memory_page_size);
    return held.id;
}

/* A file that was written over is of no use: the mapping shows its new contents. */
void plugin_files_save_deleted(void)
{
    lock_take(&definitions_lock);
    for (struct held_file *held = held_files; held; held = held->next) {
        struct stat status = {0};
        if (held->page &&
            (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, held->path, &status, 0) < 0 ||
             status.st_ino != held->inode) &&
            system_is_readable((uintptr_t)held->page, 1) &&
            trace_checksum(held->page, memory_page_size) == held->page_checksum)
            save_held(held);
    }
    lock_release(&definitions_lock);
}
