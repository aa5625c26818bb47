/* The table of the run's defused ids, for processes, threads, groups and sessions.
 *
 * A defused id follows from the logical one. It lies above every real id, so none can name a
 * stranger's process, and a call may be given either kind. */
#ifndef SHIM_DEFUSE_IDS_H
#define SHIM_DEFUSE_IDS_H

#include <stdbool.h>
#include <stdint.h>

struct id_entry {
    int32_t defused; /* 0 while the entry is free */
    int32_t real;    /* 0 until the task has started */
};

/* False without memory. */
bool ids_start(void);

/* In a new process. One in another namespace of ids, which the table cannot serve, keeps its own.
 */
void ids_check_namespace(void);
bool ids_are_in_force(void);

/* An entry for a task that is about to start, or NULL. */
struct id_entry *ids_reserve(uint64_t key);
/* By the task and by its creator, whichever comes first. An error frees the entry. */
void ids_bind(struct id_entry *entry, int64_t real);

/* An id that the table lacks comes back as it is. A negative one names a process group. */
int32_t ids_defused(int32_t real);
int32_t ids_real(int32_t defused);

/* Whether the real id is that of a task that the run has started. */
bool ids_is_of_the_run(int32_t real);

#endif
