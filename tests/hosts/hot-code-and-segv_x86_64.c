/* Rewrites hot code while SIGSEGV is caught, blocked, ignored or left to its default. The program
 * must see the actions and masks that it has set, and every SIGSEGV of its own but no other. */
#include "tests/hosts/hot_code.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

static uint8_t *forbidden;
static volatile sig_atomic_t handled;

static void rewrite_hot_code(void)
{
    uint8_t *const code = new_hot_function(PAGE);
    emit(code, 2);
    CHECK(run(code, 0) == 2);
}

static void change_mask(int how)
{
    sigset_t only;
    CHECK(!sigemptyset(&only) && !sigaddset(&only, SIGSEGV) && !pthread_sigmask(how, &only, NULL));
}

static bool is_blocked(void)
{
    sigset_t mask;
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return sigismember(&mask, SIGSEGV);
}

static void set_action(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    CHECK(!sigfillset(&action.sa_mask) && !sigaction(number, &action, NULL));
}

static void allow_store(int number, siginfo_t *info, void *context)
{
    CHECK(number == SIGSEGV && context && is_blocked());
    CHECK(info->si_code <= 0 ||
          (info->si_addr == forbidden && !mprotect(forbidden, PAGE, WRITABLE)));
    rewrite_hot_code();
    handled++;
}

static void store_to_forbidden_page(void)
{
    CHECK(!mprotect(forbidden, PAGE, PROT_READ));
    *(volatile uint8_t *)forbidden = 1;
}

static void leave_to_default(void)
{
    struct sigaction before = {0}, after = {0};
    CHECK(!sigaction(SIGSEGV, NULL, &before));
    rewrite_hot_code();
    CHECK(!sigaction(SIGSEGV, NULL, &after));
    CHECK(after.sa_handler == SIG_DFL && after.sa_flags == before.sa_flags);
}

static void catch_own_faults(void)
{
    set_action(SIGSEGV, allow_store, 0);
    rewrite_hot_code();
    store_to_forbidden_page();
    store_to_forbidden_page();
    CHECK(handled == 2 && !is_blocked());
}

static void catch_once(void)
{
    set_action(SIGSEGV, allow_store, (int)SA_RESETHAND);
    rewrite_hot_code();
    store_to_forbidden_page();
    leave_to_default();
}

static void *rewrite_while_blocked(void *unused)
{
    rewrite_hot_code();
    CHECK(is_blocked());
    return unused;
}

static void note_mask_in_frame(int number, siginfo_t *info, void *context)
{
    CHECK(number && info);
    handled = 1 + sigismember(&((ucontext_t *)context)->uc_sigmask, SIGSEGV);
}

static void block(void)
{
    pthread_t thread;
    change_mask(SIG_BLOCK);
    rewrite_hot_code();
    CHECK(!pthread_create(&thread, NULL, rewrite_while_blocked, NULL) &&
          !pthread_join(thread, NULL));
    set_action(SIGALRM, note_mask_in_frame, 0);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 2000}}, NULL));
    while (!handled)
        continue;
    CHECK(handled == 2);
    rewrite_while_blocked(NULL);
    CHECK(execl("/proc/self/exe", "host", "expect-blocked", NULL) >= 0);
}

static void keep_pending_while_blocked(void)
{
    sigset_t pending;
    uint8_t *const code = new_hot_function(PAGE);
    change_mask(SIG_BLOCK);
    CHECK(!kill(getpid(), SIGSEGV));
    emit(code, 2);
    CHECK(run(code, 0) == 2 && !sigpending(&pending) && sigismember(&pending, SIGSEGV));
    siginfo_t info;
    CHECK(sigwaitinfo(&pending, &info) == SIGSEGV && info.si_pid == getpid());
}

static void ignore(void)
{
    uint8_t *const code = new_hot_function(PAGE);
    CHECK(signal(SIGSEGV, SIG_IGN) == SIG_DFL && !raise(SIGSEGV));
    for (int32_t version = 2; version < 6; version++)
        emit(code, version), call_often(code, version);
}

/* A conservative collector would find whatever the store left below the stack pointer. */
static void keep_stack_as_it_is(void)
{
    enum { STACK_SIZE = 16 * PAGE };
    uint8_t *const stack = map_anonymous(STACK_SIZE, WRITABLE);
    uint8_t *const code = new_hot_function(PAGE);
    uint8_t *top = stack + STACK_SIZE;
    __asm__ volatile("xchg %0, %%rsp; movb $2, 1(%1); xchg %0, %%rsp"
                     : "+r"(top)
                     : "r"(code)
                     : "memory");
    CHECK(run(code, 0) == 2);
    for (size_t at = 0; at < STACK_SIZE; at++)
        CHECK(!stack[at]);
}

