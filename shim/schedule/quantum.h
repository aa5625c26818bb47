/* When a running thread's turn ends: after a quantum of work, and early in a spin. Both are tested
 * only at the program's own backward branches, indirect jumps and `pause` instructions. */
#ifndef SHIM_SCHEDULE_QUANTUM_H
#define SHIM_SCHEDULE_QUANTUM_H

#include "shim/schedule/tasks.h"

/* The tests cost time, so a process has none until another thread or a timer may need the turn
 * while this one computes. Call it before the thread runs the program. */
void quantum_add_probes_if_needed(struct task *task, bool translating);

/* Waits for the turn, delivers the timers that fell due meanwhile, and starts a quantum. */
void quantum_await(struct thread *thread);

/* Lets every other ready thread go first. */
void quantum_yield(struct thread *thread);

/* On the way into the shim or out of it: makes sure of the turn, lets time pass for the thread's
 * work, and ends the turn if that is due. False if the schedule is given up. */
bool quantum_check(struct thread *thread);

#endif
