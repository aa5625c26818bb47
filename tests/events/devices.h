#ifndef TESTS_EVENTS_DEVICES_H
#define TESTS_EVENTS_DEVICES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Changes from a unit test's folder to the one that make-devices filled. */
static inline void enter_devices(char *test_program)
{
    *strrchr(test_program, '/') = '\0';
    if (chdir(test_program) != 0 || chdir("../events/devices") != 0) {
        perror("events/devices");
        exit(EXIT_FAILURE);
    }
}

#endif
