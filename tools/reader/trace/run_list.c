#include "tools/reader/trace/run_list.h"

#include "tools/base/message.h"
#include "tools/reader/pack/pack.h"
#include "tools/reader/symbols/symbol_file.h"
#include "tools/reader/symbols/symbols.h"
#include "tools/reader/trace/definitions.h"
#include "tools/reader/trace/identity.h"
#include "tools/reader/trace/kept_symbols.h"
#include "tools/reader/trace/notices.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for detshim.out/PROGRAM.0001/0001 and a level above. It also ends loops of links. */
enum { DEEPEST_FOLDER = 3 };

struct paths {
    const char **items;
    size_t count;
};

/* The files of one folder or pack, on their way to being runs. */
struct batch {
    struct run_list *list;
    const char *path;
    bool single_file;
    struct image **images;
    size_t image_count;
    struct notices notices;
    struct named_files files;
    struct warnings unreadable;
};

struct run_list run_list_new(void)
{
    return (struct run_list){.catalog = catalog_new()};
}

void run_list_free(struct run_list *list)
{
    source_close_all();
    for (size_t index = 0; index < list->count; index++) {
        struct run *const run = list->items[index];
        for (size_t image = 0; image < run->image_count; image++)
            image_free(run->images[image]);
        free(run->images);
        free(run->unstarted);
        free(run->files.items);
        warnings_free(&run->unreadable);
        free(run);
    }
    for (size_t index = 0; index < list->pack_count; index++)
        pack_close(list->packs[index]);
    free(list->items);
    free(list->packs);
    symbols_release(list->catalog);
    catalog_free(list->catalog);
}

static bool has_suffix(const char *path, const char *suffix)
{
    const size_t length = strlen(path);
    return length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
}

/* A file on disk. Returns 0 or -errno. */
static int32_t describe_file(const char *path, struct source *source)
{
    const int32_t descriptor = source_open_regular(path);
    if (descriptor < 0)
        return descriptor;
    *source = (struct source){.path = path, .size = (uint64_t)lseek(descriptor, 0, SEEK_END)};
    close(descriptor);
    return 0;
}

/* An image opens its first thread's stream last of all before the program runs. */
static bool has_started(const struct image *image)
{
    return image && image->chunk_count > 0 &&
           image->chunks[image->chunk_count - 1].header.stream != TRACE_DEFINITION_STREAM;
}

static void add_trace(struct batch *batch, struct source source)
{
    char *problem;
    struct image *const image = image_open(batch->list->catalog, source, &problem);
    if (image)
        definitions_read(image);
    const bool excused = batch->notices.count > 0 && !source.pack && !has_started(image) &&
                         notices_excuse(source.path);
    if (image && excused)
        image_free(image);
    else if (image)
        APPEND(batch->images, batch->image_count, image);
    else if (!excused)
        warnings_add(&batch->unreadable, "%s %s", source.path, problem);
    free(problem);
}

/* Of copies of one file, the longest comes first. */
static int compare_by_run_and_key(const void *left_image, const void *right_image)
{
    const struct image *const left = *(struct image *const *)left_image;
    const struct image *const right = *(struct image *const *)right_image;
    if (left->header.run_id != right->header.run_id)
        return COMPARE(left->header.run_id, right->header.run_id);
    return left->header.identity.key != right->header.identity.key
               ? COMPARE(left->header.identity.key, right->header.identity.key)
               : COMPARE(right->source.size, left->source.size);
}

/* The images arrive sorted. A copy of a file must not be counted twice. */
static void add_to_run(struct run *run, struct image *image)
{
    if (run->image_count > 0 &&
        run->images[run->image_count - 1]->header.identity.key == image->header.identity.key) {
        image_free(image);
        return;
    }
    run->start_time = MIN(run->start_time, image->header.start_time);
    APPEND(run->images, run->image_count, image);
}

static int compare_by_start(const void *left, const void *right)
{
    return COMPARE((*(struct run *const *)left)->start_time,
                   (*(struct run *const *)right)->start_time);
}

void runs_sort_by_age(struct run **runs, size_t count)
{
    SORT(runs, count, compare_by_start);
}

static struct run *add_run(const struct batch *batch, uint64_t id)
{
    struct run *const run = xmalloc(sizeof *run);
    *run = (struct run){.id = id,
                        .path = batch->path,
                        .start_time = UINT64_MAX,
                        .catalog = batch->list->catalog,
                        .single_file = batch->single_file};
    warnings_add_all(&run->unreadable, "", &batch->unreadable);
    for (size_t index = 0; index < batch->files.count; index++)
        if (batch->files.items[index].run_id == id)
            APPEND(run->files.items, run->files.count, batch->files.items[index]);
    APPEND(batch->list->items, batch->list->count, run);
    return run;
}

