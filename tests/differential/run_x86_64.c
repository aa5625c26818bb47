/* Usage: PROGRAM ROUNDS [storm|rewrite], where PROGRAM is this file linked with a random program
 *
 * Runs the random code from each kind of memory, as a region named after that kind, and prints a
 * digest of the state that it ends in. All addresses are fixed, because they get into that state.
 *
 * With `storm`, each run is repeated under timer signals, in the region KIND-storm, and once with a
 * single signal, in KIND-signal. The line then ends with the number of storms and of signals.
 *
 * With `rewrite`, the run of writable code is repeated in the region writable-rewritten, while a
 * thread keeps storing the code's own bytes over it. That line ends with the number of runs. */
#include "tests/hosts/host.h"
#include "tests/oracles/region.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    PAGE = 4096,
    SIGNALS_PER_KIND = 300,
    REWRITES = 300,
    ARITHMETIC_FLAGS = 0x8d5,
    KEPT_PCS = 1 << 16
};

extern char code_start[], slots[], code_end[], state_start[], state_end[], digest[], resume[],
    forbidden[], data_end[];

struct kind {
    const char *name;
    uintptr_t address; /* of the copy; 0 to run the code where it was linked */
    int protection;
    int sharing;
};

static const struct kind kinds[] = {
    {"module", 0, 0, 0},
    {"read-only", 0x50000000, PROT_READ | PROT_EXEC, MAP_PRIVATE},
    {"crowded", 0x210000000000, PROT_READ | PROT_EXEC, MAP_PRIVATE},
    {"writable", 0x220000000000, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE},
    {"shared", 0x230000000000, PROT_READ | PROT_EXEC, MAP_SHARED},
};

static uintptr_t displacement;
static char *initial_state;
static long rounds;
static volatile uint64_t ticks;
static volatile uintptr_t interrupted_pcs[KEPT_PCS];

static void *moved(const char *symbol)
{
    return (void *)((uintptr_t)symbol + displacement);
}

static size_t distance(const char *from, const char *to)
{
    return (uintptr_t)to - (uintptr_t)from;
}

static uint64_t mix(uint64_t sum, uint64_t value)
{
    sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t *const sum = moved(digest);
    *sum = mix(*sum, (uintptr_t)info->si_addr + (uint64_t)number);
    *sum = mix(*sum, (uint64_t)registers[REG_EFL] & ARITHMETIC_FLAGS);
    for (int index = REG_R8; index <= REG_RIP; index++)
        *sum = mix(*sum, (uint64_t)registers[index]);
    registers[REG_RIP] = *(greg_t *)moved(resume);
}

