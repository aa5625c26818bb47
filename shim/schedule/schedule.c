#include "shim/schedule/schedule.h"

#include "shim/common/settings.h"
#include "shim/defuse/clock_waits.h"
#include "shim/defuse/ids.h"
#include "shim/schedule/account.h"
#include "shim/schedule/blocking.h"
#include "shim/schedule/descriptors.h"
#include "shim/schedule/futex.h"
#include "shim/schedule/life.h"
#include "shim/schedule/loopback.h"
#include "shim/schedule/polling.h"
#include "shim/schedule/quantum.h"
#include "shim/schedule/timers.h"
#include "shim/schedule/transfers.h"
#include "shim/schedule/turns.h"
#include "shim/trace/run_memory.h"
#include "shim/x86/decode.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>

static void yield(struct wait *wait)
{
    quantum_yield(wait->thread);
    wait_answer(wait, 0);
}

static void wake_everybody(struct wait *wait)
{
    (void)wait;
    tasks_raise(EVENT_DATA | EVENT_ROOM | EVENT_UNLOCK, 0);
}

static void note_mapping(struct wait *wait)
{
    futex_note_mapping(wait->call);
}

static void note_watch(struct wait *wait)
{
    (void)wait;
    schedule->files_are_watched = true;
}

static void note_interest_in_ends(struct wait *wait)
{
    const int32_t option = (int32_t)wait->arguments[0];
    const uint64_t signal = option == PR_SET_CHILD_SUBREAPER ? SIGCHLD
                            : option == PR_SET_PDEATHSIG     ? wait->arguments[1]
                                                             : 0;
    if (signal && signal < SIGNAL_LIMIT)
        wait->thread->task->signals_of_ends |= signal_bit((int32_t)signal);
}

/* Programs fall back on calls that the scheduler knows, as they do on an older kernel. */
static void pretend_absence(struct wait *wait)
{
    wait_answer(wait, -ENOSYS);
}

static void enter_namespace(struct wait *wait)
{
    const uint64_t call = wait->call->number;
    const uint64_t first = wait->arguments[0];
    const uint64_t flags = call == SYS_setns                         ? wait->arguments[1]
                           : call != SYS_clone3                      ? first
                           : system_is_readable(first, sizeof first) ? *(const uint64_t *)first
                                                                     : 0;
    if (flags & CLONE_NEWPID)
        schedule_give_up(wait->thread, "the program enters another namespace of process ids");
}

/* After these, the holder of the turn may have to wait for another thread at any instruction. */
static void run_freely(struct wait *wait)
{
    char buffer[64];
    struct text reason = text_in(buffer, sizeof buffer);
    text_format(&reason, "the program uses %s", wait->name);
    schedule_give_up(wait->thread, buffer);
}

#define CALL(name, handler) [SYS_##name] = {#name, handler}

static const struct {
    const char *name;
    wait_handler *handler;
} calls[] = {
    CALL(futex, futex_call),
    CALL(sched_yield, yield),
    CALL(read, transfer_in),
    CALL(readv, transfer_in),
    CALL(preadv2, transfer_in),
    CALL(recvfrom, transfer_in),
    CALL(recvmsg, transfer_in),
    CALL(recvmmsg, transfer_in),
    CALL(accept, transfer_in),
    CALL(accept4, transfer_in),
    CALL(write, transfer_out),
    CALL(writev, transfer_out),
    CALL(pwritev2, transfer_out),
    CALL(sendto, transfer_out),
    CALL(sendmsg, transfer_out),
    CALL(sendmmsg, transfer_out),
    CALL(sendfile, transfer_across),
    CALL(splice, transfer_across),
    CALL(tee, transfer_across),
    CALL(vmsplice, transfer_pages),
    CALL(connect, transfer_connect),
    CALL(creat, transfer_open),
    CALL(open, transfer_open),
    CALL(openat, transfer_open),
    CALL(close, transfer_close),
    CALL(mq_timedsend, transfer_queued_message),
    CALL(mq_timedreceive, transfer_queued_message),
    CALL(poll, polling_poll),
    CALL(ppoll, polling_poll),
    CALL(select, polling_select),
    CALL(pselect6, polling_select),
    CALL(epoll_wait, polling_epoll),
    CALL(epoll_pwait, polling_epoll),
    CALL(epoll_pwait2, polling_epoll),
    CALL(epoll_ctl, polling_epoll_control),
    CALL(nanosleep, blocking_sleep),
    CALL(clock_nanosleep, blocking_sleep),
    CALL(wait4, blocking_child),
    CALL(waitid, blocking_child),
    CALL(pause, blocking_pause),
    CALL(rt_sigsuspend, blocking_pause),
    CALL(rt_sigtimedwait, blocking_signal),
    CALL(flock, blocking_lock),
    CALL(fcntl, blocking_lock),
    CALL(semop, blocking_system_v),
    CALL(semtimedop, blocking_system_v),
    CALL(msgsnd, blocking_system_v),
    CALL(msgrcv, blocking_system_v),
    CALL(kill, blocking_send_signal),
    CALL(tkill, blocking_send_signal),
    CALL(tgkill, blocking_send_signal),
    CALL(rt_sigqueueinfo, blocking_send_signal),
    CALL(rt_tgsigqueueinfo, blocking_send_signal),
    CALL(pidfd_send_signal, blocking_send_signal),
    CALL(dup2, wake_everybody),
    CALL(dup3, wake_everybody),
    CALL(close_range, wake_everybody),
    CALL(shutdown, wake_everybody),
    CALL(semctl, wake_everybody),
    CALL(msgctl, wake_everybody),
    CALL(mmap, note_mapping),
    CALL(munmap, note_mapping),
    CALL(mremap, note_mapping),
    CALL(shmat, note_mapping),
    CALL(shmdt, note_mapping),
    CALL(prctl, note_interest_in_ends),
    CALL(inotify_init, note_watch),
    CALL(inotify_init1, note_watch),
    CALL(fanotify_init, note_watch),
    CALL(io_uring_setup, pretend_absence),
    CALL(futex_waitv, pretend_absence),
    CALL(futex_wake, pretend_absence),
    CALL(futex_wait, pretend_absence),
    CALL(futex_requeue, pretend_absence),
    CALL(ptrace, run_freely),
    CALL(userfaultfd, run_freely),
    CALL(unshare, enter_namespace),
    CALL(setns, enter_namespace),
    CALL(clone, enter_namespace),
    CALL(clone3, enter_namespace),
};

