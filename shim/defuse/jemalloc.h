/* jemalloc 5.3.1 times the collection of its thread caches by the clock. An option stops that, but
 * earlier versions complain of it on stderr, so it is given only to an image that knows it. */
#ifndef SHIM_DEFUSE_JEMALLOC_H
#define SHIM_DEFUSE_JEMALLOC_H

/* For every version, at the start of its variable. */
#define JEMALLOC_OPTIONS "dirty_decay_ms:-1,muzzy_decay_ms:-1"
#define JEMALLOC_CACHE_OPTION_NAME "experimental_tcache_gc"
/* In front of those, and never handed on to another image. */
#define JEMALLOC_CACHE_OPTION JEMALLOC_CACHE_OPTION_NAME ":false,"

/* Adds that option to the image's own environment, if purging is defused and a jemalloc knows it.
 */
void jemalloc_start(char **environment);

#endif
