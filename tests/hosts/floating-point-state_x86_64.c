/* Rounding modes and sticky exceptions survive allocation, new code and system calls, and reach new
 * threads. A handler starts with clean state, sees the program's, and its edits take effect. */
#include "tests/hosts/host.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <xmmintrin.h>

enum { DIRECTION_FLAG = 0x400, DEFAULT_MXCSR = 0x1f80 };

static unsigned int expected_mxcsr;
static volatile bool handler_was_right;

static void *check_modes(void *unused)
{
    char bytes[100];
    churn(20000);
    CHECK(getrandom(bytes, sizeof bytes, 0) == sizeof bytes);
    CHECK(_mm_getcsr() == expected_mxcsr && fegetround() == FE_UPWARD);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    return unused;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const mcontext_t *const state = &((ucontext_t *)context)->uc_mcontext;
    (void)number, (void)info;
    handler_was_right = _mm_getcsr() == DEFAULT_MXCSR && fegetround() == FE_TONEAREST &&
                        !(__builtin_ia32_readeflags_u64() & DIRECTION_FLAG) &&
                        (state->gregs[REG_EFL] & DIRECTION_FLAG) &&
                        state->fpregs->mxcsr == expected_mxcsr &&
                        state->fpregs->_xmm[9].element[0] == 41;
    state->fpregs->_xmm[9].element[0]++;
    churn(10);
}

static void check_handler(void)
{
    uint32_t value = 41;
    long result = SYS_kill;
    CHECK(!sigaction(SIGUSR1,
                     &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL));
    const pid_t self = getpid();
    __asm__ volatile("movd %1, %%xmm9; std; syscall; cld; movd %%xmm9, %1"
                     : "+a"(result), "+b"(value)
                     : "D"(self), "S"(SIGUSR1)
                     : "rcx", "r11", "xmm9", "memory");
    CHECK(result == 0 && handler_was_right && value == 42);
}

int main(void)
{
    pthread_t thread;
    CHECK(_mm_getcsr() == DEFAULT_MXCSR && !fetestexcept(FE_ALL_EXCEPT));
    CHECK(!fesetround(FE_UPWARD) && !feraiseexcept(FE_DIVBYZERO));
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    expected_mxcsr = _mm_getcsr();
    check_handler();
    check_modes(NULL);
    CHECK(!pthread_create(&thread, NULL, check_modes, NULL) && !pthread_join(thread, NULL));
    const pid_t child = fork();
    if (!child)
        check_modes(NULL), _exit(0);
    CHECK(wait_for(child) == 0);
    puts("ok");
}