static bool is_in_force(const struct thread *thread)
{
    return thread->task && !schedule_is_given_up();
}

void schedule_start(struct thread *first)
{
    if (!(settings.defuse & DEFUSE_SCHEDULE))
        return;
    schedule = ids_are_in_force() ? run_memory_map("schedule", sizeof *schedule,
                                                   offsetof(struct schedule, tasks[1]))
                                  : NULL;
    if (!schedule) {
        account_stay_out(first, "it cannot share the scheduler's file in the run's folder");
        return;
    }
    clock_share(&schedule->elapsed);
    clock_waits_are_real = &schedule->given_up;
    decode_as_special(INSTRUCTION_PAUSE);
    life_join(first);
    if (first->task)
        quantum_add_probes_if_needed(first->task, false);
}

void schedule_resume(struct thread *thread)
{
    struct task *const task = thread->task;
    if (!task)
        return;
    if (UNLIKELY(!thread->turn.number))
        quantum_await(thread);
    quantum_add_probes_if_needed(task, true);
    if (UNLIKELY(task->signalled) && thread->base.signals.held)
        turns_next_handled_signal(thread->base.signals.mask, &(struct kernel_action){0});
    task->signalled = false;
}

void schedule_enter_call(struct thread *thread)
{
    if (thread->task)
        quantum_check(thread);
}

void schedule_before_call(struct thread *thread, struct translate_system_call *call)
{
    if (!is_in_force(thread))
        return;
    timers_before_call(thread, call);
    if (call->number < ARRAY_LENGTH(calls) && calls[call->number].handler)
        wait_handle(thread, call, calls[call->number].name, calls[call->number].handler);
    if (call->answered)
        quantum_check(thread);
}

void schedule_after_call(struct thread *thread, struct translate_system_call *call)
{
    if (!is_in_force(thread))
        return;
    thread->task->exec = EXEC_NONE;
    if (!task_holds_turn(thread->task))
        quantum_await(thread);
    if (call->number == SYS_listen || call->number == SYS_bind)
        descriptors_note_port((int32_t)call->arguments[0]);
    if (call->number == SYS_listen)
        loopback_steady((int32_t)call->arguments[0]);
    /* Almost any call may have touched a watched file. */
    if (schedule->files_are_watched)
        tasks_raise(EVENT_DATA, CHANNEL_OF_NO_PIPE);
    timers_after_call(thread, call);
}

void schedule_before_exec(struct thread *thread, bool followed)
{
    if (is_in_force(thread))
        life_before_exec(thread, followed);
}

void schedule_before_exit(struct thread *thread, bool whole_process)
{
    if (is_in_force(thread))
        life_end(thread, whole_process);
}

static bool comes_from_outside(const siginfo_t *info)
{
    if (signal_is_fault(info) || info->si_code == SI_TIMER)
        return false;
    if (info->si_code == SI_KERNEL)
        return info->si_signo != SIGALRM;
    return (info->si_code > 0 && info->si_signo != SIGCHLD) ||
           !ids_is_of_the_run(ids_real(info->si_pid));
}

/* The kernel gives a process's signal to its first thread if it can. That one is parked with all
 * blocked, and would miss a Ctrl-C that should end its wait. */
bool schedule_admit_signal(struct thread *thread, const siginfo_t *info)
{
    const struct task *const own = thread->task;
    if (!is_in_force(thread) || !comes_from_outside(info))
        return true;
    FOR_EACH_TASK (task)
        if (task != own && task->id == own->process && task->state == TASK_WAITING &&
            info->si_code != SI_TKILL && info->si_signo != SIGPROF && info->si_signo != SIGVTALRM &&
            !(task_blocked_signals(task) & signal_bit(info->si_signo)) &&
            SYSTEM_CALL(SYS_tgkill, task->process, task->id, info->si_signo) == 0) {
            account_outside_signal();
            task_ring(task);
            return false;
        }
    account_outside_signal();
    return true;
}

void schedule_give_up(struct thread *thread, const char *reason)
{
    if (!thread->task)
        return;
    account_give_up(thread, reason);
    timers_make_real(thread->task->process);
}
