/* The copies of plugins and perf maps that the shim saves beside a trace. */
#ifndef TOOLS_READER_TRACE_SAVED_FILES_H
#define TOOLS_READER_TRACE_SAVED_FILES_H

#include "tools/reader/trace/image.h"

/* The module of a definition. `file_id` names any saved copy, and is 0 if there can be none. */
struct module *saved_files_module(const struct image *image, const char *path, const char *build_id,
                                  uint64_t file_id);

/* The module of the image's generated code: one of its own if it has a perf map, and otherwise the
 * catalog's `no_module`. */
struct module *saved_files_generated_module(const struct image *image);

/* Saves the perf maps of the processes in the folder that started after `since` and were killed,
 * and so could not. Only right just after the run, before their ids are used again. */
void saved_files_rescue_maps(const char *folder, uint64_t since);

#endif
