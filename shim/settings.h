/* The DETSHIM_ variables. */
#ifndef SHIM_SETTINGS_H
#define SHIM_SETTINGS_H

#include "shim/common/text.h"

#define SETTING_PREFIX "DETSHIM_"

enum hook_family { HOOKS_ALLOC = 1 << 0, HOOKS_RANDOM = 1 << 1, HOOKS_MARKER = 1 << 2 };

enum defusal {
    DEFUSE_RANDOM = 1 << 0,
    DEFUSE_ASLR = 1 << 1,
    DEFUSE_PURGE = 1 << 2,
    DEFUSE_THREAD_START = 1 << 3,
    DEFUSE_CLOCK = 1 << 4,
    DEFUSE_PID = 1 << 5,
};

struct settings {
    const char *folder; /* empty for the default */
    const char *counter;
    const char *markers;
    const char *random_from;
    const char *events;
    uint32_t hooks;  /* enum hook_family */
    uint32_t defuse; /* enum defusal */
    uint64_t stack_depth;
    uint64_t seed;
    uint64_t code_cache_size;
    bool quiet;
};

extern struct settings settings;

/* False, with the cause and the remedy in `problem`, if a value is invalid. That setting then has
 * its default, and the others are still read. */
bool settings_read(char *const *environment, struct text *problem);

/* For an entry of the environment: whether it looks like a setting, but is none. */
bool settings_is_unknown(const char *entry);

void settings_describe_hooks(struct text *text);
void settings_describe_defuse(struct text *text);

/* The value of a variable, or NULL. */
const char *environment_find(char *const *environment, const char *name);

#endif
