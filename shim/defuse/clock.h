/* The defused clock.
 *
 * It moves by a microsecond at each reading, with the work of the threads, and to the deadline of a
 * wait that runs out. Work moves it in whole steps, and a thread's first work not at all, so that a
 * small edit of the program seldom changes a reading.
 *
 * Each process has a clock of its own, which catches up when it reaps a child or sees a new file,
 * until the scheduler gives them all one. */
#ifndef SHIM_DEFUSE_CLOCK_H
#define SHIM_DEFUSE_CLOCK_H

#include "shim/core/lifecycle.h"
#include "shim/core/thread.h"

#include <time.h>

/* Work is instructions, and a fixed number of them for each system call. */
enum { WORK_PER_NANOSECOND = 4, WORK_PER_SYSTEM_CALL = 1024 };

/* The date at which the run began, in nanoseconds since 1970. */
struct clock_dates {
    int64_t defused;
    int64_t real;
};

extern const struct lifecycle clock_lifecycle;

/* Hooks the readings. `inherited` is the elapsed time as the image inherits it. */
void clock_start(uint64_t inherited);

/* From now on the elapsed time is kept there. */
void clock_share(int64_t *place);

struct clock_dates clock_dates(void);

/* Nanoseconds since the run began. */
int64_t clock_elapsed(void);
void clock_advance_to(int64_t time);

/* What a clock, by the kernel's id, showed when the run began. */
int64_t clock_origin(int32_t clock);
/* The same for whichever clock a deadline is on, which its size tells. */
int64_t clock_origin_of(int64_t deadline);
bool clock_is_of_cpu_time(int32_t clock);

/* A reading in nanoseconds, later than the one before. The thread's count must be up to date. */
int64_t clock_read(struct thread *thread, int32_t clock);

uint64_t clock_work(const struct thread *thread);

/* Lets time pass for the thread's work so far. `promptly`: in small steps and from now on, since a
 * timer is running. Returns how much more work makes the next step. */
uint64_t clock_charge(struct thread *thread, bool promptly);

/* Called before each reading of the time of day or the monotonic time, if it is set. */
extern void (*clock_before_reading)(void);

/* A timespec, or with a unit of 1000 a timeval, in the program's memory, as nanoseconds. */
enum { TIME_INVALID = -1 };
#define TIME_NEVER INT64_MAX
#define LONGEST_ELAPSED INT64_C(4000000000000000000)
int64_t clock_load_time(uintptr_t address, int64_t unit);

struct timespec clock_timespec(int64_t time);

#endif
