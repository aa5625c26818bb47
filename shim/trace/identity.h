/* Logical ids: each follows from its creator's and from the order of creation. */
#ifndef SHIM_TRACE_IDENTITY_H
#define SHIM_TRACE_IDENTITY_H

#include "include/detshim_trace.h"

/* A bijection in which every bit of the input affects every bit of the result. */
static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline struct trace_identity identity_of_child(uint64_t creator_key, uint32_t ordinal,
                                                      enum trace_origin origin)
{
    return (struct trace_identity){
        .key = scramble(creator_key + scramble((uint64_t)ordinal << 8 | origin)),
        .creator_key = creator_key,
        .ordinal = ordinal,
        .origin = origin,
    };
}

#endif
