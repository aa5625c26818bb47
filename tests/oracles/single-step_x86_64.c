/* Usage: single-step OUTPUT PROGRAM [ARGUMENT...]
 *
 * The slow reference for instructions:soft, with which it shares no code. It steps through each
 * region of region.h, in every thread and descendant, and writes "NAME COUNT" lines. A repeated
 * string instruction counts once, and an instruction that faults does not count. */
#include "tests/oracles/region.h"

#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { MAX_TASKS = 256, SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

struct task {
    pid_t id;
    bool stepping;
    bool entering_handler; /* the next trap comes before any instruction */
    uint64_t pc;
    uint64_t count;
};

static FILE *output;

static struct task *task_of(pid_t id)
{
    static struct task tasks[MAX_TASKS];
    for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
        if (task->id == id || !task->id) {
            task->id = id;
            return task;
        }
    errx(1, "more than %d tasks", MAX_TASKS);
}

static uint8_t byte_at(const struct task *task, uint64_t address)
{
    const long word = ptrace(PTRACE_PEEKDATA, task->id, address & ~UINT64_C(7), NULL);
    return (uint8_t)(word >> address % 8 * 8);
}

/* Asked only of an instruction that left the pc where it was, as a jump to itself does too. */
static bool is_string_instruction(const struct task *task, uint64_t address)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    uint8_t byte = byte_at(task, address);
    while (memchr(prefixes, byte, sizeof prefixes) || (byte & 0xf0) == 0x40)
        byte = byte_at(task, ++address);
    return byte >= 0xa4 && byte <= 0xaf;
}

static void write_region(const struct task *task, uint64_t name)
{
    for (; byte_at(task, name); name++)
        fputc(byte_at(task, name), output);
    fprintf(output, " %lu\n", task->count);
}

static void on_trap(struct task *task)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, task->id, NULL, &registers))
        return; /* killed meanwhile */
    const bool at_edge = registers.orig_rax == EDGE_SYSTEM_CALL;
    if (!task->stepping) {
        task->stepping = at_edge && registers.rdi == EDGE_BEGIN;
        task->count = 0;
    } else if (at_edge && registers.rdi == EDGE_END) {
        write_region(task, registers.rsi);
        task->stepping = false;
    } else if (!task->entering_handler) {
        task->count += registers.rip != task->pc || !is_string_instruction(task, task->pc);
    }
    task->entering_handler = false;
    task->pc = registers.rip;
}

static void on_stop(struct task *task, int status)
{
    const int number = WSTOPSIG(status);
    const bool is_event = status >> 16 || number == SIGSTOP; /* a new task starts with SIGSTOP */
    long delivered = 0;
    if (!is_event && (number == SIGTRAP || number == SYSTEM_CALL_STOP)) {
        if (task->stepping || number == SYSTEM_CALL_STOP)
            on_trap(task);
    } else if (!is_event && number != SIGCHLD) { /* any other signal must have a handler */
        delivered = number;
        task->entering_handler = true;
    }
    ptrace(task->stepping ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, task->id, NULL, delivered);
}

static pid_t start(char *const *arguments)
{
    const pid_t child = fork();
    if (child)
        return child;
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
        err(1, "ptrace");
    personality(ADDR_NO_RANDOMIZE);
    execvp(arguments[0], arguments);
    err(127, "%s", arguments[0]);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: single-step OUTPUT PROGRAM [ARGUMENT...]");
    output = fopen(argv[1], "we");
    if (!output)
        err(1, "%s", argv[1]);

    const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE |
                         PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    const pid_t first = start(argv + 2);
    int status = 0;
    int result = 1;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (id == first)
                result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        if (status == W_STOPCODE(SIGTRAP) && !task_of(id)->stepping)
            ptrace(PTRACE_SETOPTIONS, id, NULL, options); /* the first exec */
        on_stop(task_of(id), status);
    }
    return fclose(output) ? 1 : result;
}
