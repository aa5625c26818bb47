/* From the name of a counter, or `auto`, to a choice that works on this machine. */
#ifndef SHIM_COUNTER_CHOOSE_H
#define SHIM_COUNTER_CHOOSE_H

#include "shim/counter/activate.h"
#include "shim/counter/assess.h"

static const bool translator_exists = CPU_IS_X86;
#define NO_TRANSLATOR "the translator is for x86-64 only"

struct counter_request {
    const char *name;
    event_finder *libpfm;
    /* Prepares the translator. Returns NULL, or why it cannot run. */
    const char *(*prepare_translator)(void);
};

/* Settles on a counter. False, with the cause and the remedy in `message`, if the name is unknown
 * or the counter cannot be had. On success a `message` that is not empty is a warning. */
bool counter_choose(const struct counter_request *request, struct counter_choice *choice,
                    struct text *message);

#endif
