/* Event names from libpfm4. */
#ifndef TOOLS_PERF_NAMES_LIBPFM_H
#define TOOLS_PERF_NAMES_LIBPFM_H

#include "shim/event/event.h"

/* A CPU model, such as `skl`. */
struct libpfm_model {
    const char *name;
    const char *description;
    int32_t number;
    enum event_vendor vendor;
};

struct libpfm_name {
    struct event_spec event;
    const char *description;
};

/* A name may start with any model, as in `skl::uops_issued.any`. */
event_finder libpfm_find;

/* Writes the struct event_answer for a name to stdout. */
void libpfm_write_answer(const char *name);

/* The model of that name, or this machine's for NULL. */
bool libpfm_find_model(const char *name, struct libpfm_model *model);

/* The names of all models, separated by commas. Free it. */
char *libpfm_list_models(void);

/* From now on, a name without a model is that model's. */
void libpfm_prefer_model(const struct libpfm_model *model);

/* From now on, a name that this CPU lacks is taken, with a warning, from the newest model that has
 * it; with a vendor, from that vendor's. Such events are for showing, never for counting. */
void libpfm_search_models(enum event_vendor vendor);

/* Each of the model's events, once for each unit mask. Free the array. */
struct libpfm_name *libpfm_list_names(const struct libpfm_model *model, size_t *count);

#endif
