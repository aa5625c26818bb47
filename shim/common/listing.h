/* Reading a folder without opendir, which would use the program's heap. */
#ifndef SHIM_COMMON_LISTING_H
#define SHIM_COMMON_LISTING_H

#include <stddef.h>
#include <stdint.h>

struct folder_listing {
    int64_t descriptor; /* negative if the folder could not be opened */
    size_t at;
    size_t length;
    _Alignas(uint64_t) char entries[1024];
};

void listing_open(struct folder_listing *folder, const char *path);

/* Skips names that start with a dot. NULL at the end, and if the folder could not be opened. */
const char *listing_next(struct folder_listing *folder);

void listing_rewind(struct folder_listing *folder);

void listing_close(struct folder_listing *folder);

#endif
