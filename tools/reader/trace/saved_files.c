#include "tools/reader/trace/saved_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL for a trace in a pack, whose names are in the pack too. */
static const char *path_beside(const struct image *image, uint64_t id, const char *suffix)
{
    const char *const trace = image->source.path;
    return image->source.pack ? NULL
                              : catalog_format(image->catalog, "%.*s" TRACE_FILE_STEM "%s",
                                               (int32_t)(path_last_part(trace) - trace), trace,
                                               image->header.run_id, id, suffix);
}

struct module *saved_files_module(const struct image *image, const char *path, const char *build_id,
                                  uint64_t file_id)
{
    struct module *const module = catalog_module(
        image->catalog, (struct module_key){path, build_id, image->header.run_id + file_id},
        image->header.start_time);
    const char *const copy =
        file_id && !module->saved_path ? path_beside(image, file_id, TRACE_MODULE_SUFFIX) : NULL;
    if (copy && access(copy, F_OK) == 0)
        module->saved_path = copy;
    return module;
}

struct module *saved_files_generated_module(const struct image *image)
{
    struct catalog *const catalog = image->catalog;
    struct module_key key = catalog->no_module->key;
    key.run_id = image->header.run_id + image->header.identity.key;
    const char *const map = path_beside(image, image->header.identity.key, TRACE_MAP_SUFFIX);
    if (map && access(map, F_OK) == 0)
        catalog_module(catalog, key, 0)->saved_path = map;
    struct module *const module = catalog_find_module(catalog, key);
    return module ? module : catalog->no_module;
}

static void rescue_map(int32_t folder, const struct trace_header *header)
{
    char *const path = string_format(TRACE_PERF_MAP_PATH, header->pid);
    char *const name =
        string_format(TRACE_FILE_STEM TRACE_MAP_SUFFIX, header->run_id, header->identity.key);
    const int32_t map = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (map >= 0 && fstat(map, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid() &&
        trace_began_before(header, (uint64_t)status.st_mtim.tv_sec,
                           (uint64_t)status.st_mtim.tv_nsec)) {
        const int32_t saved = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (saved >= 0) {
            sendfile(saved, map, NULL, (size_t)status.st_size);
            close(saved);
        }
    }
    if (map >= 0)
        close(map);
    free(name);
    free(path);
}

void saved_files_rescue_maps(const char *folder, uint64_t since)
{
    DIR *const listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const int32_t trace =
            fnmatch("*" TRACE_FILE_SUFFIX, entry->d_name, 0) == 0
                ? openat(dirfd(listing), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                : -1;
        if (trace < 0)
            continue;
        struct trace_header header;
        if (read(trace, &header, sizeof header) == sizeof header && header.start_time >= since &&
            header.ending == TRACE_ENDING_NONE)
            rescue_map(dirfd(listing), &header);
        close(trace);
    }
    if (listing)
        closedir(listing);
}