/* Sorts the images into runs. False if there are none. */
static bool finish_batch(struct batch *batch)
{
    struct run_list *const list = batch->list;
    const size_t first = list->count;
    SORT(batch->images, batch->image_count, compare_by_run_and_key);
    struct run *run = NULL;
    for (size_t index = 0; index < batch->image_count; index++) {
        struct image *const image = batch->images[index];
        if (!run || run->id != image->header.run_id)
            run = add_run(batch, image->header.run_id);
        add_to_run(run, image);
    }
    for (size_t index = first; index < list->count; index++) {
        notices_assign(&batch->notices, list->items[index]);
        identity_assign(list->items[index]);
    }
    if (run)
        runs_sort_by_age(list->items + first, list->count - first);
    if (!run && batch->unreadable.count > 0)
        message_error("%s", batch->unreadable.texts[0]);
    else if (!run)
        message_error("%s holds no runs", batch->path);
    free(batch->images);
    free(batch->notices.items);
    free(batch->files.items);
    warnings_free(&batch->unreadable);
    return run != NULL;
}

/* Sorts the images into runs, and takes in the symbols that are kept in the folder. */
static bool finish_batch_on_disk(struct batch *batch, struct span folder)
{
    struct run_list *const list = batch->list;
    const size_t first = list->count;
    const bool found = finish_batch(batch);
    for (size_t index = first; index < list->count; index++) {
        struct source source;
        const char *const path =
            pool_keep(&list->catalog->pool, kept_symbols_path(folder, list->items[index]->id));
        if (describe_file(path, &source) == 0)
            symbol_file_load(list->catalog, &source);
    }
    return found;
}

static bool add_pack(struct run_list *list, struct source source)
{
    char *problem;
    struct pack *const pack = pack_open(source, &problem);
    if (!pack) {
        message_error("%s %s", source.path, problem);
        free(problem);
        return false;
    }
    APPEND(list->packs, list->pack_count, pack);
    struct batch batch = {.list = list, .path = source.path};
    for (size_t index = 0; index < pack->member_count; index++) {
        const struct pack_member *const member = &pack->members[index];
        if (member->kind == PACK_TRACE)
            add_trace(&batch, member->source);
        else if (member->kind == PACK_SYMBOLS)
            symbol_file_load(list->catalog, &member->source);
        else if (member->kind == PACK_NOTICE)
            notices_add(&batch.notices, member->name);
        else if (member->kind == PACK_NAMED_FILE)
            named_files_add(&batch.files, member->name);
        else if (member->kind == PACK_UNREADABLE)
            warnings_add(&batch.unreadable, "%s", member->name);
    }
    return finish_batch(&batch);
}

static bool add_file(struct run_list *list, const char *path)
{
    struct source source;
    const int32_t error = describe_file(path, &source);
    if (error) {
        message_error("cannot read %s: %s", path,
                      error == -ESPIPE ? "it is not a regular file" : strerror(-error));
        return false;
    }
    if (pack_is_compressed(&source))
        return add_pack(list, source);
    struct batch batch = {.list = list, .path = path, .single_file = true};
    add_trace(&batch, source);
    const size_t folder_length = (size_t)(path_last_part(path) - path);
    return finish_batch_on_disk(&batch,
                                folder_length ? (struct span){path, folder_length} : span_of("."));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* False, with errno set, if the folder cannot be read. The paths go into the pool. */
static bool list_folder(const char *folder, struct pool *pool, struct paths *paths)
{
    struct dirent **entries;
    const int32_t count = scandir(folder, &entries, is_visible, versionsort);
    for (int32_t index = 0; index < count; index++) {
        char *const path = string_format("%s%s%s", folder, has_suffix(folder, "/") ? "" : "/",
                                         entries[index]->d_name);
        APPEND(paths->items, paths->count, pool_keep(pool, path));
        free(entries[index]);
    }
    if (count >= 0)
        free(entries);
    return count >= 0;
}

static size_t count_traces(const struct paths *paths)
{
    size_t count = 0;
    for (size_t index = 0; index < paths->count; index++)
        count += has_suffix(paths->items[index], TRACE_FILE_SUFFIX);
    return count;
}

size_t run_folder_count_traces(const char *path)
{
    struct pool pool = {0};
    struct paths paths = {0};
    list_folder(path, &pool, &paths);
    const size_t count = count_traces(&paths);
    free(paths.items);
    pool_free(&pool);
    return count;
}

static void add_named_files(struct batch *batch, const char *path)
{
    const int32_t descriptor = source_open_regular(path);
    FILE *const stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!stream)
        return;
    for (char line[2 * PATH_MAX]; fgets(line, sizeof line, stream);)
        named_files_add(&batch->files, catalog_string(batch->list->catalog,
                                                      (struct span){line, strcspn(line, "\n")}));
    fclose(stream);
}

