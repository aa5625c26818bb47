/* Decoding any instruction, slowly, with a private copy of Zydis. */
#ifndef SHIM_X86_ZYDIS_H
#define SHIM_X86_ZYDIS_H

#include "shim/x86/shape.h"

struct decoding {
    const uint8_t *bytes;
    size_t available;
    /* The results. */
    enum decode_result result;
    struct shape shape;
    size_t key_length; /* how many bytes decide the shape; 0 if that is not known */
};

/* These return NULL, or why the library cannot be had. Loading maps it and links it. */
const char *zydis_map(void);
const char *zydis_load(void);

/* Loads the library if need be. Without it, every instruction is invalid. */
void zydis_decode(struct decoding *decoding);

#endif
