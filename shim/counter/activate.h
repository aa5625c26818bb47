/* The counter behind each choice. */
#ifndef SHIM_COUNTER_ACTIVATE_H
#define SHIM_COUNTER_ACTIVATE_H

#include "shim/counter/counter.h"

/* The counter for a choice, made in this process or inherited. It replaces the one before. */
const struct counter *counter_activate(const struct counter_choice *choice);

/* On a paused thread whose perf events were stopped from outside: flags the interval and opens new
 * ones. Does nothing to a counter that has none. */
void counter_restart_events(const struct counter *counter, struct counter_thread *thread);

/* The name of a kind below COUNTER_NAMED_KINDS. */
const char *counter_kind_name(enum counter_kind kind);

#endif