static bool add_traces_of_folder(struct run_list *list, const char *folder,
                                 const struct paths *paths)
{
    struct batch batch = {.list = list, .path = folder};
    for (size_t index = 0; index < paths->count; index++)
        notices_add(&batch.notices, paths->items[index]);
    for (size_t index = 0; index < paths->count; index++) {
        const char *const path = paths->items[index];
        struct source source;
        if (has_suffix(path, NAMED_FILES_SUFFIX))
            add_named_files(&batch, path);
        if (!has_suffix(path, TRACE_FILE_SUFFIX))
            continue;
        progress_show("Opening", index, paths->count);
        const int32_t error = describe_file(path, &source);
        if (error)
            warnings_add(&batch.unreadable, "cannot read %s: %s", path, strerror(-error));
        else
            add_trace(&batch, source);
    }
    return finish_batch_on_disk(&batch, span_of(folder));
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_numbered(const char *path)
{
    const char *const name = path_last_part(path);
    return name[strspn(name, "0123456789")] == '\0';
}

/* For the runs from `first` on, which were found in the folder. */
static void check_finished(struct run_list *list, size_t first, const char *folder)
{
    char *const mark = string_format("%s/" UNFINISHED_MARK, folder);
    char reason[1024] = "";
    const int32_t file = source_open_regular(mark);
    if (file >= 0) {
        const ssize_t length = read(file, reason, sizeof reason - 1);
        reason[MAX(length, 0)] = '\0';
        close(file);
    }
    for (size_t index = *reason ? first : list->count; index < list->count; index++)
        warnings_add(&list->items[index]->unreadable,
                     "in %s, %s. Record again with --overwrite, or delete %s to accept the rest",
                     folder, reason, mark);
    for (size_t index = !*reason && access(mark, F_OK) == 0 ? first : list->count;
         index < list->count; index++)
        warnings_add(&list->items[index]->unreadable,
                     "the last `detshim run` into %s was interrupted, failed or is still going, so "
                     "the folder may hold too few runs, or older ones. Record again with "
                     "--overwrite, or delete %s to accept them",
                     folder, mark);
    free(mark);
}

/* Its own traces and its folders' runs; if it has traces, only the folders that `run -n` makes.
 * Its packs are taken only if there is nothing else, as they are often made from what is beside
 * them. */
static bool add_folder(struct run_list *list, const char *folder, uint32_t depth)
{
    struct paths paths = {0};
    const size_t first = list->count;
    bool readable = list_folder(folder, &list->catalog->pool, &paths);
    if (!readable)
        message_error("cannot read %s: %s", folder, strerror(errno));
    if (count_traces(&paths) > 0)
        readable = add_traces_of_folder(list, folder, &paths);
    const bool has_own_runs = list->count > first;
    for (size_t index = 0; readable && depth < DEEPEST_FOLDER && index < paths.count; index++)
        if ((!has_own_runs || is_numbered(paths.items[index])) && is_folder(paths.items[index]))
            readable = add_folder(list, paths.items[index], depth + 1);
    const bool take_packs = list->count == first && depth == 0;
    for (size_t index = 0; readable && take_packs && index < paths.count; index++) {
        struct source source;
        if (describe_file(paths.items[index], &source) == 0 && pack_is_ours(&source))
            readable = add_pack(list, source);
    }
    check_finished(list, first, folder);
    free(paths.items);
    return readable;
}

/* The folder under DEFAULT_RUN_FOLDER that was written last, or NULL. */
static const char *newest_folder(struct pool *pool)
{
    struct paths paths = {0};
    const char *newest = NULL;
    struct timespec newest_time = {0};
    list_folder(DEFAULT_RUN_FOLDER, pool, &paths);
    for (size_t index = 0; index < paths.count; index++) {
        struct stat status;
        if (stat(paths.items[index], &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        const struct timespec time = status.st_mtim;
        if (time.tv_sec != newest_time.tv_sec ? time.tv_sec > newest_time.tv_sec
                                              : time.tv_nsec >= newest_time.tv_nsec) {
            newest = paths.items[index];
            newest_time = time;
        }
    }
    if (count_traces(&paths) > 0)
        newest = newest ? newest : DEFAULT_RUN_FOLDER;
    free(paths.items);
    return newest;
}

bool run_list_add(struct run_list *list, const char *path)
{
    path =
        path ? catalog_string(list->catalog, span_of(path)) : newest_folder(&list->catalog->pool);
    if (!path) {
        message_error("there is no run under " DEFAULT_RUN_FOLDER "/; name one, or record one "
                      "with `detshim run -- PROGRAM`");
        return false;
    }
    if (!is_folder(path))
        return add_file(list, path);
    const size_t first = list->count;
    if (!add_folder(list, path, 0))
        return false;
    if (list->count == first)
        message_error("%s holds no detshim traces; record some with `detshim run -- PROGRAM`",
                      path);
    return list->count > first;
}