static ucontext_t *last_context;
static stack_t last_stack;

static void note_frame(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_signo == number && !mprotect(forbidden, PAGE, WRITABLE));
    last_context = context;
    last_stack = last_context->uc_stack;
    last_context->uc_mcontext.fpregs->_xmm[7].element[0] += 1;
}

/* Has the kernel write a frame, for a fault or else for a trap, and returns where. */
__attribute__((noinline)) static ucontext_t *frame_for(int number, int flags)
{
    int32_t kept = 41;
    set_action(number, note_frame, flags);
    CHECK(!mprotect(forbidden, PAGE, PROT_READ));
    __asm__ volatile("movd %0, %%xmm7; cmp %2, %3; je 1f; int3; 1: movb $1, (%1); movd %%xmm7, %0"
                     : "+r"(kept)
                     : "r"(forbidden), "i"(SIGSEGV), "r"(number)
                     : "xmm7", "memory");
    CHECK(kept == 42);
    return last_context;
}

static void keep_frames_in_place(void)
{
    const stack_t own = {.ss_sp = map_anonymous(16 * (size_t)PAGE, WRITABLE),
                         .ss_size = 16 * (size_t)PAGE};
    const ucontext_t *const usual = frame_for(SIGSEGV, 0);
    struct sigaction action;
    stack_t stack;
    rewrite_hot_code();
    CHECK(!sigaction(SIGSEGV, NULL, &action) && !(action.sa_flags & SA_ONSTACK));
    CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE && !stack.ss_size);
    CHECK(frame_for(SIGSEGV, 0) == usual && !last_stack.ss_size);
    CHECK(frame_for(SIGSEGV, SA_ONSTACK) == usual && frame_for(SIGTRAP, SA_ONSTACK) == usual);
    CHECK(!sigaltstack(&own, &stack) && stack.ss_flags == SS_DISABLE);
    rewrite_hot_code();
    CHECK(frame_for(SIGSEGV, 0) == usual && last_stack.ss_sp == own.ss_sp);
    CHECK((uintptr_t)frame_for(SIGSEGV, SA_ONSTACK) - (uintptr_t)own.ss_sp < own.ss_size);
}

static void note_last_fault(int number, siginfo_t *info, void *context)
{
    handled = info->si_signo == number &&
              ((ucontext_t *)context)->uc_mcontext.gregs[REG_CR2] == (greg_t)forbidden;
}

static void keep_address_of_last_fault(void)
{
    frame_for(SIGSEGV, 0);
    rewrite_hot_code();
    set_action(SIGUSR1, note_last_fault, 0);
    CHECK(!raise(SIGUSR1) && handled);
}

static void die_without_room_for_frame(void)
{
    set_action(SIGSEGV, allow_store, SA_NODEFER);
    rewrite_hot_code();
    __asm__ volatile("mov %0, %%rsp; push %%rax" : : "r"(forbidden + PAGE) : "memory");
}

static void die_of_fault(void)
{
    rewrite_hot_code();
    store_to_forbidden_page();
}

static void die_of_blocked_fault(void)
{
    set_action(SIGSEGV, allow_store, 0);
    change_mask(SIG_BLOCK);
    die_of_fault();
}

static void die_of_sent_signal(void)
{
    rewrite_hot_code();
    raise(SIGSEGV);
}

static int status_of(void (*scenario)(void))
{
    const pid_t child = fork();
    if (!child) {
        scenario();
        _exit(0);
    }
    return wait_for(child);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return !is_blocked();
    forbidden = map_anonymous(PAGE, PROT_READ);
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
    CHECK(!status_of(leave_to_default));
    CHECK(!status_of(catch_own_faults));
    CHECK(!status_of(catch_once));
    CHECK(!status_of(block));
    CHECK(!status_of(keep_pending_while_blocked));
    CHECK(!status_of(ignore));
    CHECK(!status_of(keep_stack_as_it_is));
    CHECK(!status_of(keep_frames_in_place));
    CHECK(!status_of(keep_address_of_last_fault));
    CHECK(WTERMSIG(status_of(die_without_room_for_frame)) == SIGSEGV);
    CHECK(WTERMSIG(status_of(die_of_fault)) == SIGSEGV);
    CHECK(WTERMSIG(status_of(die_of_blocked_fault)) == SIGSEGV);
    CHECK(WTERMSIG(status_of(die_of_sent_signal)) == SIGSEGV);
    puts("ok");
}
