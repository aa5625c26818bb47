/* xxHash, compiled in, and without vector registers. */
#ifndef SHIM_TRANSLATE_SHARE_HASH_H
#define SHIM_TRANSLATE_SHARE_HASH_H

#ifndef __clang_analyzer__ /* which would report on the library's own code */
#define XXH_INLINE_ALL
#endif
#define XXH_VECTOR 0 /* XXH_SCALAR */
#include <xxhash.h>

#endif
