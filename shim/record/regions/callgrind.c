#include "shim/record/regions/callgrind.h"

#include "shim/common/settings.h"
#include "shim/record/regions/markers.h"
#include "shim/trace/file.h"
#include "shim/trace/warning.h"

#define LAST_PART "at exit"

/* Callgrind's options give the two switches their first positions. Where the settings do not, a
 * switch is on until the program first uses it, and a request that may turn it on then shows that
 * it was off. */
struct callgrind_switch {
    bool on;
    bool known;
};

uint32_t callgrind_generation;

/* Guards all that follows. It is taken before definitions_lock. */
static struct lock lock;
static struct callgrind_switch instrumentation;
static struct callgrind_switch collection; /* of a thread that has not toggled it */
static struct name *part;                  /* NULL until some thread collects for it */
static uint64_t dumps;
static bool requested; /* by this process; until then its part is withdrawn */

static struct callgrind_switch first_position(uint64_t yes, uint64_t no)
{
    return (struct callgrind_switch){!(settings.callgrind & no), settings.callgrind & (yes | no)};
}

/* A forked child keeps the switches, and has parts of its own. */
static void start_file(void)
{
    if (!(settings.hooks & HOOKS_VALGRIND))
        return;
    if (!callgrind_generation++) {
        instrumentation = first_position(CALLGRIND_INSTR_YES, CALLGRIND_INSTR_NO);
        collection = first_position(CALLGRIND_COLLECT_YES, CALLGRIND_COLLECT_NO);
    }
    lock_reset(&lock);
    part = NULL;
    dumps = 0;
    requested = false;
}

static void reset_thread(struct thread *thread)
{
    thread->callgrind_generation = 0;
    thread->callgrind_toggled &= thread->identity.origin == TRACE_ORIGIN_FORK;
    thread->shared_region = NULL;
}

const struct lifecycle callgrind_lifecycle = {.file_started = start_file,
                                              .thread_reset = reset_thread};

/* A vfork child shares these variables, but to Callgrind it is another process. */
static bool takes_part(const struct thread *thread)
{
    return thread->identity.origin != TRACE_ORIGIN_VFORK;
}

static void follow_switches(struct thread *thread)
{
    const bool collects =
        takes_part(thread) && instrumentation.on && collection.on != thread->callgrind_toggled;
    const bool begins_part = collects && !part;
    if (begins_part && !(part = name_create(LAST_PART)))
        trace_file_note_loss(TRACE_LOSS_MEMORY, "there is no memory to follow a client request");
    if (begins_part && part && !requested)
        name_replace(part, "");
    markers_share(thread, collects ? part : NULL, begins_part);
    thread->callgrind_generation = callgrind_generation;
}

void callgrind_catch_up(struct thread *thread)
{
    lock_take(&lock);
    follow_switches(thread);
    lock_release(&lock);
}

bool callgrind_concerns_all(enum callgrind_request request)
{
    return request != CALLGRIND_TOGGLE || !__atomic_load_n(&collection.known, __ATOMIC_RELAXED);
}

static void end_part(const char *text)
{
    if (part)
        name_replace(part, text);
    part = NULL;
}

static void learn_that_it_was_off(struct callgrind_switch *which)
{
    if (which->known)
        return;
    *which = (struct callgrind_switch){.on = false, .known = true};
    end_part("");
}

static void dump(const char *label)
{
    char buffer[32];
    struct text numbered = text_in(buffer, sizeof buffer);
    text_format(&numbered, "dump %lu", ++dumps);
    end_part(*label ? label : buffer);
}

static void apply(struct thread *thread, enum callgrind_request request, const char *label)
{
    switch (request) {
    case CALLGRIND_START:
        learn_that_it_was_off(&instrumentation);
        instrumentation.on = true;
        break;
    case CALLGRIND_STOP:
        instrumentation = (struct callgrind_switch){.on = false, .known = true};
        break;
    case CALLGRIND_TOGGLE:
        if (!collection.known)
            trace_warn("the first CALLGRIND_TOGGLE_COLLECT was taken to switch collection on; "
                       "confirm that with --callgrind collect-atstart=no, or else give yes");
        learn_that_it_was_off(&collection);
        thread->callgrind_toggled = !thread->callgrind_toggled;
        break;
    case CALLGRIND_ZERO:
        end_part("");
        break;
    case CALLGRIND_DUMP:
        dump(label);
        break;
    }
}

void callgrind_serve(struct thread *thread, enum callgrind_request request, const char *label)
{
    if (!takes_part(thread))
        return;
    lock_take(&lock);
    if (callgrind_concerns_all(request))
        __atomic_add_fetch(&callgrind_generation, 1, __ATOMIC_RELEASE);
    if (!requested && part)
        name_replace(part, LAST_PART);
    requested = true;
    apply(thread, request, label);
    follow_switches(thread);
    lock_release(&lock);
}
