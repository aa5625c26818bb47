/* Names for frames, worked out when first asked for. They come from the symbols kept with a run if
 * there are any, and otherwise from the binary, but only if it is the one that ran. A binary that
 * cannot be used adds a warning to the catalog. */
#ifndef TOOLS_READER_SYMBOLS_SYMBOLS_H
#define TOOLS_READER_SYMBOLS_SYMBOLS_H

#include "tools/reader/symbols/catalog.h"

/* The real function at the frame, or NULL. Cheap: it reads no debug information. */
const char *frame_function(struct frame *frame);
/* At least one location. All strings are the catalog's. */
struct locations frame_locations(struct frame *frame);
/* The real function with no file or line, as cheaply as frame_function. */
const struct location *frame_plain_location(struct frame *frame);
/* Copies the locations into the frame. One with a NULL function gets "module+offset". */
void frame_set_locations(struct frame *frame, const struct location *locations, size_t count);

/* The function of one of the frame's locations, and any others that share its code. */
const char *location_title(const struct frame *frame, const struct location *location);

/* "file.c:12", or failing that "module+0x1f". */
const char *location_text(const struct frame *frame, const struct location *location);

/* "at file.c:12", or failing that "in function", or "at module+0x1f". */
const char *location_phrase(const struct frame *frame, const struct location *location);

/* Closes the binaries, and frees what was found in them. */
void symbols_release(struct catalog *catalog);

#endif
