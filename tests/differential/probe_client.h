/* What a program can ask of probe_client_x86_64.c, in the sixth argument of getpid or kill. */
#ifndef TESTS_DIFFERENTIAL_PROBE_CLIENT_H
#define TESTS_DIFFERENTIAL_PROBE_CLIENT_H

enum {
    PLEASE_ANSWER = 0x5e9b0011, /* with ANSWER, and without the kernel */
    PLEASE_REPEAT = 0x5e9b0012, /* make it ATTEMPTS times, and then return ANSWER */
    PLEASE_SIGNAL = 0x5e9b0013, /* with SIGUSR1, during the next stop at the first argument */
    PLEASE_COUNT = 0x5e9b0014,  /* return how many stops have been made there since */
    ANSWER = 4242,
    ATTEMPTS = 3,
};

#endif
