/* What is known of each address that a stack has passed through. Under definitions_lock. */
#ifndef SHIM_STACK_FRAMES_H
#define SHIM_STACK_FRAMES_H

#include "shim/stack/rules.h"

/* All but `id` is constant, and the structure stays valid for ever. */
struct frame {
    uintptr_t address; /* within the instruction */
    struct module *module;
    struct unwind_rule rule;
    struct trace_id id;
};

/* NULL without memory. */
struct frame *frame_at(uintptr_t address);

/* 0 for NULL. */
uint32_t frame_id(struct frame *frame);

/* Takes the lock itself, and learns the frames that earlier children had to. */
void frames_prepare_fork(void);

/* After a fork that caught the tables half changed. */
void frames_forget_all(void);

#endif
