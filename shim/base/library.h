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

/* What a library may ask of the loader, beyond string functions and malloc. A weak import that is
 * not supplied is null. */
struct library_needs {
    const struct library_import *imports; /* ends with a null name; may be NULL */
    /* Shell patterns, with spaces between, for imports that nothing the shim asks of the library
     * depends on. Each becomes a function that returns -1. */
    const char *failing_imports;
    bool has_unused_tls; /* its thread-local variables are never reached */
};

struct library {
    struct elf_object object;
    const char *file_name;
    uintptr_t zeroed_data; /* where the data that is not in the file starts, or 0 */
};

/* These return NULL, or why the library is refused. The text lasts until the next call. */

/* Looks for a name without a slash in the folder that the build found it in, then in the system's.
 * It touches none of the library's pages. */
const char *library_map(struct library *library, const char *file_name);

/* Makes a mapped library ready to call. It makes no system call, so it can wait until the library
 * is needed, whatever the program has done to its root or its rights by then. Any import or
 * relocation that is not known is refused, since the library would fail inside the program. */
const char *library_link(const struct library *library, const struct library_needs *needs);

/* Both at once. */
const char *library_load(struct elf_object *object, const char *file_name,
                         const struct library_needs *needs);

/* The last step of linking, for an object that is mapped already. It can relocate the shim itself:
 * linkers put the relative relocations first, and those need no data. */
void library_relocate(const struct elf_object *library, const struct library_needs *needs,
                      struct text *problem);

/* Runs a function that may use vector registers, as a library's may, and keeps the program's. */
void library_call(void (*function)(void *argument), void *argument);

#endif
