#include "tools/reader/trace/notices.h"

#include <unistd.h>

enum { DIGITS = 16 };

void notices_add(struct notices *notices, const char *path)
{
    const char *const name = path_last_part(path);
    struct notice notice;
    if (strlen(name) > 2 * DIGITS + 1 && strcmp(name + 2 * DIGITS + 1, TRACE_NOTICE_SUFFIX) == 0 &&
        span_to_number_in_base((struct span){name, DIGITS}, 16, &notice.run_id) &&
        span_to_number_in_base((struct span){name + DIGITS + 1, DIGITS}, 16, &notice.key))
        APPEND(notices->items, notices->count, notice);
}

bool notices_excuse(const char *trace_path)
{
    const size_t stem = strlen(trace_path) - strlen(TRACE_FILE_SUFFIX);
    char *const path = string_format("%.*s" TRACE_NOTICE_SUFFIX, (int32_t)stem, trace_path);
    const bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static int compare_key_with_image(const void *key, const void *image)
{
    return COMPARE(*(const uint64_t *)key, (*(struct image *const *)image)->header.identity.key);
}

void notices_assign(const struct notices *notices, struct run *run)
{
    for (size_t index = 0; index < notices->count; index++) {
        const struct notice *const notice = &notices->items[index];
        if (notice->run_id == run->id && !bsearch(&notice->key, run->images, run->image_count,
                                                  sizeof(struct image *), compare_key_with_image))
            APPEND(run->unstarted, run->unstarted_count, notice->key);
    }
}

char *notice_name(uint64_t run_id, uint64_t key)
{
    return string_format(TRACE_FILE_STEM TRACE_NOTICE_SUFFIX, run_id, key);
}
