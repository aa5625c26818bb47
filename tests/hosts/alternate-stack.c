/* Handlers run on the stack that they asked for, nest there, and can allocate on a small one.
 * sigaltstack reports what the program set and nothing else, in new threads too. */
#include "tests/hosts/host.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define AUTOMATIC_DISARM ((int)(1U << 31)) /* SS_AUTODISARM, which libc's headers lack */

static stack_t ours;
static volatile int runs, runs_on_ours, flags_seen, change_error;

static void handler(int number)
{
    stack_t now;
    const char *const here = __builtin_frame_address(0);
    runs++;
    runs_on_ours += (size_t)(here - (char *)ours.ss_sp) < ours.ss_size;
    sigaltstack(NULL, &now);
    flags_seen = now.ss_flags;
    if (now.ss_flags == SS_ONSTACK)
        change_error = sigaltstack(&ours, NULL) ? errno : 0;
    churn(100);
    if (number == SIGUSR2)
        raise(SIGUSR1);
}

static void expect(int number, int total, int on_ours, int flags)
{
    runs = runs_on_ours = 0;
    CHECK(!raise(number) && runs == total && runs_on_ours == on_ours && flags_seen == flags);
}

static void *body(void *unused)
{
    stack_t old;
    ours.ss_flags = 0;
    expect(SIGUSR2, 2, 0, SS_DISABLE);
    CHECK(!sigaltstack(&ours, &old) && old.ss_flags == SS_DISABLE);
    CHECK(!sigaltstack(NULL, &old) && old.ss_sp == ours.ss_sp && old.ss_size == ours.ss_size);
    expect(SIGUSR1, 1, 0, 0);
    expect(SIGUSR2, 2, 2, SS_ONSTACK);
    CHECK(change_error == EPERM);
    ours.ss_flags = AUTOMATIC_DISARM;
    CHECK(!sigaltstack(&ours, NULL));
    for (int i = 0; i < 2; i++)
        expect(SIGUSR2, 2, 2, SS_DISABLE);
    return unused;
}

int main(void)
{
    const size_t page = (size_t)getpagesize(), frame = getauxval(AT_MINSIGSTKSZ);
    ours.ss_size = 2 * (frame ? frame : 4096) + 4096;
    char *guard = mmap(NULL, page + ours.ss_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ours.ss_sp = guard + page;
    CHECK(!mprotect(ours.ss_sp, ours.ss_size, PROT_READ | PROT_WRITE));
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL));
    CHECK(!sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                     NULL));
    pthread_t thread;
    body(NULL);
    CHECK(!pthread_create(&thread, NULL, body, NULL) && !pthread_join(thread, NULL));
    puts("ok");
}
