#include "tools/analysis/filter.h"

#include "tools/analysis/lists.h"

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
    return filter->process || filter->thread || filter->region || filter->module || filter->ignored;
}

static bool names_image(const char *pattern, const struct image *image)
{
    return pattern_matches(pattern, image->id) || pattern_matches(pattern, image_program(image)) ||
           is_number(pattern, image->header.pid);
}

/* The process is that of `image`, or if that is NULL, one that runs the program at `path`. */
static bool is_ignored(const struct filter *filter, const struct image *image, const char *path)
{
    bool found = false;
    struct span list = span_of(filter->ignored ? filter->ignored : "");
    for (struct span item; !found && list_next(&list, &item);) {
        char *const pattern = xstrndup(item.data, item.length);
        found = (image && names_image(pattern, image)) || pattern_matches(pattern, path) ||
                pattern_matches(pattern, path_last_part(path));
        free(pattern);
    }
    return found;
}

bool filter_takes_image(const struct filter *filter, const struct image *image)
{
    return (!filter->process || names_image(filter->process, image)) &&
           !is_ignored(filter, image, image_fact(image, TRACE_FACT_PROGRAM));
}

/* Such a process has no id, so any glob that matches its parent's may be meant for it too. */
static bool may_name_untraced(const char *pattern, const struct image *parent, const char *path)
{
    return !pattern || pattern_matches(pattern, path_last_part(path)) ||
           (strpbrk(pattern, "*?[") && pattern_matches(pattern, parent->id));
}

/* Regions and modules leave no process out: one that was not seen may have had any of them. */
bool filter_takes_untraced(const struct filter *filter, const struct image *parent,
                           const char *path)
{
    const char *const program = *path ? path : image_fact(parent, TRACE_FACT_PROGRAM);
    return may_name_untraced(filter->process, parent, program) &&
           may_name_untraced(filter->thread, parent, program) && !is_ignored(filter, NULL, program);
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
