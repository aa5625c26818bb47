#include "tools/reader/trace/identity.h"

#include "shim/common/system.h"

#include <inttypes.h>
#include <stdio.h>

/* An id that would be longer starts again from a part of the key, as one with no known creator
 * does. */
enum { LONGEST_ID = 48 };

static const struct {
    const char *name;
    char letter;
} origins[] = {
    [TRACE_ORIGIN_FIRST] = {"first", 'm'},   [TRACE_ORIGIN_FORK] = {"fork", 'p'},
    [TRACE_ORIGIN_EXEC] = {"exec", 'x'},     [TRACE_ORIGIN_SPAWN] = {"spawn", 'p'},
    [TRACE_ORIGIN_THREAD] = {"thread", 't'}, [TRACE_ORIGIN_VFORK] = {"vfork", 'v'},
    [TRACE_ORIGIN_UNSEEN] = {"unseen", 'u'},
};

struct family {
    struct catalog *catalog;
    struct thread **threads; /* by creator, then ordinal, so that siblings are neighbours */
    size_t count;
    size_t positions_given;
    struct thread **pending; /* a stack of those that have an id and wait for a position */
    size_t pending_count;
};

static uint32_t known_origin(uint32_t origin)
{
    return origin < ARRAY_LENGTH(origins) ? origin : TRACE_ORIGIN_UNSEEN;
}

const char *identity_origin_name(uint32_t origin)
{
    return origins[known_origin(origin)].name;
}

static int compare_as_siblings(const void *left_thread, const void *right_thread)
{
    const struct trace_identity *const left = &(*(struct thread *const *)left_thread)->identity;
    const struct trace_identity *const right = &(*(struct thread *const *)right_thread)->identity;
    if (left->creator_key != right->creator_key)
        return COMPARE(left->creator_key, right->creator_key);
    if (left->ordinal != right->ordinal)
        return COMPARE(left->ordinal, right->ordinal);
    /* A vfork child comes before the program that it spawns, which has its ordinal. */
    return left->origin != right->origin ? COMPARE(right->origin, left->origin)
                                         : COMPARE(left->key, right->key);
}

static const char *make_id(struct catalog *catalog, const struct trace_identity *identity,
                           const char *creator_id)
{
    char id[LONGEST_ID + 16];
    const char letter = origins[known_origin(identity->origin)].letter;
    /* A suite has a first process for each benchmark. */
    const bool is_first = !creator_id && identity->origin == TRACE_ORIGIN_FIRST;
    if (is_first && identity->ordinal <= 1)
        snprintf(id, sizeof id, "main");
    else if (is_first || (creator_id && strcmp(creator_id, "main") == 0))
        snprintf(id, sizeof id, "%c%" PRIu32, letter, identity->ordinal);
    else if (!creator_id || strlen(creator_id) > LONGEST_ID)
        snprintf(id, sizeof id, "%c-%08" PRIx32, letter, (uint32_t)identity->key);
    else
        snprintf(id, sizeof id, "%s.%c%" PRIu32, creator_id, letter, identity->ordinal);
    return catalog_string(catalog, span_of(id));
}

/* The index after the last of those that the key created. */
static size_t end_of_children(const struct family *family, uint64_t key)
{
    size_t low = 0;
    for (size_t high = family->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (family->threads[middle]->identity.creator_key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void name_thread(struct family *family, struct thread *thread, const char *creator_id)
{
    thread->id = make_id(family->catalog, &thread->identity, creator_id);
    family->pending[family->pending_count++] = thread;
}

/* Depth first, without recursion: a chain of execs may be of any length. */
static void name_tree(struct family *family, struct thread *root)
{
    name_thread(family, root, NULL);
    while (family->pending_count > 0) {
        struct thread *const creator = family->pending[--family->pending_count];
        const uint64_t key = creator->identity.key;
        creator->position = family->positions_given++;
        for (size_t index = end_of_children(family, key); index-- > 0;) {
            struct thread *const child = family->threads[index];
            if (child->identity.creator_key != key || child->id)
                break;
            name_thread(family, child, creator->id);
        }
    }
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Roots are the first process, then those whose creator is missing, then (in a damaged run) those
 * that are their own ancestors. */
static void name_all(struct family *family)
{
    uint64_t *const keys = NEW_ARRAY(keys, family->count);
    for (size_t index = 0; index < family->count; index++)
        keys[index] = family->threads[index]->identity.key;
    SORT(keys, family->count, compare_keys);
    for (uint32_t round = 0; round < 3; round++) {
        for (size_t index = 0; index < family->count; index++) {
            struct thread *const thread = family->threads[index];
            const bool is_root = round == 0 ? thread->identity.origin == TRACE_ORIGIN_FIRST
                                            : !bsearch(&thread->identity.creator_key, keys,
                                                       family->count, sizeof *keys, compare_keys);
            if (!thread->id && (is_root || round == 2))
                name_tree(family, thread);
        }
    }
    free(keys);
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct thread *)left)->position,
                   ((const struct thread *)right)->position);
}

static int compare_images(const void *left, const void *right)
{
    return COMPARE((*(struct image *const *)left)->position,
                   (*(struct image *const *)right)->position);
}

static void order_image(struct image *image)
{
    SORT(image->threads, image->thread_count, compare_threads);
    for (size_t index = image->thread_count; index-- > 0;) {
        if (image->threads[index].identity.key == image->header.identity.key) {
            image->id = image->threads[index].id;
            image->position = image->threads[index].position;
        }
    }
}

void identity_assign(struct run *run)
{
    struct family family = {.catalog = run->catalog};
    for (size_t image = 0; image < run->image_count; image++)
        for (size_t thread = 0; thread < run->images[image]->thread_count; thread++)
            APPEND(family.threads, family.count, &run->images[image]->threads[thread]);
    SORT(family.threads, family.count, compare_as_siblings);
    family.pending = NEW_ARRAY(family.pending, family.count);
    name_all(&family);
    free(family.pending);
    free(family.threads);
    for (size_t image = 0; image < run->image_count; image++)
        order_image(run->images[image]);
    SORT(run->images, run->image_count, compare_images);
}
