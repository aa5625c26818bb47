/* What lies behind a descriptor: whether a call on it can block, and whether its other end is in
 * the run. */
#ifndef SHIM_SCHEDULE_DESCRIPTORS_H
#define SHIM_SCHEDULE_DESCRIPTORS_H

#include <stdbool.h>
#include <stdint.h>

enum reach {
    REACH_NONE,    /* it never waits: a file, or an invalid descriptor */
    REACH_INSIDE,  /* only the run can make it ready */
    REACH_EITHER,  /* the outside can too, as with a socket that listens */
    REACH_OUTSIDE, /* a terminal, the network, another program's pipe */
};

struct descriptor {
    enum reach reach;
    bool socket;
    uint64_t channel; /* the inode of a pipe, or 0 */
    bool loopback;    /* it is connected to a port of the run's */
};

struct descriptor descriptor_examine(int32_t number);

/* In the run's first process: its pipes and sockets are the outside's. */
void descriptors_note_inherited(void);

/* For a socket that listens or has connected: its port is the run's. */
void descriptors_note_port(int32_t number);

/* Whether a socket address in the program's memory has such a port. */
bool descriptors_is_port_of_run(uintptr_t address);

#endif
