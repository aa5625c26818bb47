#include "shim/launch/environment.h"

#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/core/process.h"
#include "shim/defuse/jemalloc.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_SETTINGS = 32, MOST_ADDITIONS = MOST_SETTINGS + 12, STORAGE_CAPACITY = 64 << 20 };

/* A new environment under construction. */
struct copy {
    char **entries;
    size_t count;
    struct area *storage;
    bool failed;
};

static char *carried_settings[MOST_SETTINGS + 1];
static const char *shim_path = "";

/* These differ between runs that must agree, so the program does not get to see them. */
static bool is_for_first_image(const char *entry)
{
    return string_after(entry, "DETSHIM_DIR=") || string_after(entry, "DETSHIM_TRANSLATIONS=") ||
           string_after(entry, SERIES_COUNTER_VARIABLE "=");
}

void environment_start(char *const *environment, const char *path_of_shim)
{
    size_t count = 0;
    for (; *environment && count < MOST_SETTINGS; environment++)
        if (setting_of_entry(*environment) && !is_for_first_image(*environment))
            carried_settings[count++] = memory_keep_string(*environment, strlen(*environment));
    shim_path = path_of_shim;
}

const char *environment_shim_path(void)
{
    return shim_path;
}

/* Asks the kernel once for each page. */
static bool is_readable(const void *address, uintptr_t *known_page)
{
    const uintptr_t page = (uintptr_t)address & -memory_page_size;
    if (page != *known_page && system_is_readable(page, 1))
        *known_page = page;
    return page && page == *known_page;
}

static bool is_readable_environment(char *const *environment)
{
    uintptr_t array_page = 0;
    uintptr_t string_page = 0;
    for (; is_readable(environment, &array_page); environment++) {
        if (!*environment)
            return true;
        if (!is_readable(*environment, &string_page))
            return false;
    }
    return false;
}

static bool names_shim(struct span item)
{
    const char *name = item.data + item.length;
    while (name > item.data && name[-1] != '/')
        name--;
    item = (struct span){name, (size_t)(item.data + item.length - name)};
    return span_equals_ignoring_case(item, path_last_part(shim_path)) ||
           span_glob_matches(item, "libdetshim.so");
}

static bool preloads_shim(char *const *environment)
{
    const char *const value = environment_find(environment, "LD_PRELOAD");
    struct span list = span_of(value ? value : "");
    for (struct span item; span_next_item(&list, " :", &item);)
        if (names_shim(item))
            return true;
    return false;
}

bool environment_is_followed(char *const *environment)
{
    return is_readable_environment(environment) && (process.launched || preloads_shim(environment));
}

/* See let_loader_find_shim. */
static bool is_folder_for_shim(struct span item)
{
    return strchr(shim_path, ' ') && shim_path + item.length + 1 == path_last_part(shim_path) &&
           memcmp(item.data, shim_path, item.length) == 0;
}

/* Returns the entry itself if it has no such item, and NULL if it has no other. */
static char *without_item(char *entry, const char *separators, bool (*is_unwanted)(struct span))
{
    const char *const value = strchr(entry, '=') + 1;
    struct span list = span_of(value);
    struct span item;
    do {
        if (!span_next_item(&list, separators, &item))
            return entry;
    } while (!is_unwanted(item));
    const char *const end = item.data + item.length;
    char *const shorter = item.data > value || *end ? memory_keep(strlen(entry)) : NULL;
    if (shorter) {
        struct text text = text_in(shorter, strlen(entry));
        text_format(&text, "%.*s%s", (int)(item.data - entry) - !*end, entry, *end ? end + 1 : "");
    }
    return shorter ? without_item(shorter, separators, is_unwanted) : NULL;
}

char **environment_hide_shim(char *const *environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    char **const visible = memory_keep((count + 1) * sizeof *visible);
    for (count = 0; visible && *environment; environment++) {
        char *entry = string_after(*environment, SETTING_PREFIX) ? NULL : *environment;
        if (entry && string_after(entry, "LD_PRELOAD="))
            entry = without_item(entry, " :", names_shim);
        else if (entry && string_after(entry, "LD_LIBRARY_PATH="))
            entry = without_item(entry, ":;", is_folder_for_shim);
        if (entry)
            visible[count++] = entry;
    }
    return visible;
}

/* Takes the place of the entry for the same variable, if there is one. */
static void put(struct copy *copy, char *entry)
{
    copy->failed |= !entry;
    if (!entry)
        return;
    const size_t name_length = (size_t)(strchr(entry, '=') + 1 - entry);
    size_t place = 0;
    while (place < copy->count && strncmp(copy->entries[place], entry, name_length) != 0)
        place++;
    copy->entries[place] = entry;
    copy->count += place == copy->count;
    copy->entries[copy->count] = NULL;
}

static struct text new_entry(struct copy *copy, size_t size)
{
    static char nowhere[1];
    char *const entry = area_take(copy->storage, size);
    copy->failed |= !entry;
    return entry ? text_in(entry, size) : text_in(nowhere, sizeof nowhere);
}

static void put_text(struct copy *copy, const struct text *entry)
{
    put(copy, entry->length ? entry->data : NULL);
}

/* jemalloc takes the last of each option, so the user's own come after. */
static void stop_jemalloc_purging(struct copy *copy, const char *variable)
{
    const char *own = environment_find(copy->entries, variable);
    own = own ? own : "";
    if (string_after(own, JEMALLOC_OPTIONS))
        return;
    const char *const after_ours = string_after(own, JEMALLOC_CACHE_OPTION JEMALLOC_OPTIONS);
    own = after_ours ? after_ours + (*after_ours == ',') : own;
    struct text entry =
        new_entry(copy, strlen(variable) + sizeof JEMALLOC_OPTIONS + strlen(own) + 2);
    text_format(&entry, "%s=" JEMALLOC_OPTIONS "%s%s", variable, *own ? "," : "", own);
    put_text(copy, &entry);
}

