/* Event names from libpfm4. */
#ifndef TOOLS_PERF_NAMES_LIBPFM_H
#define TOOLS_PERF_NAMES_LIBPFM_H

#include "shim/event/event.h"

/* A CPU model, such as `skl`. */
struct library_model {
    const char *name;
    const char *description;
    int32_t number;
    enum event_vendor vendor;
};

struct library_name {
    struct event_spec event;
    const char *description;
};

/* For event_context.library. A name may start with any model, as in `skl::uops_issued.any`. */
enum event_lookup library_find(struct span name, struct event_spec *event, struct text *message);

/* This machine's, with names looked up in libpfm4. */
struct event_context library_context(void);

/* The model of that name, or this machine's for NULL. */
bool library_find_model(const char *name, struct library_model *model);

/* The names of all models, separated by commas. Free it. */
char *library_list_models(void);

/* From now on, a name without a model is that model's. */
void library_prefer_model(const struct library_model *model);

/* From now on, a name that this CPU lacks is taken, with a warning, from the newest model that has
 * it; with a vendor, from that vendor's. Such events are for showing, never for counting. */
void library_search_models(enum event_vendor vendor);

/* Each of the model's events, once for each unit mask. Free the array. */
struct library_name *library_list_names(const struct library_model *model, size_t *count);

#endif
