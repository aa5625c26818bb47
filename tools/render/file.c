#include "tools/render/file.h"

#include "include/detshim_trace.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/reader/pack/pack.h"
#include "tools/reader/symbols/symbol_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OPEN_FILES = 4 };

/* The temporary files that exist, for removal if the command is cut short. */
static char *volatile partial_paths[MOST_OPEN_FILES];

static void remove_partial_files(void)
{
    for (size_t slot = 0; slot < MOST_OPEN_FILES; slot++)
        if (partial_paths[slot])
            unlink(partial_paths[slot]);
}

static void die_without_partial_files(int number)
{
    remove_partial_files();
    raise(number);
}

static void replace_partial_path(const char *old, char *new)
{
    size_t slot = 0;
    while (slot < MOST_OPEN_FILES - 1 && partial_paths[slot] != old)
        slot++;
    partial_paths[slot] = new;
}

static void watch_partial_file(char *path)
{
    static const int32_t fatal[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGXCPU};
    static bool watching;
    replace_partial_path(NULL, path);
    if (watching)
        return;
    watching = true;
    atexit(remove_partial_files);
    const struct sigaction action = {.sa_handler = die_without_partial_files,
                                     .sa_flags = (int)SA_RESETHAND};
    for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++) {
        struct sigaction before;
        if (sigaction(fatal[index], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[index], &action, NULL);
    }
}

static void forget_paths(struct output_file *file)
{
    if (file->temporary_path)
        replace_partial_path(file->temporary_path, NULL);
    free(file->temporary_path);
    free(file->target);
}

static enum file_kind kind_of_existing(const char *path, const struct stat *status)
{
    const struct source source = {.path = path, .size = (uint64_t)status->st_size};
    char magic[sizeof TRACE_MAGIC] = "";
    source_read(&source, 0, magic, sizeof magic);
    const bool is_pack = pack_is_ours(&source);
    source_close_all();
    if (memcmp(magic, TRACE_MAGIC, sizeof magic) == 0 ||
        memcmp(magic, SYMBOL_FILE_MAGIC, sizeof magic) == 0)
        return FILE_OF_RUN;
    return is_pack ? FILE_OF_PACK : FILE_OF_RESULTS;
}

static bool fail(struct output_file *file)
{
    message_error("cannot write %s: %s", file->path, strerror(errno));
    output_file_abandon(file);
    return false;
}

bool output_file_open(struct output_file *file, const char *path, enum file_kind kind)
{
    *file = (struct output_file){.path = path, .stream = strcmp(path, "-") == 0 ? stdout : NULL};
    if (file->stream)
        return true;
    struct stat status;
    const bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const enum file_kind existing = is_regular ? kind_of_existing(path, &status) : kind;
    if (existing != FILE_OF_RESULTS && existing != kind) {
        message_error("will not replace %s, which holds a recorded run; name the file to write "
                      "first, and the run after it",
                      path);
        return false;
    }
    /* Results go through a link such as /dev/stdout. A pack may be the one that is being read. */
    if (is_regular && kind == FILE_OF_PACK && existing == FILE_OF_PACK)
        file->target = realpath(path, NULL);
    if (!file->target && lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        file->stream = fopen(path, "we");
    } else {
        file->target = file->target ? file->target : xstrdup(path);
        file->temporary_path = string_format("%s.%d.partial", file->target, getpid());
        watch_partial_file(file->temporary_path);
        const int32_t descriptor =
            open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                 kind == FILE_OF_RESULTS ? DEFFILEMODE : S_IRUSR | S_IWUSR);
        file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    }
    return file->stream || fail(file);
}

bool output_file_close(struct output_file *file)
{
    if (file->stream == stdout)
        return true; /* it is checked when the command ends */
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return fail(file);
    const bool closed = fclose(file->stream) == 0;
    file->stream = NULL;
    if (!closed || (file->temporary_path && rename(file->temporary_path, file->target) != 0))
        return fail(file);
    forget_paths(file);
    return true;
}

void output_file_abandon(struct output_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    forget_paths(file);
}
