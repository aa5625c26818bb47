/* xxHash, compiled in, and without vector registers. */
#ifndef SHIM_TRANSLATE_SHARE_HASH_H
#define SHIM_TRANSLATE_SHARE_HASH_H

#define XXH_INLINE_ALL
#define XXH_VECTOR 0 /* XXH_SCALAR */
#include <xxhash.h>

#endif
