/* How this process image comes to be part of a run: by beginning one, or by inheriting it. */
#ifndef SHIM_LAUNCH_IMAGE_H
#define SHIM_LAUNCH_IMAGE_H

#include "shim/base/message.h"
#include "shim/launch/inheritance.h"

/* A copy of the shim that launches the program hands this to the next one whole, so it points at
 * nothing in the shim's memory. */
struct image {
    char **arguments;
    char **environment; /* with the shim's variables, which a launched program does not see */
    const char *program;
    char shim_path[PATH_MAX];
    struct inheritance inheritance;
    bool first; /* of its run */
    /* What must wait to be said until the image's file exists. */
    char settings_problem[MESSAGE_SIZE];
    char counter_warning[MESSAGE_SIZE];
    char defusal_warning[MESSAGE_SIZE];
};

extern struct image image;

/* Reads the settings, and finds or begins the run. The first four members must be set. It may
 * execute the image again, or refuse to start. */
void image_join_run(const char *(*prepare_translator)(void));

/* The same in the second copy of the shim. */
void image_take_over(const struct image *earlier);

/* Goes on without these defusals. A first image that was asked for them by name is refused. */
void image_forgo(uint64_t defusals, const char *reason);

void image_warn_of_defusal(const char *warning);

/* The shim's opening line, if this is the first image. */
void image_announce(void);

void image_give_warnings(void);

#endif
