/* The file that a page or an export goes to. */
#ifndef TOOLS_VIEWS_VIEW_FILE_H
#define TOOLS_VIEWS_VIEW_FILE_H

#include "tools/render/file.h"

/* As output_file_open, but it never replaces a trace or a pack: `report --html base.pack`, with the
 * page's name forgotten, would otherwise cost the baseline. */
bool view_file_open(struct output_file *file, const char *path);

#endif
