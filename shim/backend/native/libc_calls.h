/* Applying the rules for system calls at the functions through which libc makes them. */
#ifndef SHIM_BACKEND_NATIVE_LIBC_CALLS_H
#define SHIM_BACKEND_NATIVE_LIBC_CALLS_H

void libc_calls_attach(void);

#endif
