/* The one table of settings. A row is a DETSHIM_ variable, a flag of `detshim run`, and a fact that
 * the trace keeps and that runs are compared by. */
#ifndef SHIM_COMMON_SETTINGS_H
#define SHIM_COMMON_SETTINGS_H

#include "shim/common/benchmark_plan.h"
#include "shim/common/text.h"

#define SETTING_PREFIX "DETSHIM_"
/* No setting: `detshim run` names in it the counter of a series' first run, for `auto` to take. The
 * shim removes it, so that every run has the same environment. */
#define SERIES_COUNTER_VARIABLE "DETSHIM_SERIES_COUNTER"

/* In a run's folder, while the run lasts; see shim/launch/translations.h. */
#define TRANSLATIONS_ENTRY ".translations"

enum hook_family {
    HOOKS_ALLOC = 1 << 0,
    HOOKS_RANDOM = 1 << 1,
    HOOKS_MARKER = 1 << 2,
    HOOKS_VALGRIND = 1 << 3,
};

enum callgrind_option {
    CALLGRIND_INSTR_YES = 1 << 0,
    CALLGRIND_INSTR_NO = 1 << 1,
    CALLGRIND_COLLECT_YES = 1 << 2,
    CALLGRIND_COLLECT_NO = 1 << 3,
};

enum defusal {
    DEFUSE_RANDOM = 1 << 0,
    DEFUSE_ASLR = 1 << 1,
    DEFUSE_PURGE = 1 << 2,
    DEFUSE_THREAD_START = 1 << 3,
    DEFUSE_CLOCK = 1 << 4,
    DEFUSE_PID = 1 << 5,
    DEFUSE_ENVIRONMENT = 1 << 6,
    DEFUSE_CPU = 1 << 7,
    DEFUSE_SCHEDULE = 1 << 8,
};

enum profile_detail { PROFILE_LINES = 1 << 0, PROFILE_PATHS = 1 << 1 };

enum {
    DEFUSALS_OF_TRANSLATOR = DEFUSE_CPU | DEFUSE_SCHEDULE,
    DEFUSALS_OF_LAUNCHER = DEFUSE_ENVIRONMENT | DEFUSE_CPU,
    /* In a set: it was given as `all`, which asks for no member that cannot be had. */
    SET_OF_ALL = 1 << 30,
};

struct settings {
    const char *folder; /* empty for the default */
    const char *counter;
    uint64_t hooks; /* enum hook_family */
    uint64_t stack_depth;
    const char *markers;
    uint64_t callgrind; /* enum callgrind_option */
    uint64_t profile;   /* enum profile_detail; `paths` includes `lines` */
    uint64_t seed;
    uint64_t defuse; /* enum defusal */
    const char *keep;
    const char *random_from;
    const char *events;
    uint64_t code_cache_size;
    uint64_t compare_code;
    const char *translations; /* empty to share them within the run */
    const char *serialize;
    const char *irq_event;
    uint64_t quiet;
    const char *benchmark;
    struct benchmark_plan benchmark_plan; /* what that says; zeroed if it is empty */
};

/* The first three are kept as text, and the others as numbers. */
enum setting_type {
    SETTING_PATH, /* text whose outer blanks matter */
    SETTING_TEXT,
    SETTING_LIST, /* text with commas; a flag that is repeated adds to it */
    SETTING_SET,  /* a list of `words`, one bit each */
    SETTING_NUMBER,
    SETTING_SIZE, /* a number that may end in K, M or G */
    SETTING_SWITCH,
};

struct setting {
    const char *variable;
    const char *flag;  /* without the dashes; NULL if only detshim sets it */
    const char *value; /* what the help calls the flag's value; NULL if it takes none */
    const char *help;
    char letter;    /* of the short flag, or 0 */
    bool takes_all; /* a set that may be given as `all` */

    enum setting_type type;
    size_t offset;       /* in struct settings */
    const char *initial; /* the default, as a user would write it; NULL for empty or 0 */
    const char *const *words;
    uint64_t minimum;
    uint64_t maximum;
    const char *expected; /* completes "give ...", for a value that is refused */
    const char *fact;     /* its key in the trace, if it can change a count */
};

extern struct settings settings;
/* Ends with a row that has no variable. */
extern const struct setting setting_table[];

/* Sets every member of `settings`; texts point at what `keep` returns for them. False, with the
 * cause and the remedy in `problem`, if a value is invalid. That setting then has its default. */
bool settings_read(char *const *environment, char *(*keep)(const char *text, size_t length),
                   struct text *problem);

/* The setting that only the translator can serve, as a user would write it; or NULL. */
const char *settings_translator_need(void);

/* The row for an entry of the environment, NAME=VALUE, or NULL. */
const struct setting *setting_of_entry(const char *entry);

/* Appends the setting's present value, spelt in one way however it was given. */
void setting_describe(const struct setting *setting, struct text *text);
void setting_describe_set(const struct setting *setting, uint64_t set, struct text *text);

/* The word for one member of enum defusal. */
const char *settings_name_of_defusal(uint64_t defusal);

/* Whether `environment` lets the entry, NAME=VALUE, through when DETSHIM_KEEP is that list. */
bool settings_keep_variable(const char *entry, const char *keep);

/* The value of a variable, or NULL. */
const char *environment_find(char *const *environment, const char *name);

#endif
