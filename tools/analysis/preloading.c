#include "tools/analysis/preloading.h"

#include "shim/common/text.h"
#include "tools/reader/pack/source.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum { DEEPEST_INTERPRETER = 4, LONGEST_FIRST_LINE = 256 };

static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is set-uid, so the loader ignores LD_PRELOAD";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "is set-gid, so the loader ignores LD_PRELOAD";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD";
    return NULL;
}

static const char *elf_obstacle(int32_t descriptor)
{
    Elf64_Ehdr header;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program, and libdetshim.so is 64-bit";
    if (header.e_machine != OWN_MACHINE)
        return "is built for another architecture";
    for (uint64_t index = 0; index < header.e_phnum; index++) {
        Elf64_Phdr segment;
        char loader[LONGEST_FIRST_LINE] = "";
        if (pread(descriptor, &segment, sizeof segment,
                  (off_t)(header.e_phoff + index * sizeof segment)) != sizeof segment)
            return NULL;
        if (segment.p_type != PT_INTERP)
            continue;
        const bool musl =
            pread(descriptor, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0 &&
            strstr(loader, "ld-musl");
        return musl ? "uses musl, and libdetshim.so needs glibc" : NULL;
    }
    return "is statically linked, so no loader reads LD_PRELOAD";
}

static const char *obstacle_at_depth(const char *path, uint32_t depth)
{
    const int32_t descriptor = source_open_regular(path);
    if (descriptor < 0)
        return privilege_obstacle(path);
    char line[LONGEST_FIRST_LINE] = "";
    const bool script = read(descriptor, line, sizeof line - 1) > 2 && strncmp(line, "#!", 2) == 0;
    /* The loader has no interpreter either, but it does read LD_PRELOAD. */
    const bool loader = string_after(path_last_part(path), "ld-linux") ||
                        strcmp(path_last_part(path), "ld.so") == 0;
    const char *const obstacle = loader ? NULL : elf_obstacle(descriptor);
    close(descriptor);
    if (!script)
        return obstacle ? obstacle : privilege_obstacle(path);
    char *const interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return depth < DEEPEST_INTERPRETER ? obstacle_at_depth(interpreter, depth + 1) : NULL;
}

const char *preloading_obstacle(const char *path)
{
    return obstacle_at_depth(path, 0);
}
