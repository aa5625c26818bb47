/* Defusing and recording draws of randomness.
 *
 * The real function or system call always runs, so errors, short counts and cancellation are the
 * kernel's own. What it delivered is then overwritten from the thread's stream. */
#ifndef SHIM_DEFUSE_RANDOM_H
#define SHIM_DEFUSE_RANDOM_H

#include "shim/core/lifecycle.h"
#include "shim/hook/open_call.h"

struct draw {
    const char *source; /* a string constant */
    struct stack_place place;
    struct instant entry;
    /* Filled in by random_attribute. */
    struct module *module;
    bool defused;
};

extern const struct lifecycle random_lifecycle;

/* The next bytes of the thread's stream. */
void random_fill(struct thread *thread, void *buffer, size_t size);

/* Repeatable bytes that leave the stream where it is, for a draw that only some counters see. */
void random_fill_aside(const struct thread *thread, void *buffer, size_t size);

/* Finds the module that the draw is made for. Returns whether it is to be defused. */
bool random_attribute(struct thread *thread, struct draw *draw);

void random_record(struct thread *thread, const struct draw *draw, size_t size);

/* Attributes, defuses and records a draw that has filled one buffer. */
void random_draw(struct thread *thread, struct draw *draw, void *buffer, size_t size);

/* The draw that a hook's call is. */
struct draw random_draw_of(const struct call *call);

hook_handler random_enter;

/* Replaces the bytes that the kernel gave the image at AT_RANDOM. */
void random_start(uint64_t key);

#endif
