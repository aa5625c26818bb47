/* Saving the file of a plugin that is deleted, or was never on a disk. */
#ifndef SHIM_STACK_PLUGIN_FILES_H
#define SHIM_STACK_PLUGIN_FILES_H

#include "shim/base/elf.h"

/* Under definitions_lock. A file that is gone is saved now, and any other is held until the image
 * ends. A path through a descriptor, which means nothing later, is replaced by the file's own name.
 * Returns the id that a copy has or would have, or 0. */
uint64_t plugin_files_note(const char **path, const Elf64_Ehdr *header, uintptr_t bias);

/* As the image ends: saves those that have been deleted or replaced since. Takes the lock. */
void plugin_files_save_deleted(void);

#endif
