/* Valgrind's client requests: the macros of valgrind.h and of its tools' headers. */
#ifndef SHIM_BACKEND_SOFT_CLIENT_REQUESTS_H
#define SHIM_BACKEND_SOFT_CLIENT_REQUESTS_H

#include <stdint.h>

/* Before anything is translated. */
void client_requests_start(void);

/* The translator's `client_request`. */
uint64_t client_requests_answer(void *thread, uintptr_t request, uint64_t otherwise);

#endif
