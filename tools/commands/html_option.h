/* --html, for the commands that have a page. */
#ifndef TOOLS_COMMANDS_HTML_OPTION_H
#define TOOLS_COMMANDS_HTML_OPTION_H

#include "tools/cli/command.h"
#include "tools/views/pages.h"

/* clang-format off */
#define HTML_OPTION {"html", 0, "FILE", "also write a page with charts, which needs no network"}
/* clang-format on */

/* NULL if no page is wanted. */
static inline const char *html_path(const struct arguments *arguments)
{
    const char *const path = arguments_text(arguments, "html");
    if (path && (*path == '\0' || *path == '-'))
        usage_error(arguments, "--html takes the name of a file, not '%s'", path);
    return path;
}

#endif
