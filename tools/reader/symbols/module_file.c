#include "tools/reader/symbols/module_file.h"

#include "tools/reader/pack/source.h"
#include "tools/reader/symbols/demangle.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* Looks by build id and by debug link, and checks that what it finds belongs to the binary. */
static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};

static const char *build_id_of(struct catalog *catalog, Dwfl_Module *file)
{
    const unsigned char *bytes = (const unsigned char *)"";
    GElf_Addr address;
    const int32_t size = dwfl_module_build_id(file, &bytes, &address);
    return build_id_text(catalog, (struct span){(const char *)bytes, size > 0 ? (size_t)size : 0});
}

/* Takes over the descriptor, which may be -errno. Returns NULL, or why the file will not do.
 * Without a build id, only its age can tell: it must be no later than `latest`. */
static const char *try_file(const struct module *module, int32_t descriptor, uint64_t latest,
                            struct module_file *file)
{
    const char *const path = module->key.path;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return descriptor == -ENOENT ? "is gone" : "cannot be read";
    const uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    file->status = status;
    file->session = dwfl_begin(&callbacks);
    file->module = dwfl_report_elf(file->session, path, path, descriptor, 0, true);
    dwfl_report_end(file->session, NULL, NULL);
    const char *problem = NULL;
    if (!file->module) {
        close(descriptor);
        problem = "has changed since the run (it is not an ELF file)";
    } else if (build_id_of(module->catalog, file->module) != module->key.build_id) {
        problem = "has changed since the run (its build id differs)";
    } else if (!*module->key.build_id && modified > latest) {
        problem = "has no build id and was modified after the run began";
    }
    if (problem) {
        dwfl_end(file->session);
        *file = (struct module_file){0};
    }
    return problem;
}

bool module_files_are_same(const struct module_file *one, const struct module_file *other)
{
    return one->module && other->module && one->status.st_dev == other->status.st_dev &&
           one->status.st_ino == other->status.st_ino &&
           one->status.st_ctim.tv_sec == other->status.st_ctim.tv_sec &&
           one->status.st_ctim.tv_nsec == other->status.st_ctim.tv_nsec;
}

/* Every process under one kernel has the same vDSO. Its section headers come last. */
static int32_t open_own_vdso(void)
{
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    const int32_t descriptor = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (descriptor < 0)
        return -ENOENT;
    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    if (write(descriptor, header, size) == (ssize_t)size)
        return descriptor;
    close(descriptor);
    return -EIO;
}

static const char *try_saved_copy(const struct module *module, struct module_file *file)
{
    return try_file(module, source_open_regular(module->saved_path), UINT64_MAX, file);
}

struct module_file module_file_open(const struct module *module)
{
    /* Some distributions set this for everyone, and libdw would then wait on the network. */
    unsetenv("DEBUGINFOD_URLS");
    struct module_file file = {0};
    /* A module with no slash in its path was never a file. */
    if (!strchr(module->key.path, '/')) {
        if (*module->key.build_id)
            try_file(module, open_own_vdso(), 0, &file);
        return file;
    }
    /* A copy may have been made from memory, and so know less. But it cannot be the wrong file. */
    if (module->saved_path && !*module->key.build_id && !try_saved_copy(module, &file))
        return file;
    const char *const problem =
        try_file(module, source_open_regular(module->key.path), module->first_seen, &file);
    if (problem && module->saved_path)
        try_saved_copy(module, &file);
    if (!file.module)
        warnings_add(&module->catalog->warnings,
                     "%s %s, so its frames are shown as module+offset. `detshim run` and "
                     "`detshim pack` keep the names with a run",
                     module->key.path, problem);
    return file;
}