/* It has no branch, so that every signal costs the same. */
static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    interrupted_pcs[ticks++ % KEPT_PCS] =
        (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

/* Signals arrive only in here, so that all that they cost lies within the region. */
static void run_rounds(void)
{
    static sigset_t none, blocked;
    sigprocmask(SIG_SETMASK, &none, &blocked);
    for (long round = 0; round < rounds; round++)
        ((void (*)(void))moved(code_start))();
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static uint64_t run_region(const char *kind, const char *suffix)
{
    char name[32];
    uint64_t sum = 0;
    snprintf(name, sizeof name, "%s%s", kind, suffix);
    memcpy(moved(state_start), initial_state, distance(state_start, state_end));
    __builtin_ia32_ldmxcsr(0x1f80);
    measure(name, run_rounds);
    for (const uint64_t *word = moved(state_start); (void *)word < moved(state_end); word++)
        sum = mix(sum, *word);
    return sum;
}

/* The crowded copy lies in the middle of a reservation, so no cache can be placed near it. */
static void place(const struct kind *kind)
{
    const int flags = MAP_ANONYMOUS | MAP_NORESERVE;
    const size_t size = distance(code_start, data_end), code_size = distance(code_start, code_end);
    const size_t margin = strcmp(kind->name, "crowded") ? 0 : (size_t)1 << 32;
    char *const copy = (char *)kind->address;
    displacement = copy ? distance(code_start, copy) : 0;
    if (copy) {
        CHECK(mmap(copy - margin, size + 2 * margin, PROT_NONE,
                   flags | MAP_PRIVATE | MAP_FIXED_NOREPLACE, -1, 0) == copy - margin);
        CHECK(mmap(copy, size, PROT_READ | PROT_WRITE, flags | kind->sharing | MAP_FIXED, -1, 0) ==
              copy);
        memcpy(copy, code_start, code_size);
        for (size_t at = 0; at < distance(slots, code_end); at += sizeof(uintptr_t))
            *(uintptr_t *)moved(slots + at) += displacement;
        CHECK(!mprotect(copy, code_size, kind->protection));
    }
    CHECK(!mprotect(moved(forbidden), PAGE, PROT_NONE));
}

static void check_interrupted_pcs(void)
{
    for (uint64_t tick = 0; tick < ticks && tick < KEPT_PCS; tick++) {
        const char *const pc = (const char *)interrupted_pcs[tick];
        Dl_info module;
        if (distance(moved(code_start), pc) >= distance(code_start, code_end) &&
            pc != moved(forbidden) &&
            (!dladdr(pc, &module) || strstr(module.dli_fname, "libdetshim")))
            errx(1, "a handler saw %p, which is not the program's", (const void *)pc);
    }
}

static void run_storms(const struct kind *kind, uint64_t expected)
{
    uint64_t storms = 0;
    CHECK(!raise(SIGALRM) && run_region(kind->name, "-signal") == expected);
    ticks = 0;
    tick_every(200);
    for (; ticks < SIGNALS_PER_KIND; storms++)
        CHECK(run_region(kind->name, "-storm") == expected);
    tick_every(0);
    check_interrupted_pcs();
    printf(" %lu %lu", storms, ticks);

    struct sigaction handling; /* ignoring a signal discards one that is pending */
    CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_IGN}, &handling));
    CHECK(!sigaction(SIGALRM, &handling, NULL));
}

static atomic_int rewrites_left = REWRITES;

static void *rewrite_code(void *unused)
{
    sigset_t all;
    CHECK(!sigfillset(&all) && !pthread_sigmask(SIG_BLOCK, &all, NULL));
    for (; rewrites_left; rewrites_left--) {
        usleep(200);
        for (size_t at = 0; at < distance(code_start, code_end); at += PAGE)
            *(volatile char *)moved(code_start + at) = code_start[at];
    }
    return unused;
}

static void run_under_rewrites(const struct kind *kind, uint64_t expected)
{
    pthread_t thread;
    uint64_t runs = 0;
    CHECK(!pthread_create(&thread, NULL, rewrite_code, NULL));
    do
        CHECK(run_region(kind->name, "-rewritten") == expected);
    while (++runs && rewrites_left);
    CHECK(!pthread_join(thread, NULL));
    printf(" %lu", runs);
}

static void install_handlers(void)
{
    const struct sigaction fault = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    const struct sigaction tick = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO};
    sigset_t timer;
    CHECK(!sigaction(SIGSEGV, &fault, NULL) && !sigaction(SIGILL, &fault, NULL));
    CHECK(!sigaction(SIGALRM, &tick, NULL) && !sigemptyset(&timer) && !sigaddset(&timer, SIGALRM));
    CHECK(!sigprocmask(SIG_BLOCK, &timer, NULL));
}

int main(int argc, char **argv)
{
    CHECK(argc > 1 && (rounds = strtol(argv[1], NULL, 10)) > 0);
    CHECK((initial_state = malloc(distance(state_start, state_end))));
    memcpy(initial_state, state_start, distance(state_start, state_end));
    install_handlers();
    measure("empty", do_nothing);
    for (const struct kind *kind = kinds; kind < kinds + ARRAY_LENGTH(kinds); kind++) {
        place(kind);
        const uint64_t state = run_region(kind->name, "");
        printf("%s %016lx", kind->name, state);
        if (argc > 2 && !strcmp(argv[2], "storm"))
            run_storms(kind, state);
        else if (argc > 2 && kind->protection & PROT_WRITE)
            run_under_rewrites(kind, state);
        putchar('\n');
    }
}
