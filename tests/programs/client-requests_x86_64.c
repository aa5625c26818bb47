/* Usage: client-requests WORD...
 *
 * Makes Valgrind's client requests as its arguments say, one after another. A number runs a loop of
 * that many rounds, of two instructions each. The other words are in `perform`. */
#include "include/detshim.h"

#include <valgrind/callgrind.h>
#include <valgrind/memcheck.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* cachegrind.h came with Valgrind 3.22. */
enum { CACHEGRIND_START = VG_USERREQ_TOOL_BASE('C', 'G'), CACHEGRIND_STOP };

static pthread_t worker;
static int32_t orders[2];
static int32_t replies[2];
static uint64_t spins;

__attribute__((noinline)) static void loop(uint64_t rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}

static void *serve_orders(void *unused)
{
    uint64_t rounds = 0;
    while (write(replies[1], "", 1) == 1 && read(orders[0], &rounds, sizeof rounds) > 0)
        loop(rounds);
    return unused;
}

static void await_reply(void)
{
    char reply;
    if (read(replies[0], &reply, 1) != 1)
        abort();
}

static void start_worker(void)
{
    if (pipe(orders) || pipe(replies) || pthread_create(&worker, NULL, serve_orders, NULL))
        abort();
    await_reply();
}

static void order(uint64_t rounds)
{
    if (write(orders[1], &rounds, sizeof rounds) != sizeof rounds)
        abort();
    await_reply();
}

static void *spin(void *unused)
{
    for (;;)
        __atomic_add_fetch(&spins, 1, __ATOMIC_RELAXED);
    return unused;
}

static void await_spins(uint64_t count)
{
    const uint64_t goal = __atomic_load_n(&spins, __ATOMIC_RELAXED) + count;
    while (__atomic_load_n(&spins, __ATOMIC_RELAXED) < goal)
        usleep(100);
}

/* The child goes on with the words, and the parent when the child has ended. */
static void fork_and_wait(void)
{
    if (fork())
        wait(NULL);
}

/* Three near misses and a request of another tool, which all keep their default results, and a dump
 * whose label cannot be read. */
static void ask_oddly(void)
{
    uint64_t result = 7;
    uint64_t running[6] = {VG_USERREQ__RUNNING_ON_VALGRIND};
    __asm__ volatile("xchg %%rbx, %%rbx" : "+d"(result) : "a"(running) : "memory");
    __asm__ volatile(__SPECIAL_INSTRUCTION_PREAMBLE "xchg %%rcx, %%rcx"
                     : "+d"(result)
                     : "a"(running)
                     : "cc", "memory");
    __asm__ volatile(__SPECIAL_INSTRUCTION_PREAMBLE "xchg %%rbx, %%rbx"
                     : "+d"(result)
                     : "a"(UINT64_C(8))
                     : "cc", "memory");
    printf("%d %d\n", (int32_t)result,
           (int32_t)VALGRIND_DO_CLIENT_REQUEST_EXPR(9, VG_USERREQ__MAKE_MEM_DEFINED, running, 8, 0,
                                                    0, 0));
    CALLGRIND_DUMP_STATS_AT((const char *)4096);
}

/* With the headers' own macros, and no code of libc's, which picks its routines by the CPU. */
static void use_macros(uint64_t rounds)
{
    CALLGRIND_START_INSTRUMENTATION;
    loop(rounds);
    CALLGRIND_STOP_INSTRUMENTATION;
    loop(rounds);
    CALLGRIND_DUMP_STATS_AT("instrumented");
    CALLGRIND_START_INSTRUMENTATION;
    loop(rounds);
    CALLGRIND_ZERO_STATS;
    loop(2 * rounds);
    CALLGRIND_DUMP_STATS_AT("zeroed");
    loop(rounds);
    CALLGRIND_TOGGLE_COLLECT;
    loop(rounds);
    CALLGRIND_TOGGLE_COLLECT;
    loop(2 * rounds);
    CALLGRIND_DUMP_STATS_AT("toggled");
    loop(4 * rounds);
    CALLGRIND_STOP_INSTRUMENTATION;
    CALLGRIND_DUMP_STATS;
}

static void make_request(const char *word, const char *text)
{
    static const struct {
        const char *word;
        uint32_t code;
    } requests[] = {
        {"start", VG_USERREQ__START_INSTRUMENTATION},
        {"stop", VG_USERREQ__STOP_INSTRUMENTATION},
        {"toggle", VG_USERREQ__TOGGLE_COLLECT},
        {"zero", VG_USERREQ__ZERO_STATS},
        {"dump", VG_USERREQ__DUMP_STATS},
        {"dump-at", VG_USERREQ__DUMP_STATS_AT},
        {"cache-start", CACHEGRIND_START},
        {"cache-stop", CACHEGRIND_STOP},
    };
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        if (!strcmp(word, requests[i].word))
            VALGRIND_DO_CLIENT_REQUEST_STMT(requests[i].code, text, 0, 0, 0, 0);
}

static void perform(const char *word, const char *text)
{
    if (*word >= '0' && *word <= '9')
        loop(strtoull(word, NULL, 10));
    else if (!strcmp(word, "running"))
        printf("%u\n", RUNNING_ON_VALGRIND);
    else if (!strcmp(word, "begin"))
        detshim_begin(text);
    else if (!strcmp(word, "end"))
        detshim_end(text);
    else if (!strcmp(word, "worker"))
        start_worker();
    else if (!strcmp(word, "order"))
        order(strtoull(text, NULL, 10));
    else if (!strcmp(word, "spinner"))
        pthread_create(&worker, NULL, spin, NULL);
    else if (!strcmp(word, "spins"))
        await_spins(strtoull(text, NULL, 10));
    else if (!strcmp(word, "fork"))
        fork_and_wait();
    else if (!strcmp(word, "macros"))
        use_macros(strtoull(text, NULL, 10));
    else if (!strcmp(word, "odd"))
        ask_oddly();
    else
        make_request(word, text);
}

int main(int count, char **words)
{
    for (int32_t i = 1; i < count; i++) {
        char *text = words[i];
        const char *const word = strsep(&text, "=");
        perform(word, text);
    }
    return 0;
}
