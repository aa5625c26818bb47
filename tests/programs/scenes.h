/* For a program with several scenes, one of which its first argument names. With no argument it
 * lists them. */
#ifndef TESTS_PROGRAMS_SCENES_H
#define TESTS_PROGRAMS_SCENES_H

#include "tests/hosts/host.h"

struct scene {
    const char *name;
    void (*play)(void);
};

#define SCENE(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }

static inline int play_scene(const char *name, const struct scene *scenes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!name)
            puts(scenes[i].name);
        if (name && !strcmp(name, scenes[i].name)) {
            scenes[i].play();
            puts("ok");
            return 0;
        }
    }
    return name != NULL;
}

#endif