/* The second name of jemalloc's variable is for Rust programs that build it with a prefix. mimalloc
 * renamed its options in version 2.1. */
static void stop_purging(struct copy *copy)
{
    static char purge_delay[] = "MIMALLOC_PURGE_DELAY=-1";
    static char allow_decommit[] = "MIMALLOC_ALLOW_DECOMMIT=0";
    stop_jemalloc_purging(copy, "MALLOC_CONF");
    stop_jemalloc_purging(copy, "_RJEM_MALLOC_CONF");
    if (!environment_find(copy->entries, "MIMALLOC_PURGE_DELAY") &&
        !environment_find(copy->entries, "MIMALLOC_RESET_DELAY"))
        put(copy, purge_delay);
    if (!environment_find(copy->entries, "MIMALLOC_ALLOW_DECOMMIT") &&
        !environment_find(copy->entries, "MIMALLOC_DECOMMIT_DELAY"))
        put(copy, allow_decommit);
}

/* LD_PRELOAD is split at spaces, and has no way to quote. LD_LIBRARY_PATH is not, so the loader can
 * find a shim whose path has a space by its bare name. */
static void let_loader_find_shim(struct copy *copy)
{
    const char *const value = environment_find(copy->entries, "LD_LIBRARY_PATH");
    const struct span folder = {shim_path, (size_t)(path_last_part(shim_path) - 1 - shim_path)};
    struct span list = span_of(value ? value : "");
    const size_t length = list.length;
    for (struct span item; span_next_item(&list, ":;", &item);)
        if (item.length == folder.length && memcmp(item.data, folder.data, folder.length) == 0)
            return;
    struct text entry = new_entry(copy, sizeof "LD_LIBRARY_PATH=:" + length + folder.length);
    text_format(&entry, "LD_LIBRARY_PATH=%s%s", length ? value : "", length ? ":" : "");
    text_append_span(&entry, folder);
    put_text(copy, &entry);
}

/* A relative path would be lost at the program's first chdir. */
static void anchor_shim_path(struct copy *copy, bool restarting)
{
    const char *const value = environment_find(copy->entries, "LD_PRELOAD");
    if (!value || shim_path[0] != '/' || strchr(shim_path, ':'))
        return;
    const char *const anchored = strchr(shim_path, ' ') ? path_last_part(shim_path) : shim_path;
    struct span list = span_of(value);
    for (struct span item; span_next_item(&list, " :", &item);) {
        if (!names_shim(item) || item.data[0] == '/')
            continue;
        if (anchored != shim_path)
            let_loader_find_shim(copy);
        if (!restarting || !memchr(item.data, '/', item.length))
            return;
        struct text entry =
            new_entry(copy, sizeof "LD_PRELOAD=" + strlen(value) + strlen(anchored));
        text_format(&entry, "LD_PRELOAD=%.*s%s%s", (int)(item.data - value), value, anchored,
                    item.data + item.length);
        put_text(copy, &entry);
        return;
    }
}

static void add_shim_to_preloads(struct copy *copy)
{
    const char *others = environment_find(copy->entries, "LD_PRELOAD");
    others = others ? others : "";
    struct text entry = new_entry(copy, sizeof "LD_PRELOAD=:" + strlen(shim_path) + strlen(others));
    text_format(&entry, "LD_PRELOAD=%s%s%s",
                strchr(shim_path, ' ') ? path_last_part(shim_path) : shim_path, *others ? ":" : "",
                others);
    put_text(copy, &entry);
}

static void add_missing_settings(struct copy *copy)
{
    for (char *const *setting = carried_settings; *setting; setting++) {
        char name[64];
        struct text text = text_in(name, sizeof name);
        text_append_span(&text,
                         (struct span){*setting, (size_t)(strchr(*setting, '=') - *setting)});
        if (!environment_find(copy->entries, name))
            put(copy, *setting);
    }
}

char **environment_extend(char *const *environment, const struct inheritance *inheritance,
                          bool restarting, struct area *storage)
{
    size_t count = 0;
    while (environment[count])
        count++;
    if (!storage->base)
        area_open(storage, STORAGE_CAPACITY, PROT_READ | PROT_WRITE);
    storage->used = 0;
    struct copy copy = {
        .entries = area_take(storage, (count + MOST_ADDITIONS + 1) * sizeof(char *)),
        .storage = storage,
    };
    if (!copy.entries)
        return NULL;
    for (; *environment; environment++)
        if (!restarting || !is_for_first_image(*environment))
            copy.entries[copy.count++] = *environment;
    copy.entries[copy.count] = NULL;
    /* An exec that names a folder of its own starts a new run, with settings of its own. */
    if (!environment_find(copy.entries, "DETSHIM_DIR")) {
        add_missing_settings(&copy);
        if (settings.defuse & DEFUSE_PURGE)
            stop_purging(&copy);
    }
    if (process.launched && !preloads_shim(copy.entries))
        add_shim_to_preloads(&copy);
    anchor_shim_path(&copy, restarting);
    put(&copy, inheritance_spell(inheritance, storage));
    return copy.failed ? NULL : copy.entries;
}

bool environment_add(char *const *environment, const char *name, const char *value,
                     struct area *storage)
{
    struct copy copy = {.entries = (char **)storage->base, .storage = storage};
    if (!environment || environment != copy.entries)
        return false;
    while (copy.entries[copy.count])
        copy.count++;
    struct text entry = new_entry(&copy, strlen(name) + strlen(value) + 2);
    text_format(&entry, "%s=%s", name, value);
    put_text(&copy, &entry);
    return !copy.failed;
}
