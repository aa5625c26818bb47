/* Protection keys. A thread can close a key to data access and still run the code under it, which
 * the translator must then be able to read. Until the program uses a key, nothing here touches the
 * register of rights, which not every CPU has. */
#ifndef SHIM_TRANSLATE_CACHE_KEYS_H
#define SHIM_TRANSLATE_CACHE_KEYS_H

#include <stddef.h>
#include <stdint.h>

/* Under translate_lock: the range has been put under the key, or has moved. */
void keys_note_use(int32_t key, uintptr_t start, size_t size);
void keys_note_move(uintptr_t old_start, uintptr_t start, size_t size);

/* Under translate_lock: the bits of the register of rights that may forbid reading the range. */
uint32_t keys_guarding(uintptr_t start, size_t size);

/* Opens every key for the calling thread. Returns the rights to restore. */
uint32_t keys_open(void);
void keys_restore(uint32_t rights);

/* Copies the program's bytes, whatever key they are under. */
void *keys_read(void *copy, uintptr_t address, size_t size);

#endif
