#include "shim/stack/frames.h"

#include "shim/base/fork_hints.h"
#include "shim/base/hash_table.h"

struct listed_frame {
    struct frame frame;
    UT_hash_handle hh;
};

static struct listed_frame *frames;
static uint32_t generation; /* of the modules, when the table was last checked against them */

/* Frames outside any module go too: a module may yet be loaded where generated code was. */
static void drop_unloaded(void)
{
    generation = modules_generation;
    struct listed_frame *listed = NULL;
    struct listed_frame *next = NULL;
    HASH_ITER(hh, frames, listed, next)
    {
        if (!listed->frame.module || listed->frame.module->unloaded)
            HASH_DELETE(hh, frames, listed);
    }
}

/* Only these are sure to be the same in a parent and its child. */
static bool is_in_initial_module(uintptr_t address)
{
    const struct module *const module = module_known_at(address);
    return module && !module->plugin;
}

struct frame *frame_at(uintptr_t address)
{
    struct listed_frame *listed = NULL;
    if (generation != modules_generation)
        drop_unloaded();
    HASH_FIND(hh, frames, &address, sizeof address, listed);
    if (listed)
        return &listed->frame;
    if (!(listed = memory_keep(sizeof *listed)))
        return NULL;
    listed->frame.address = address;
    listed->frame.module = module_at(address);
    listed->frame.rule = rule_at(listed->frame.module, address);
    HASH_ADD(hh, frames, frame.address, sizeof address, listed);
    if (is_in_initial_module(address))
        fork_hints_give(HINTS_OF_FRAMES, (struct fork_hint){.address = address});
    return &listed->frame;
}

static void follow_hint(struct fork_hint hint, void *unused)
{
    (void)unused;
    if (is_in_initial_module(hint.address))
        frame_at(hint.address);
}

void frames_prepare_fork(void)
{
    lock_take(&definitions_lock);
    fork_hints_take(HINTS_OF_FRAMES, follow_hint, NULL);
    lock_release(&definitions_lock);
}

uint32_t frame_id(struct frame *frame)
{
    if (!frame)
        return 0;
    if (!trace_id_is_current(frame->id)) {
        const uint32_t module = module_id(frame->module);
        frame->id = DEFINE_ID(TRACE_FRAME, NUMBER(module),
                              NUMBER(frame->address - (module ? frame->module->bias : 0)));
    }
    return frame->id.number;
}

void frames_forget_all(void)
{
    frames = NULL;
    modules_forget_all();
}
