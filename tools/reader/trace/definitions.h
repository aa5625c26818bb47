#ifndef TOOLS_READER_TRACE_DEFINITIONS_H
#define TOOLS_READER_TRACE_DEFINITIONS_H

#include "tools/reader/trace/image.h"

/* Fills in the image from its definition stream, and gives each thread its chunks. */
void definitions_read(struct image *image);

#endif
