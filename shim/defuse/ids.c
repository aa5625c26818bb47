#include "shim/defuse/ids.h"

#include "shim/common/system.h"
#include "shim/trace/run_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    /* The kernel's ids end at 2^22. These have nine digits, and fit in the id of a CPU clock. */
    FIRST_ID = 100000000,
    ID_COUNT = (1 << 28) - FIRST_ID,
    /* The parent, the group and the session of the run's first process come just before. */
    STRANGERS = 3,
    MOST_IDS = 1 << 17,
    FIRST_SWEEP = 512,
};

struct table {
    uint64_t namespace;
    uint32_t used;
    uint32_t next_sweep;
    struct id_entry entries[MOST_IDS];
};

static struct table *table;
static bool in_force;

static struct id_entry *end_of_entries(void)
{
    return table->entries + __atomic_load_n(&table->used, __ATOMIC_ACQUIRE);
}

static const struct id_entry *find_defused(int32_t defused)
{
    for (const struct id_entry *entry = end_of_entries(); entry-- > table->entries;)
        if (entry->defused == defused)
            return entry;
    return NULL;
}

int32_t ids_real(int32_t defused)
{
    const int32_t sign = defused < 0 && defused > INT32_MIN ? -1 : 1;
    const struct id_entry *const entry =
        in_force && sign * defused >= FIRST_ID - STRANGERS ? find_defused(sign * defused) : NULL;
    return entry && entry->real ? sign * entry->real : defused;
}

int32_t ids_defused(int32_t real)
{
    const int32_t sign = real < 0 && real > INT32_MIN ? -1 : 1;
    if (!in_force || !real)
        return real;
    for (const struct id_entry *entry = end_of_entries(); entry-- > table->entries;)
        if (entry->real == sign * real)
            return sign * entry->defused;
    return real;
}

bool ids_is_of_the_run(int32_t real)
{
    return ids_defused(real) >= FIRST_ID;
}

static void release(struct id_entry *entry)
{
    entry->real = 0;
    __atomic_store_n(&entry->defused, 0, __ATOMIC_RELEASE);
}

/* An id outlives its task, in a signal that is pending or as a group's, so entries are freed late.
 */
static void sweep(void)
{
    uint32_t kept = 0;
    for (struct id_entry *entry = table->entries; entry < end_of_entries(); entry++) {
        const int32_t real = entry->real;
        if (real > 1 && SYSTEM_CALL(SYS_kill, real, 0) == -ESRCH &&
            SYSTEM_CALL(SYS_kill, -real, 0) == -ESRCH)
            release(entry);
        else
            kept++;
    }
    if (2 * kept > table->next_sweep)
        table->next_sweep = 2 * kept;
}

static struct id_entry *add(int32_t defused)
{
    for (struct id_entry *entry = table->entries; entry < table->entries + MOST_IDS; entry++) {
        uint32_t index = (uint32_t)(entry - table->entries);
        int32_t free = 0;
        if (entry >= end_of_entries()) {
            if (!run_memory_extend(entry, sizeof *entry))
                return NULL;
            __atomic_compare_exchange_n(&table->used, &index, index + 1, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED);
        }
        if (!entry->defused && __atomic_compare_exchange_n(&entry->defused, &free, defused, false,
                                                           __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return entry;
    }
    return NULL;
}

struct id_entry *ids_reserve(uint64_t key)
{
    if (!in_force)
        return NULL;
    while (find_defused(FIRST_ID + (int32_t)(key % ID_COUNT)))
        key++;
    struct id_entry *const entry = add(FIRST_ID + (int32_t)(key % ID_COUNT));
    if (entry && entry - table->entries >= table->next_sweep)
        sweep();
    return entry;
}

void ids_bind(struct id_entry *entry, int64_t real)
{
    if (!entry || !in_force || entry->real)
        return;
    if (real < 0) {
        release(entry);
        return;
    }
    /* The kernel has given the id out again. */
    for (struct id_entry *other = table->entries; other < end_of_entries(); other++)
        if (other != entry && other->real == real)
            release(other);
    __atomic_store_n(&entry->real, (int32_t)real, __ATOMIC_RELEASE);
}

bool ids_are_in_force(void)
{
    return in_force;
}

void ids_check_namespace(void)
{
    struct stat facts = {0};
    if (!table)
        return;
    SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &facts, 0);
    if (!table->used)
        table->namespace = facts.st_ino;
    in_force = !facts.st_ino || facts.st_ino == table->namespace;
}

bool ids_start(void)
{
    table = run_memory_map_or_own("ids", sizeof *table, offsetof(struct table, entries[1]));
    ids_check_namespace();
    if (!table || table->used)
        return table;
    const int64_t strangers[STRANGERS] = {SYSTEM_CALL(SYS_getppid), SYSTEM_CALL(SYS_getpgid, 0),
                                          SYSTEM_CALL(SYS_getsid, 0)};
    table->next_sweep = FIRST_SWEEP;
    for (int32_t i = 0; i < STRANGERS; i++)
        if (strangers[i] > 0)
            ids_bind(add(FIRST_ID - 1 - i), strangers[i]);
    return true;
}
