/* libc's functions that return randomness. */
#include "shim/defuse/random.h"
#include "shim/hook/hooks.h"

static void draw_into(struct thread *thread, const struct call *call, void *buffer, size_t size)
{
    struct draw draw = random_draw_of(call);
    thread->open_call = NULL;
    random_draw(thread, &draw, buffer, size);
}

static void leave_getrandom(struct thread *thread, struct call *call)
{
    draw_into(thread, call, (void *)call->arguments[0],
              (int64_t)call->result > 0 ? call->result : 0);
}

static void leave_getentropy(struct thread *thread, struct call *call)
{
    draw_into(thread, call, (void *)call->arguments[0],
              (int32_t)call->result == 0 ? call->arguments[1] : 0);
}

static void leave_arc4random(struct thread *thread, struct call *call)
{
    draw_into(thread, call, &call->result, sizeof(uint32_t));
}

static void leave_arc4random_buf(struct thread *thread, struct call *call)
{
    draw_into(thread, call, (void *)call->arguments[0], call->arguments[1]);
}

/* libc's function draws until it likes the result, so its cost is random too. When the draw is
 * defused it is not called at all. */
static void enter_arc4random_uniform(struct thread *thread, struct call *call)
{
    struct draw draw = random_draw_of(call);
    if (open_call(thread, call) && random_attribute(thread, &draw))
        call->target = (uintptr_t)hook_nothing;
}

static void leave_arc4random_uniform(struct thread *thread, struct call *call)
{
    const uint32_t bound = (uint32_t)call->arguments[0];
    struct draw draw = random_draw_of(call);
    thread->open_call = NULL;
    if (random_attribute(thread, &draw)) {
        random_fill(thread, &call->result, sizeof call->result);
        call->result = bound ? call->result % bound : 0;
    }
    random_record(thread, &draw, sizeof bound);
}

HOOK(getrandom, .enter = random_enter, .leave = leave_getrandom);
HOOK(getentropy, .enter = random_enter, .leave = leave_getentropy);
HOOK(arc4random, .enter = random_enter, .leave = leave_arc4random);
HOOK(arc4random_buf, .enter = random_enter, .leave = leave_arc4random_buf);
HOOK(arc4random_uniform, .enter = enter_arc4random_uniform, .leave = leave_arc4random_uniform);
