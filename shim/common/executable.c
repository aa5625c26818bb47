#include "shim/common/executable.h"

#include "shim/common/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

static bool read_at(int64_t descriptor, void *buffer, size_t size, uint64_t offset)
{
    return SYSTEM_CALL(SYS_pread64, descriptor, buffer, size, offset) == (int64_t)size;
}

bool executable_read_segment(int64_t descriptor, const Elf64_Ehdr *header, uint32_t index,
                             Elf64_Phdr *segment)
{
    *segment = (Elf64_Phdr){0};
    return read_at(descriptor, segment, sizeof *segment, header->e_phoff + index * sizeof *segment);
}

/* `segment` gets the type PT_NULL if there is none. False if the file is cut short. */
static bool find_segment(int64_t descriptor, const Elf64_Ehdr *header, uint32_t type,
                         Elf64_Phdr *segment)
{
    for (uint32_t i = 0; i < header->e_phnum; i++) {
        if (!executable_read_segment(descriptor, header, i, segment))
            return false;
        if (segment->p_type == type)
            return true;
    }
    *segment = (Elf64_Phdr){.p_type = PT_NULL};
    return true;
}

bool executable_read_loader(int64_t descriptor, const Elf64_Ehdr *header,
                            char path[LOADER_PATH_SIZE])
{
    Elf64_Phdr segment;
    if (!find_segment(descriptor, header, PT_INTERP, &segment) ||
        segment.p_filesz >= LOADER_PATH_SIZE)
        return false;
    path[segment.p_filesz] = '\0';
    return read_at(descriptor, path, segment.p_filesz, segment.p_offset);
}

/* A loader names no loader either, but unlike a static program it is a library, with a soname. */
static bool has_soname(int64_t descriptor, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    Elf64_Dyn entry = {0};
    if (!find_segment(descriptor, header, PT_DYNAMIC, &segment))
        return false;
    for (uint64_t at = 0; at < segment.p_filesz && entry.d_tag != DT_SONAME; at += sizeof entry)
        if (!read_at(descriptor, &entry, sizeof entry, segment.p_offset + at))
            return false;
    return entry.d_tag == DT_SONAME;
}

static enum executable_kind kind_of_elf(int64_t descriptor)
{
    Elf64_Ehdr header = {0};
    char loader[LOADER_PATH_SIZE] = "";
    if (!read_at(descriptor, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return EXECUTABLE_UNKNOWN;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return EXECUTABLE_32_BIT;
    if (header.e_machine != OWN_MACHINE)
        return EXECUTABLE_FOREIGN;
    if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || !header.e_phnum ||
        header.e_phentsize != sizeof(Elf64_Phdr) ||
        !executable_read_loader(descriptor, &header, loader))
        return EXECUTABLE_UNKNOWN;
    if (!*loader)
        return has_soname(descriptor, &header) ? EXECUTABLE_GLIBC : EXECUTABLE_STATIC;
    if (!string_after(path_last_part(loader), "ld-musl"))
        return EXECUTABLE_GLIBC;
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, loader, X_OK) == 0 ? EXECUTABLE_MUSL
                                                                   : EXECUTABLE_UNKNOWN;
}

static enum executable_kind with_privileges(enum executable_kind kind, const char *path,
                                            const struct stat *status)
{
    if (status->st_mode & S_ISUID && status->st_uid != SYSTEM_CALL(SYS_getuid))
        return EXECUTABLE_SET_UID;
    if (status->st_mode & S_ISGID && status->st_gid != SYSTEM_CALL(SYS_getgid))
        return EXECUTABLE_SET_GID;
    if (SYSTEM_CALL(SYS_getuid) != 0 && SYSTEM_CALL(SYS_getxattr, path, "security.capability") > 0)
        return EXECUTABLE_WITH_CAPABILITIES;
    return kind;
}

/* As for the kernel, all that follows the interpreter's name is one argument. */
static void take_interpreter(struct executable *executable, char *line)
{
    const char *const newline = strchr(line, '\n');
    struct span rest =
        span_trim((struct span){line, newline ? (size_t)(newline - line) : strlen(line)});
    struct span name = {rest.data, 0};
    span_next_item(&rest, " \t", &name);
    rest = span_trim(rest);
    const size_t added = rest.length ? 2 : 1;
    memmove(executable->words + added, executable->words,
            executable->word_count * sizeof *executable->words);
    executable->word_count += added;
    executable->file = executable->words[0] = name.data;
    line[name.data + name.length - line] = '\0';
    if (rest.length) {
        executable->words[1] = rest.data;
        line[rest.data + rest.length - line] = '\0';
    }
}

void executable_inspect(const char *path, struct executable *executable)
{
    *executable = (struct executable){.file = path};
    for (size_t depth = 0; depth <= MOST_NESTED_SCRIPTS; depth++) {
        const char *const file = executable->file;
        char *const line = executable->lines[depth];
        struct stat status = {0};
        if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, file, &status, 0) < 0 ||
            !S_ISREG(status.st_mode) || SYSTEM_CALL(SYS_faccessat, AT_FDCWD, file, X_OK) < 0)
            return;
        const int64_t descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, file, O_RDONLY | O_CLOEXEC);
        SYSTEM_CALL(SYS_pread64, descriptor, line, SCRIPT_LINE_SIZE - 1, 0);
        const bool script = string_after(line, "#!") && depth < MOST_NESTED_SCRIPTS;
        if (!script)
            executable->kind = with_privileges(kind_of_elf(descriptor), file, &status);
        SYSTEM_CALL(SYS_close, descriptor);
        if (!script)
            return;
        take_interpreter(executable, line + 2);
    }
}

bool executable_needs_launcher(const struct executable *executable)
{
    return OWN_MACHINE == EM_X86_64 &&
           (executable->kind == EXECUTABLE_STATIC || executable->kind == EXECUTABLE_MUSL);
}
