#include "shim/defuse/random.h"

#include "shim/base/auxiliary.h"
#include "shim/common/settings.h"
#include "shim/record/inputs/inputs.h"
#include "shim/trace/identity.h"

#include <string.h>

enum { AUXILIARY_RANDOM_SIZE = 16 };

/* An odd step takes the state through every value before it repeats, and streams start at places
 * that are spread evenly over that cycle. */
static uint64_t next_word(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return scramble(*state);
}

static void fill(uint64_t *state, uint8_t *buffer, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof *state) {
        const uint64_t word = next_word(state);
        memcpy(buffer + at, &word, size - at < sizeof word ? size - at : sizeof word);
    }
}

/* Each logical thread has its own stream, which the seed decides. */
static uint64_t first_state(uint64_t key)
{
    return scramble(scramble(settings.seed) + key);
}

static void start_stream(struct thread *thread)
{
    thread->random_state = first_state(thread->identity.key);
}

const struct lifecycle random_lifecycle = {.thread_reset = start_stream};

void random_fill(struct thread *thread, void *buffer, size_t size)
{
    fill(&thread->random_state, buffer, size);
}

void random_fill_aside(const struct thread *thread, void *buffer, size_t size)
{
    uint64_t state = scramble(~thread->random_state);
    fill(&state, buffer, size);
}

/* A pattern with a slash is for the whole path, and any other for the file's name. */
static bool is_chosen(const struct module *module)
{
    struct span list = span_of(settings.random_from);
    for (struct span item; span_next_item(&list, ",", &item);) {
        if (span_equals_ignoring_case(item, "all"))
            return true;
        if (!module)
            continue;
        const char *const name =
            memchr(item.data, '/', item.length) ? module->path : path_last_part(module->path);
        if (span_equals_ignoring_case(item, "plugins") ? module->plugin
                                                       : span_glob_matches(item, name))
            return true;
    }
    return false;
}

void random_start(uint64_t key)
{
    uint64_t state = first_state(~key);
    uint8_t *const bytes = (uint8_t *)auxiliary_value(AT_RANDOM);
    if (bytes && settings.defuse & DEFUSE_RANDOM && is_chosen(NULL))
        fill(&state, bytes, AUXILIARY_RANDOM_SIZE);
}

bool random_attribute(struct thread *thread, struct draw *draw)
{
    const struct frame *const client = stacks_find_client(&thread->stacks, &draw->place);
    draw->module = client ? client->module : NULL;
    draw->defused = settings.defuse & DEFUSE_RANDOM && is_chosen(draw->module);
    return draw->defused;
}

/* Each source of draws takes the first free input. There are fewer sources than inputs. */
static void note_real_draw(struct thread *thread, const struct draw *draw)
{
    static struct input inputs[16];
    for (struct input *input = inputs; input < inputs + ARRAY_LENGTH(inputs); input++) {
        const char *owner = NULL;
        if (__atomic_compare_exchange_n(&input->function, &owner, draw->source, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            owner == draw->source) {
            input->defusal = DEFUSE_RANDOM;
            input->differs_every_run = true;
            input_note(thread, input, &draw->place);
            return;
        }
    }
}

void random_record(struct thread *thread, const struct draw *draw, size_t size)
{
    if (!draw->defused)
        note_real_draw(thread, draw);
    if (!(settings.hooks & HOOKS_RANDOM))
        return;
    const uint32_t stack = stacks_capture(&thread->stacks, &draw->place);
    const uint32_t source = name_id(name_intern(span_of(draw->source)));
    lock_take(&definitions_lock);
    const uint32_t module = module_id(draw->module);
    lock_release(&definitions_lock);
    const struct intervals intervals = intervals_take(thread, draw->entry, instant_now(thread));
    STREAM_WRITE(&thread->stream, TRACE_RANDOM, NUMBER(intervals.gap), NUMBER(intervals.inner),
                 NUMBER(source), NUMBER(size), NUMBER(draw->defused), NUMBER(module),
                 NUMBER(stack));
}

void random_draw(struct thread *thread, struct draw *draw, void *buffer, size_t size)
{
    if (random_attribute(thread, draw))
        random_fill(thread, buffer, size);
    random_record(thread, draw, size);
}

struct draw random_draw_of(const struct call *call)
{
    return (struct draw){
        .source = call->hook->symbol, .place = call_place(call), .entry = instant_of_entry(call)};
}

void random_enter(struct thread *thread, struct call *call)
{
    open_call(thread, call);
}
