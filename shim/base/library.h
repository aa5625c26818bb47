/* Private copies of shared libraries.
 *
 * Linking libunwind would put its _Unwind_ symbols into the program, and dlopen would use the
 * program's heap and bind the library to functions that the program may have replaced. So the shim
 * maps a library into its own area and supplies every import. The loader never learns of it. Its
 * constructors do not run, its dependencies are not loaded, and it has no thread-local storage. */
#ifndef SHIM_BASE_LIBRARY_H
#define SHIM_BASE_LIBRARY_H

#include "shim/base/elf.h"

struct library_import {
    const char *name;
    void (*function)(void);
};

#define LIBRARY_IMPORT(name, function)                                                             \
    {                                                                                              \
        name, (void (*)(void))(function)                                                           \
    }

/* Looks for the file in the folder that the build found it in, then in the system's. `imports`
 * ends with a null name; string functions and malloc are supplied anyway. Any other import is
 * null if it is weak, and otherwise a function that returns -1. Returns 0 or -errno. */
int32_t library_load(struct elf_object *library, const char *file_name,
                     const struct library_import *imports);

/* Runs a function that may use vector registers, as a library's may, and keeps the program's. */
void library_call(void (*function)(void *argument), void *argument);

#endif
