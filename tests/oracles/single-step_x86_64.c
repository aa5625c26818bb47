/* Usage: single-step [--whole] OUTPUT PROGRAM [ARGUMENT...]
 *
 * With --whole, the one region is the first thread from its first instruction to its last.
 *
 * The slow reference for instructions:soft, with which it shares no code. It steps through each
 * region of region.h, in every thread and descendant, and writes "NAME COUNT" lines. A repeated
 * string instruction counts once, and an instruction that faults does not count.
 *
 * OUTPUT.steps gets every step, for steps.py, in lines that start with the task's id:
 *     begin NAME, end NAME
 *     KIND PC RSP NEXT_PC NEXT_RSP    in hexadecimal; see kind_of_step
 *     map LINE                        of /proc/PID/maps, before each end */
#include "tests/oracles/region.h"

#include <err.h>
#include <limits.h>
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
    uint64_t stack_pointer;
    const char *kind;      /* of the instruction at `pc` */
    uint64_t fall_through; /* if it is a direct jump */
    uint64_t count;
};

static FILE *output;
static FILE *steps;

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

static const char *kind_of_direct_jump(struct task *task, uint64_t end, bool is_loop)
{
    static const char *const kinds[2][2] = {{"jump", "jump-back"}, {"loop", "loop-back"}};
    task->fall_through = end;
    return kinds[is_loop][byte_at(task, end - 1) >> 7];
}

/* Reads the instruction at the task's pc. */
static const char *kind_of_step(struct task *task)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const char *const group_5[8] = {"plain",         "plain", "call",  "plain",
                                           "jump-indirect", "plain", "plain", "plain"};
    uint64_t at = task->pc;
    uint8_t opcode = byte_at(task, at++);
    while (memchr(prefixes, opcode, sizeof prefixes) || (opcode & 0xf0) == 0x40)
        opcode = byte_at(task, at++);
    task->fall_through = 0;
    switch (opcode) {
    case 0x0f:
        return byte_at(task, at) >> 4 == 8 ? kind_of_direct_jump(task, at + 5, false) : "plain";
    case 0x70 ... 0x7f:
    case 0xeb:
        return kind_of_direct_jump(task, at + 1, false);
    case 0xe0 ... 0xe3:
        return kind_of_direct_jump(task, at + 1, true);
    case 0xe9:
        return kind_of_direct_jump(task, at + 4, false);
    case 0xa4 ... 0xaf:
        return "string";
    case 0xc2:
    case 0xc3:
        return "return";
    case 0xe8:
        return "call";
    case 0xff:
        return group_5[byte_at(task, at) >> 3 & 7];
    default:
        return "plain";
    }
}

static void write_step(const struct task *task, const char *kind,
                       const struct user_regs_struct *after)
{
    fprintf(steps, "%d %s%s %lx %lx %llx %llx\n", task->id,
            after->rip == task->fall_through ? "untaken-" : "", kind, task->pc, task->stack_pointer,
            after->rip, after->rsp);
}

static void write_name(const struct task *task, FILE *file, uint64_t name)
{
    for (; byte_at(task, name); name++)
        fputc(byte_at(task, name), file);
}

static void write_edge(const struct task *task, const char *edge, uint64_t name)
{
    fprintf(steps, "%d %s ", task->id, edge);
    write_name(task, steps, name);
    fputc('\n', steps);
}

static void write_maps(const struct task *task)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%d/maps", task->id);
    FILE *const maps = fopen(line, "re");
    if (!maps)
        err(1, "%s", line);
    while (fgets(line, sizeof line, maps))
        fprintf(steps, "%d map %s", task->id, line);
    fclose(maps);
}

static void end_region(struct task *task, uint64_t name)
{
    write_name(task, output, name);
    fprintf(output, " %lu\n", task->count);
    write_maps(task);
    write_edge(task, "end", name);
    task->stepping = false;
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
        if (task->stepping)
            write_edge(task, "begin", registers.rsi);
    } else if (at_edge && registers.rdi == EDGE_END) {
        end_region(task, registers.rsi);
    } else if (at_edge && registers.rdi == EDGE_BEGIN && !task->count) {
        task->count++; /* the edge's own call has returned */
    } else if (task->entering_handler) {
        task->fall_through = 0;
        write_step(task, "signal", &registers);
    } else if (registers.rip != task->pc || strcmp(task->kind, "string") != 0) {
        task->count++;
        write_step(task, task->kind, &registers);
    }
    task->entering_handler = false;
    task->pc = registers.rip;
    task->stack_pointer = registers.rsp;
    if (task->stepping)
        task->kind = kind_of_step(task);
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
    const bool whole = argc > 1 && strcmp(argv[1], "--whole") == 0;
    argv += whole;
    if (argc - whole < 3)
        errx(2, "usage: single-step [--whole] OUTPUT PROGRAM [ARGUMENT...]");
    output = fopen(argv[1], "we");
    char steps_path[PATH_MAX];
    snprintf(steps_path, sizeof steps_path, "%s.steps", argv[1]);
    steps = fopen(steps_path, "we");
    if (!output || !steps)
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
            if (id == first && whole)
                fprintf(output, "whole %lu\n", task_of(id)->count);
            continue;
        }
        if (status == W_STOPCODE(SIGTRAP) && !task_of(id)->stepping) {
            ptrace(PTRACE_SETOPTIONS, id, NULL, options); /* the first exec */
            /* This stop is counted in place of the last instruction, after which there is none. */
            task_of(id)->stepping = whole;
            task_of(id)->kind = "exec";
        }
        on_stop(task_of(id), status);
    }
    return fclose(output) || fclose(steps) ? 1 : result;
}
