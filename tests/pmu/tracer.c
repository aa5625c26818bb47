/* Follows every thread of the program: from system call to system call at first, and an instruction
 * at a time while it has a hardware event. Not every CPU can trap cpuid, so stepping goes on for a
 * while after the last event or cpuid. */
#include "tests/pmu/model.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALL_STOP = SIGTRAP | 0x80,
    LINGERING_STEPS = 8000,
    HURRIED_LINGERING_STEPS = 1500,
    TRAP_FLAG = 0x100,
    SYSCALL_LENGTH = 2,
    /* Each as the little-endian number of its bytes. */
    SYSCALL = 0x050f,
    RDPMC = 0x330f,
    CPUID = 0xa20f,
    LFENCE = 0xe8ae0f,
    MFENCE = 0xf0ae0f,
    SERIALIZE = 0xe8010f,
};

static struct model_thread *threads;

struct model_thread *thread_find(pid_t id)
{
    struct model_thread *thread = threads;
    while (thread && thread->id != id)
        thread = thread->next;
    return thread;
}

static struct model_thread *thread_for(pid_t id)
{
    struct model_thread *thread = thread_find(id);
    if (thread)
        return thread;
    thread = malloc(sizeof *thread);
    if (!thread)
        err(MODEL_FAILURE, "malloc");
    *thread = (struct model_thread){.next = threads, .id = id, .stepped = options.step_from_start};
    return threads = thread;
}

static void forget_thread(struct model_thread *thread)
{
    pmu_detach(thread);
    struct model_thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    if (thread->fault_counter > 0)
        close(thread->fault_counter);
    free(thread->opening);
    free(thread);
}

/* A thread may be killed at any moment; its death is then the next thing that wait reports. */
static void request(enum __ptrace_request operation, pid_t thread, uintptr_t data)
{
    if (ptrace(operation, thread, NULL, data) != 0 && errno != ESRCH)
        err(MODEL_FAILURE, "ptrace request %d", operation);
}

/* What is not mapped leaves the buffer as it was. */
void tracee_read(pid_t thread, uint64_t address, void *buffer, size_t size)
{
    process_vm_readv(thread, &(struct iovec){buffer, size}, 1,
                     &(struct iovec){(void *)address, size}, 1, 0);
}

void tracee_write(pid_t thread, uint64_t address, const void *buffer, size_t size)
{
    if (process_vm_writev(thread, &(struct iovec){(void *)buffer, size}, 1,
                          &(struct iovec){(void *)address, size}, 1, 0) < 0 &&
        errno != ESRCH)
        err(MODEL_FAILURE, "writing to thread %d", thread);
}

void tracee_call(pid_t thread, uint64_t number, uint64_t first, uint64_t second, uint64_t third)
{
    struct user_regs_struct registers = {0};
    request(PTRACE_GETREGS, thread, (uintptr_t)&registers);
    registers.rip -= SYSCALL_LENGTH;
    registers.rax = number;
    registers.rdi = first;
    registers.rsi = second;
    registers.rdx = third;
    request(PTRACE_SETREGS, thread, (uintptr_t)&registers);

    uint64_t mask = 0;
    const uint64_t all = UINT64_MAX;
    ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask);
    ptrace(PTRACE_SETSIGMASK, thread, sizeof all, &all);
    for (uint32_t stops = 0; stops < 2; stops++) {
        siginfo_t stop;
        request(PTRACE_SYSCALL, thread, 0);
        waitid(P_PID, (id_t)thread, &stop, WSTOPPED | __WALL);
    }
    ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

static bool is_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40 || (byte != 0 && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67", byte));
}

static void classify(struct model_thread *thread, uint64_t code)
{
    thread->step_repeats = thread->step_locks = false;
    for (;; code >>= 8) {
        const uint8_t byte = (uint8_t)code;
        if (byte == 0xf0)
            thread->step_locks = true;
        else if (byte == 0xf2 || byte == 0xf3)
            thread->step_repeats = true;
        else if (!is_prefix(byte))
            return;
    }
}

