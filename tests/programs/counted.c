/* counted SCENARIO [ITERATIONS [ROUNDS]]: short programs for counters that are read in hardware.
 *
 * Every scenario has regions named `short` and `long`, which run the same code for 1 and for
 * 1 + ITERATIONS iterations of two instructions. A true count of `long` is therefore that of
 * `short` plus twice ITERATIONS. Little else runs, because the model PMU single-steps all of it. */
#include "include/detshim.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_FREE_DESCRIPTOR = 3, CROWD = 3, LARGEST_PAGE = 65536 };

static uint64_t iterations = 100;
static uint64_t rounds = 1;
static char **arguments;

static void require(int condition)
{
    if (!condition)
        abort();
}

static void spin(uint64_t count)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(count) : : "cc");
#endif
}

__attribute__((noinline)) static void region(const char *name, uint64_t count)
{
    detshim_begin(name);
    spin(count);
    detshim_end(name);
}

static void loops(void)
{
    for (uint64_t round = 0; round < rounds; round++) {
        region("short", 1);
        region("long", 1 + iterations);
    }
}

static void allocations(void)
{
    for (uint64_t round = 0; round < rounds; round++) {
        void *volatile block = malloc(24 + round);
        block = realloc(block, 200);
        free(block);
    }
    loops();
}

__attribute__((noinline)) static void touch(const char *name, volatile char *pages, size_t count)
{
    detshim_begin(name);
    for (size_t page = 0; page < count; page++)
        pages[page * LARGEST_PAGE] = 1;
    detshim_end(name);
}

/* The region `stores` runs the same instructions whatever ITERATIONS is, and takes that many
 * faults. */
static void faults(void)
{
    enum { PAGES = 100 };
    const size_t size = (size_t)PAGES * LARGEST_PAGE;
    char *const pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch("before", pages + iterations * LARGEST_PAGE, PAGES - iterations);
    touch("stores", pages, PAGES);
}

static void locks(void)
{
    static atomic_uint total;
    detshim_begin("locks");
    for (uint64_t done = 0; done < iterations; done++)
        total++;
    detshim_end("locks");
    loops();
}

static void on_signal(int number)
{
    (void)number;
    loops();
}

static void signals(void)
{
    signal(SIGUSR1,
           on_signal); // NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): raised here
    raise(SIGUSR1);
}

static void *loops_on_thread(void *barrier)
{
    loops();
    if (barrier)
        pthread_barrier_wait(barrier);
    return NULL;
}

/* All alive at once. */
static void crowd(void)
{
    pthread_t threads[CROWD];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, CROWD);
    for (size_t at = 0; at < CROWD; at++)
        require(pthread_create(&threads[at], NULL, loops_on_thread, &barrier) == 0);
    for (size_t at = 0; at < CROWD; at++)
        pthread_join(threads[at], NULL);
}

/* One after another. */
static void relay(void)
{
    for (size_t at = 0; at < CROWD; at++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, loops_on_thread, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

static atomic_int has_spun;

static void *spin_and_stay(void *keeps_running)
{
    spin(iterations);
    has_spun = 1;
    for (;;)
        if (!keeps_running)
            pause();
    return NULL;
}

/* Exits while a thread, which has passed no hook, is asleep or still running. */
static void abandon(void *keeps_running)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, spin_and_stay, keeps_running) == 0);
    while (!has_spun)
        usleep(20000);
    loops();
}

static void abandon_asleep(void)
{
    abandon(NULL);
}

static void abandon_running(void)
{
    abandon(&has_spun);
}

static void loops_in_both(pid_t child)
{
    loops();
    if (child == 0)
        _exit(0);
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    loops_in_both(fork());
}

/* By an instruction of its own, so that no hook sees it. */
static void forks_unseen(void)
{
#if defined(__x86_64__)
    int64_t result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
#else
    register int64_t number __asm__("x8") = SYS_clone;
    register int64_t result __asm__("x0") = SIGCHLD;
    register int64_t stack __asm__("x1") = 0;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(stack) : "memory");
#endif
    loops_in_both((pid_t)result);
}

static void spawns(void)
{
    static char scenario[] = "loops";
    arguments[1] = scenario;
    const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): under test
    if (child == 0) {
        execv(arguments[0], arguments);
        _exit(1);
    }
    loops_in_both(child);
}

/* The test closes the inherited ones, so any descriptor found is the shim's. */
static void descriptors(void)
{
    require(open("/dev/null", O_RDONLY) == FIRST_FREE_DESCRIPTOR);
    require(open("/dev/null", O_RDONLY) == FIRST_FREE_DESCRIPTOR + 1);
    require(syscall(SYS_close_range, FIRST_FREE_DESCRIPTOR, ~0U, 0) == 0);
    loops();
}

static void disables(void)
{
    detshim_begin("disabled");
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    spin(iterations);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    detshim_end("disabled");
    loops();
}

static jmp_buf back;

/* For DETSHIM_MARKERS. */
__attribute__((noinline)) static void marked_function(int jumps)
{
    spin(iterations);
    if (jumps)
        longjmp(back, 1);
}

static void ignore(int number)
{
    (void)number;
}

/* Every other way into the shim, each in an interval of its own. */
static void detours(void)
{
    char byte = 0;
    const int file = open("/dev/zero", O_RDONLY);
    detshim_mark("start");
    require(read(file, &byte, 1) == 1);
    detshim_mark("read");
    syscall(SYS_getuid);
    detshim_mark("syscall");
    marked_function(0);
    if (!setjmp(back))
        marked_function(1);
    detshim_mark("longjmp");
    signal(SIGUSR1, ignore);
    detshim_mark("signal");
    raise(SIGUSR1);
    detshim_mark("raise");
    require(getrandom(&byte, 1, 0) == 1);
    const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): under test
    if (child == 0)
        _exit(0);
    detshim_mark("vfork");
    if (fork() == 0)
        _exit(0);
    detshim_mark("fork");
}

/* ROUNDS hooks in their steady state, between two system calls that a tracer can look for. */
static void marks(void)
{
    detshim_mark("mark");
    sched_get_priority_max(SCHED_OTHER);
    for (uint64_t round = 0; round < rounds; round++)
        detshim_mark("mark");
    sched_get_priority_max(SCHED_OTHER);
}

/* Prints the digits of those of the first two CPUs that it may use. */
static void affinity(void)
{
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (size_t cpu = 0; cpu < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            require(write(STDOUT_FILENO, &"01"[cpu], 1) == 1);
    loops();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"loops", loops},
        {"allocations", allocations},
        {"faults", faults},
        {"locks", locks},
        {"signals", signals},
        {"crowd", crowd},
        {"relay", relay},
        {"abandon-asleep", abandon_asleep},
        {"abandon-running", abandon_running},
        {"forks", forks},
        {"forks-unseen", forks_unseen},
        {"spawns", spawns},
        {"descriptors", descriptors},
        {"disables", disables},
        {"detours", detours},
        {"marks", marks},
        {"affinity", affinity},
    };
    arguments = words;
    if (count > 2)
        iterations = strtoull(words[2], NULL, 10);
    if (count > 3)
        rounds = strtoull(words[3], NULL, 10);
    for (size_t at = 0; count > 1 && at < sizeof scenarios / sizeof scenarios[0]; at++)
        if (strcmp(words[1], scenarios[at].name) == 0) {
            scenarios[at].run();
            return 0;
        }
    return 2;
}
