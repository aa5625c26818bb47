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

/* Returns NULL, or why the library cannot be had. */
const char *zydis_load(void);

void zydis_decode(struct decoding *decoding);

#endif
