#include "tools/analysis/filter.h"

#include <fnmatch.h>

/* A name such as `operator[]` matches itself, though it is not the glob that it looks like. */
bool pattern_matches(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool is_number(const char *text, uint32_t wanted)
{
    uint64_t number;
    return span_to_number(span_of(text), &number) && number == wanted;
}

bool filter_is_set(const struct filter *filter)
{
    return filter->process || filter->thread || filter->region || filter->module;
}

bool filter_takes_image(const struct filter *filter, const struct image *image)
{
    const char *const wanted = filter->process;
    return !wanted || pattern_matches(wanted, image->id) ||
           pattern_matches(wanted, image_program(image)) || is_number(wanted, image->header.pid);
}

bool filter_takes_thread(const struct filter *filter, const struct thread *thread)
{
    const char *const wanted = filter->thread;
    return filter_takes_image(filter, thread->image) &&
           (!wanted || pattern_matches(wanted, thread->id) ||
            pattern_matches(wanted, thread->name) || is_number(wanted, thread->kernel_id));
}

/* `libc` and `libc.so` both stand for libc.so.6. */
static bool is_stem(const char *stem, const char *name)
{
    const char *const rest = string_after(name, stem);
    return rest && *rest == '.';
}

bool filter_takes_module(const struct filter *filter, const struct module *module)
{
    const char *const wanted = filter->module;
    return !wanted || pattern_matches(wanted, module->name) || is_stem(wanted, module->name) ||
           (strchr(wanted, '/') && pattern_matches(wanted, module->key.path));
}

bool filter_takes_stack(const struct filter *filter, const struct stack *stack)
{
    for (uint32_t index = 0; filter->module && index < stack->depth; index++)
        if (filter_takes_module(filter, stack->frames[index]->key.module))
            return true;
    return !filter->module;
}

/* A draw of random bytes records the module that asked, even in a run without stacks. */
bool filter_takes_draw(const struct filter *filter, const struct event *draw)
{
    return filter_takes_module(filter, draw->module) || filter_takes_stack(filter, draw->stack);
}
