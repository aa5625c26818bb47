/* The shim's memory. All of it lies in one area far from the program's mappings, so that its growth
 * never moves them. Only what is in use is mapped, which keeps it small under RLIMIT_AS. Nothing
 * is given back: users recycle what they have. Every function here is safe across fork. */
#ifndef SHIM_BASE_MEMORY_H
#define SHIM_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

extern size_t memory_page_size;

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & -power_of_two;
}

/* `start` is where the area begins, or 0 to have that chosen. */
void memory_start(size_t page_size, uintptr_t start);

/* Unmaps all of it, once another copy of the shim has taken over. */
void memory_end(void);

bool memory_is_own(uintptr_t address);

/* Zeroed pages with the given PROT_ bits, or NULL. PROT_NONE holds a place to map over later. */
void *memory_map(size_t size, int32_t protection);

/* The start of a file, mapped with these MAP_ flags. Returns the address or a negative error. */
int64_t memory_map_file(size_t size, int32_t protection, int32_t flags, int64_t file);

/* Writable pages, of which few are ever touched and none is huge. They are followed by `room` bytes
 * of addresses that only memory_map_in_room maps; without room, such mappings merge. */
void *memory_map_sparse(size_t size, size_t room);
bool memory_map_in_room(void *pages, size_t size);

/* The translator's tables fill with a large program's code, and a huge page costs less than a fifth
 * of its small pages do. The functions for dense memory give huge pages once this has been told of
 * such a program, and are otherwise the plain ones. */
void memory_note_program_size(size_t size);
/* As memory_map_sparse. It is the last 2 MiB that are dense. */
void *memory_map_dense(size_t size, size_t room);

/* Only the addresses, for a mapping that the caller makes and soon removes. */
void *memory_place(size_t size);

/* Puts inaccessible pages in the place of whatever is mapped there. */
void memory_vacate(void *pages, size_t size);

/* Puts zeroed, writable pages there. */
void memory_renew(void *pages, size_t size);

/* Zeroed and aligned to 16 bytes, for the life of the process; or NULL. */
void *memory_keep(size_t size);
char *memory_keep_string(const char *string, size_t length);

/* For what memory_keep gave and is no longer used. Large pieces then take no physical memory. */
void memory_release(void *memory, size_t size);

/* Moves an array, which starts as NULL with a capacity of 0, to one of twice the capacity. False
 * without memory. */
#define MEMORY_DOUBLE(items, capacity)                                                             \
    memory_double((void **)&(items), &(capacity), sizeof(__typeof__(*(items))))
bool memory_double(void **items, size_t *capacity, size_t item_size);

/* A buffer that grows at its end. One that has been opened never moves, but takes a mapping and a
 * page table of its own. For a small array, start with just `moves` set: then it may move whenever
 * it grows. */
struct area {
    uint8_t *base;
    size_t capacity;
    size_t mapped;
    size_t used;
    int32_t protection;
    bool moves;
};

void area_open(struct area *area, size_t capacity, int32_t protection);
void area_open_dense(struct area *area, size_t capacity, int32_t protection);
bool area_grow(struct area *area, size_t size);

/* Makes sure that `size` bytes can be written at base + used. */
static inline bool area_has_room(struct area *area, size_t size)
{
    return area->mapped - area->used >= size || area_grow(area, size);
}

/* Aligned to 8 bytes and not zeroed; or NULL. */
void *area_take(struct area *area, size_t size);

#endif
