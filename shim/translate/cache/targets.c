#include "shim/translate/cache/targets.h"

#include "shim/base/assert.h"

enum {
    LEAST_MISSES = 251,
    TABLE_WORDS = (TARGETS_FIRST_SIZE + TARGETS_SECOND_SIZE) / sizeof(uint64_t)
};

static uint64_t *first_table(struct translated_thread *thread, enum target_table table)
{
    return (uint64_t *)((uint8_t *)thread + table);
}

static uint64_t *second_entry(uint64_t *first, uintptr_t address)
{
    const uint32_t low = (uint32_t)address;
    const uint16_t slot = (uint16_t)((__builtin_bswap32(low) * 9 + low) * 4);
    return first + TARGETS_FIRST_SIZE / sizeof *first + slot / 2;
}

static bool is_key(uint64_t word)
{
    return (int64_t)word < 0;
}

/* Zero is the key of address 0, so where that address is looked up, 1 stands for no entry. */
static void clear_key(uint64_t *first, volatile uint64_t *key)
{
    *key = key == first || key == second_entry(first, 0);
}

/* A write that changes nothing, so that a new page faults once and not twice. Every writer holds
 * the lock, so it need not be atomic. */
static void touch(uint64_t *word) /* NOLINT(*-non-const-parameter) */
{
    __asm__ volatile("orq $0, %0" : "+m"(*word));
}

void targets_start(struct translated_thread *thread)
{
    uint64_t *const tables[] = {first_table(thread, TARGETS_OF_RETURNS),
                                first_table(thread, TARGETS_OF_JUMPS)};
    for (size_t i = 0; i < 2; i++) {
        clear_key(tables[i], tables[i]);
        clear_key(tables[i], second_entry(tables[i], 0));
    }
}

void targets_add(struct translated_thread *thread, enum target_table table, uintptr_t address,
                 const uint8_t *code)
{
    uint64_t *const first = first_table(thread, table);
    uint64_t *const entry = first + (uint16_t)address;
    ASSERT(translate_lock.state != LOCK_FREE);
    touch(entry);
    for (uint64_t *rival = entry == first ? entry : entry - 1; rival <= entry + 1; rival++) {
        if (!is_key(*rival))
            continue;
        uint64_t *const moved = second_entry(first, -*rival);
        moved[0] = rival[0];
        moved[1] = rival[1];
        clear_key(first, rival);
    }
    /* The number varies, so that a loop of the program does not always promote the same target. */
    if (!thread->misses_left)
        thread->misses_left = LEAST_MISSES + thread->base.counter.count % LEAST_MISSES;
    entry[0] = -address;
    entry[1] = (uintptr_t)code;
}

void targets_offer(struct translated_thread *thread, enum target_table table, uintptr_t address,
                   const uint8_t *code)
{
    uint64_t *const first = first_table(thread, table);
    uint64_t *entry = first + (uint16_t)address;
    touch(entry);
    if (entry[0] == -address)
        return;
    if (is_key(entry[0]) || is_key(entry[1]) || (entry != first && is_key(entry[-1]))) {
        entry = second_entry(first, address);
        touch(entry);
        if (is_key(entry[0]))
            return;
    }
    entry[0] = -address;
    entry[1] = (uintptr_t)code;
}

const uint8_t *targets_find(struct translated_thread *thread, enum target_table table,
                            uintptr_t address)
{
    const uint64_t *const entry = first_table(thread, table) + (uint16_t)address;
    return __atomic_load_n(entry, __ATOMIC_RELAXED) == -address ? (const uint8_t *)entry[1] : NULL;
}

void targets_remove(enum target_table table, uintptr_t address)
{
    for (struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread)) {
        uint64_t *const first = first_table(thread, table);
        uint64_t *const keys[] = {first + (uint16_t)address, second_entry(first, address)};
        for (size_t i = 0; i < 2; i++)
            if (*keys[i] == -address)
                clear_key(first, keys[i]);
    }
}

/* Values stay: a thread that has just matched a key may still be about to load its value. */
static void clear_table(uint64_t *first)
{
    for (uint64_t *word = first; word < first + TABLE_WORDS; word++)
        if (is_key(*word))
            clear_key(first, word);
}

void targets_remove_all(struct translated_thread *thread)
{
    clear_table(first_table(thread, TARGETS_OF_RETURNS));
    clear_table(first_table(thread, TARGETS_OF_JUMPS));
}