static void note_serializer(struct model_thread *thread, uint64_t code)
{
    const uint32_t three_bytes = code & 0xffffff;
    const char *name = NULL;
    if ((uint16_t)code == CPUID)
        name = "cpuid";
    else if (three_bytes == LFENCE)
        name = "lfence";
    else if (three_bytes == MFENCE)
        name = "mfence";
    else if (three_bytes == SERIALIZE)
        name = "serialize";
    thread->steps_since_serializer = name ? 0 : thread->steps_since_serializer + 1;
    if (name)
        thread->serializer = name;
}

static bool emulate_rdpmc(const struct model_thread *thread, struct user_regs_struct *registers)
{
    uint64_t value = 0;
    if (!pmu_read_register(thread, (uint32_t)registers->rcx, &value))
        return false;
    const bool serialized = thread->serializer && thread->steps_since_serializer <= 2;
    model_log("rdpmc %s", serialized ? thread->serializer : "alone");
    registers->rax = (uint32_t)value;
    registers->rdx = value >> 32;
    registers->rip += 2;
    return true;
}

/* False if the instruction is left to the real CPU. */
static bool emulate(struct model_thread *thread, struct user_regs_struct *registers, uint64_t code)
{
    if ((uint16_t)code == RDPMC)
        return emulate_rdpmc(thread, registers);
    if ((uint16_t)code == CPUID) {
        emulate_cpuid(registers);
        thread->eventless_steps = 0;
        registers->rip += 2;
        return true;
    }
    if ((code & 0xffffff) == SERIALIZE && options.has_serialize) {
        registers->rip += 3;
        return true;
    }
    return false;
}

static uint64_t code_at(pid_t thread, uint64_t address)
{
    errno = 0;
    uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, thread, address, NULL);
    if (errno != 0) { /* within a word of the end of the mapping */
        code = 0;
        tracee_read(thread, address, &code, sizeof code);
    }
    return code;
}

/* Lets a thread go on, after running for it the instructions that the model provides. */
static void proceed(struct model_thread *thread, struct user_regs_struct *registers, bool changed,
                    int32_t signal)
{
    uint64_t code = SYSCALL;
    while (thread->stepped && !thread->in_call && !thread->entering_handler) {
        code = code_at(thread->id, registers->rip);
        note_serializer(thread, code);
        if (!emulate(thread, registers, code))
            break;
        changed = true;
        retire(thread, false);
    }
    /* pushf and popf would make the stepping flag the program's own. */
    changed |= (registers->eflags & TRAP_FLAG) != 0;
    registers->eflags &= ~(uint64_t)TRAP_FLAG;
    if (changed)
        request(PTRACE_SETREGS, thread->id, (uintptr_t)registers);
    thread->step_address = registers->rip;
    classify(thread, code);
    const bool steps = thread->entering_handler || (uint16_t)code != SYSCALL;
    request(steps ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, thread->id, (uintptr_t)signal);
}

static bool has_handler(pid_t thread, int32_t signal)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", thread);
    FILE *const status = fopen(line, "re");
    uint64_t caught = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "SigCgt:", 7) == 0)
            caught = strtoull(line + 7, NULL, 16);
    if (status)
        fclose(status);
    return caught >> (signal - 1) & 1;
}

static void on_call_stop(struct model_thread *thread, struct user_regs_struct *registers)
{
    thread->in_call = !thread->in_call;
    if (thread->in_call && thread->stepped)
        retire(thread, false);
    if (thread->in_call)
        call_enter(thread, registers);
    else
        call_leave(thread, registers);
    proceed(thread, registers, true, 0);
}

/* A repeated string instruction stops after each round and counts once. The stop on entering a
 * signal handler follows no instruction. */
