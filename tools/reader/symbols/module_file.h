/* Finding a module's file on this machine: the one that the run had, and no other. */
#ifndef TOOLS_READER_SYMBOLS_MODULE_FILE_H
#define TOOLS_READER_SYMBOLS_MODULE_FILE_H

#include "tools/reader/symbols/catalog.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

struct module_file {
    Dwfl *session; /* end it */
    Dwfl_Module *module;
    struct stat status;
};

bool module_files_are_same(const struct module_file *one, const struct module_file *other);

/* Zeros, and a warning in the catalog, if neither its path nor a saved copy has it. */
struct module_file module_file_open(const struct module *module);

#endif