static void on_step(struct model_thread *thread, struct user_regs_struct *registers)
{
    const bool unfinished = thread->step_repeats && registers->rip == thread->step_address;
    if (!thread->entering_handler && !unfinished)
        retire(thread, thread->step_locks);
    thread->entering_handler = false;
    thread->eventless_steps = pmu_has_events(thread) ? 0 : thread->eventless_steps + 1;
    const uint64_t limit = options.skip_to_read ? HURRIED_LINGERING_STEPS : LINGERING_STEPS;
    if (thread->eventless_steps > limit && !options.step_from_start && !thread->measuring)
        thread->stepped = false;
    proceed(thread, registers, false, 0);
}

static void on_signal(struct model_thread *thread, struct user_regs_struct *registers,
                      int32_t signal)
{
    /* It is skipping to this, or it has no event and shares memory with a thread that has. */
    const uint64_t code = code_at(thread->id, registers->rip);
    if (!thread->stepped && ((signal == SIGSEGV && (uint16_t)code == RDPMC) ||
                             (signal == SIGILL && (code & 0xffffff) == SERIALIZE))) {
        thread->stepped = true;
        proceed(thread, registers, false, 0);
        return;
    }
    thread->entering_handler = thread->stepped && has_handler(thread->id, signal);
    proceed(thread, registers, false, signal);
}

static void on_exec(struct model_thread *thread)
{
    model_log("exec");
    thread->in_call = true; /* another thread may have taken over this id */
    thread->entry.orig_rax = SYS_execve;
    thread->answered = false;
    thread->stepped = options.step_from_start;
    pmu_collect();
    for (struct model_event *event = events; event; event = event->next) {
        if (event->thread == thread->id && event->attributes.enable_on_exec)
            thread->stepped = event->enabled = true;
    }
    pmu_reschedule(thread);
}

static void on_stop(struct model_thread *thread, int32_t status)
{
    struct user_regs_struct registers = {0};
    request(PTRACE_GETREGS, thread->id, (uintptr_t)&registers);
    const int32_t signal = WSTOPSIG(status);
    const int32_t event = status >> 16;
    const bool is_birth = !thread->started && signal == SIGSTOP;
    thread->started = true;

    if (options.page_faults)
        count_page_faults(thread);
    if (event == PTRACE_EVENT_EXEC)
        on_exec(thread);
    if (event != 0 || is_birth)
        proceed(thread, &registers, false, 0);
    else if (signal == CALL_STOP)
        on_call_stop(thread, &registers);
    else if (signal == SIGTRAP)
        on_step(thread, &registers);
    else
        on_signal(thread, &registers, signal);
}

/* A step is several times quicker when the two sides share a CPU. A made-up machine may have types
 * of core to choose from, so then the program keeps them all, unless speed was asked for. */
static void share_one_cpu(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    if (!options.devices || options.step_while_open)
        sched_setaffinity(0, sizeof here, &here);
}

static pid_t start(char **command)
{
    share_one_cpu();
    const pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 && raise(SIGSTOP) == 0)
            execvp(command[0], command);
        err(MODEL_FAILURE, "%s", command[0]);
    }
    siginfo_t stop;
    if (child < 0 || waitid(P_PID, (id_t)child, &stop, WSTOPPED | WEXITED | WNOWAIT) != 0)
        err(MODEL_FAILURE, "starting %s", command[0]);
    request(PTRACE_SETOPTIONS, child,
            PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    return child;
}

int32_t trace_program(char **command)
{
    const pid_t first = start(command);
    int32_t result = MODEL_FAILURE;
    int32_t status = 0;
    uint64_t ended = 0;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        struct model_thread *const thread = thread_for(id);
        if (WIFSTOPPED(status)) {
            on_stop(thread, status);
            continue;
        }
        forget_thread(thread);
        options.dead_interrupts ^= ++ended == options.flip_after;
        if (id == first)
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return result;
}
