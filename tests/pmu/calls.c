/* The system calls that concern hardware events. Software events go to the real kernel. */
#include "tests/pmu/model.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices"

enum { RED_ZONE = 128, LONGEST_PATH = 256, MOST_VALUES = 64 };

static void answer(struct model_thread *thread, struct user_regs_struct *registers, int64_t result)
{
    thread->answered = true;
    thread->answer = result;
    registers->orig_rax = UINT64_MAX;
}

/* Returns where the copy is, on the thread's stack. */
static uint64_t lend_string(const struct model_thread *thread, const char *string)
{
    const uint64_t address = thread->entry.rsp - RED_ZONE - strlen(string) - 1;
    tracee_write(thread->id, address, string, strlen(string) + 1);
    return address;
}

static void descriptor_path(char path[static PATH_MAX], pid_t thread, uint64_t descriptor)
{
    snprintf(path, PATH_MAX, "/proc/%d/fd/%d", thread, (int32_t)descriptor);
}

static struct model_event *event_of(const struct model_thread *thread, uint64_t descriptor)
{
    char path[PATH_MAX];
    descriptor_path(path, thread->id, descriptor);
    struct stat theirs;
    struct stat ours;
    if (!events || stat(path, &theirs) != 0 || fstat(events->file, &ours) != 0 ||
        theirs.st_dev != ours.st_dev)
        return NULL;
    struct model_event *event = events;
    while (event && event->inode != theirs.st_ino)
        event = event->next;
    return event;
}

static int32_t check_opening(const struct model_event *event, bool has_leader)
{
    if (options.refusal != 0)
        return (int32_t)options.refusal;
    if (!event->source)
        return ENOENT;
    if (kill(event->thread, 0) != 0) /* a new child may not have stopped for us yet */
        return ESRCH;
    if (has_leader &&
        (!event->leader || event->leader->thread != event->thread || event->attributes.pinned))
        return EINVAL;
    return 0;
}

static void enter_open(struct model_thread *thread, struct user_regs_struct *registers)
{
    struct model_event event = {.thread =
                                    (pid_t)registers->rsi ? (pid_t)registers->rsi : thread->id};
    tracee_read(thread->id, registers->rdi, &event.attributes, PERF_ATTR_SIZE_VER1);
    const uint32_t type = event.attributes.type;
    if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE &&
        !is_raw_event(&event.attributes))
        return;
    pmu_collect();
    const bool has_leader = (int32_t)registers->r10 >= 0;
    event.leader = has_leader ? event_of(thread, registers->r10) : NULL;
    event.source = source_for(&event.attributes);
    event.enabled = !event.attributes.disabled;
    const int32_t error = check_opening(&event, has_leader);
    if (error != 0) {
        answer(thread, registers, -error);
        return;
    }
    model_log("open type %u config 0x%llx%s%s%s", type, event.attributes.config,
              event.attributes.exclude_kernel ? " user" : "",
              event.attributes.pinned ? " pinned" : "", has_leader ? " member" : "");
    if (!event.attributes.exclude_guest)
        model_log("with guests");
    thread->opening = malloc(sizeof event);
    if (!thread->opening)
        err(MODEL_FAILURE, "malloc");
    *thread->opening = event;
    registers->orig_rax = SYS_memfd_create;
    registers->rdi = lend_string(thread, "model-pmu");
    registers->rsi = registers->r8 & PERF_FLAG_FD_CLOEXEC ? MFD_CLOEXEC : 0;
}

static void leave_open(struct model_thread *thread, int64_t descriptor)
{
    struct model_event *const event = thread->opening;
    thread->opening = NULL;
    if (descriptor < 0) {
        free(event);
        return;
    }
    tracee_call(thread->id, SYS_flock, (uint64_t)descriptor, LOCK_EX, 0);
    char path[PATH_MAX];
    descriptor_path(path, thread->id, (uint64_t)descriptor);
    struct stat status;
    event->file = open(path, O_RDWR | O_CLOEXEC);
    if (event->file < 0 || ftruncate(event->file, PAGE_SIZE) != 0 || fstat(event->file, &status))
        err(MODEL_FAILURE, "%s", path);
    event->inode = status.st_ino;
    event->page = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event->file, 0);
    if (event->page == MAP_FAILED)
        err(MODEL_FAILURE, "mmap");
    if (!event->leader)
        event->leader = event;
    pmu_add(event);
    struct model_thread *const counted = thread_find(event->thread);
    if (counted) {
        counted->stepped |= event->leader->enabled;
        pmu_reschedule(counted);
    }
}

static void enter_map(struct model_thread *thread, struct user_regs_struct *registers)
{
    if (!event_of(thread, registers->r8))
        return;
    pmu_collect();
    uint64_t mapped = 0;
    for (const struct model_event *event = events; event; event = event->next)
        mapped += event->mapped;
    if (mapped >= options.locked_pages)
        answer(thread, registers, -EPERM);
}

static void leave_map(struct model_thread *thread, int64_t address)
{
    struct model_event *const event = event_of(thread, thread->entry.r8);
    if (!event || address < 0)
        return;
    event->mapped = true;
    thread->stepped &= !options.skip_to_read; /* until rdpmc faults */
    tracee_call(thread->id, SYS_madvise, (uint64_t)address, thread->entry.rsi, MADV_DONTFORK);
}

static size_t format_values(const struct model_event *event, uint64_t values[static MOST_VALUES])
{
    const uint64_t format = event->attributes.read_format;
    const bool grouped = format & PERF_FORMAT_GROUP;
    size_t count = 0;
    values[count++] = grouped ? 0 : pmu_count(event);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        values[count++] = event->time_enabled;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        values[count++] = event->time_running;
    if (!grouped && format & PERF_FORMAT_ID)
        values[count++] = event->id;
    for (const struct model_event *member = events; grouped && member; member = member->next) {
        if (member->leader != event->leader || count + 2 > MOST_VALUES)
            continue;
        values[0]++;
        values[count++] = pmu_count(member);
        if (format & PERF_FORMAT_ID)
            values[count++] = member->id;
    }
    return count;
}

static int64_t read_event(const struct model_thread *thread, const struct model_event *event)
{
    uint64_t values[MOST_VALUES];
    const size_t size = event->evicted ? 0 : format_values(event, values) * sizeof values[0];
    if (size > thread->entry.rdx)
        return -ENOSPC;
    tracee_write(thread->id, thread->entry.rsi, values, size);
    return (int64_t)size;
}

static void control_event(struct model_event *event, uint32_t request)
{
    if (request == PERF_EVENT_IOC_RESET && event->leader == event)
        model_log("reset");
    event->was_reset |= request == PERF_EVENT_IOC_RESET;
    if (request == PERF_EVENT_IOC_RESET)
        event->activity = (struct activity){0};
    else
        event->enabled = request == PERF_EVENT_IOC_ENABLE;
    event->evicted &= request != PERF_EVENT_IOC_ENABLE;
    struct model_thread *const counted = thread_find(event->thread);
    if (counted) {
        counted->stepped |= event->leader->enabled;
        pmu_reschedule(counted);
    }
}

static int64_t control(const struct model_thread *thread, const struct model_event *target)
{
    const uint32_t request = (uint32_t)thread->entry.rsi;
    if (request == (uint32_t)PERF_EVENT_IOC_ID) {
        tracee_write(thread->id, thread->entry.rdx, &target->id, sizeof target->id);
        return 0;
    }
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
        return -ENOTTY;
    const bool whole_group = thread->entry.rdx & PERF_IOC_FLAG_GROUP;
    for (struct model_event *event = events; event; event = event->next)
        if (whole_group ? event->leader == target->leader : event == target)
            control_event(event, request);
    return 0;
}

static void control_all(const struct model_thread *thread, uint64_t operation)
{
    if (operation != PR_TASK_PERF_EVENTS_ENABLE && operation != PR_TASK_PERF_EVENTS_DISABLE)
        return;
    for (struct model_event *event = events; event; event = event->next)
        if (event->thread == thread->id)
            control_event(event, operation == PR_TASK_PERF_EVENTS_ENABLE ? PERF_EVENT_IOC_ENABLE
                                                                         : PERF_EVENT_IOC_DISABLE);
}

static void redirect_path(const struct model_thread *thread, unsigned long long *argument)
{
    char path[LONGEST_PATH] = "";
    if (options.devices)
        tracee_read(thread->id, *argument, path, sizeof path - 1);
    if (strncmp(path, DEVICES, strlen(DEVICES)) != 0)
        return;
    char redirected[PATH_MAX];
    snprintf(redirected, sizeof redirected, "%s%s", options.devices, path + strlen(DEVICES));
    *argument = lend_string(thread, redirected);
}

static void set_descheduled(struct model_thread *thread, bool descheduled)
{
    if (thread->descheduled == descheduled)
        return;
    thread->descheduled = descheduled;
    pmu_reschedule(thread);
}

static void toggle_measuring(struct model_thread *thread)
{
    if (thread->measuring)
        model_log("measured %lu", thread->measured_steps);
    thread->measuring = !thread->measuring;
    thread->measured_steps = 0;
    thread->stepped = true;
}

void call_enter(struct model_thread *thread, struct user_regs_struct *registers)
{
    thread->entry = *registers;
    thread->answered = false;
    if (thread->stepped)
        model_log("call %llu", registers->orig_rax);
    if (options.measuring_call != 0 && registers->orig_rax == options.measuring_call)
        toggle_measuring(thread);
    const struct model_event *event = NULL;
    switch (registers->orig_rax) {
    case SYS_perf_event_open:
        enter_open(thread, registers);
        break;
    case SYS_mmap:
        enter_map(thread, registers);
        break;
    case SYS_read:
        if ((event = event_of(thread, registers->rdi))) {
            answer(thread, registers, read_event(thread, event));
            thread->stepped |= thread->skips_to_read;
            thread->skips_to_read = false;
        } else {
            set_descheduled(thread, true);
        }
        break;
    case SYS_ioctl:
        if ((event = event_of(thread, registers->rdi)))
            answer(thread, registers, control(thread, event));
        break;
    case SYS_prctl:
        control_all(thread, registers->rdi);
        break;
    case SYS_open:
    case SYS_access:
        redirect_path(thread, &registers->rdi);
        break;
    case SYS_openat:
    case SYS_faccessat:
    case SYS_newfstatat:
        redirect_path(thread, &registers->rsi);
        break;
    case SYS_futex:
    case SYS_pause:
    case SYS_wait4:
    case SYS_vfork:
    case SYS_clock_nanosleep:
        set_descheduled(thread, true);
        break;
    default:
        break;
    }
}

void call_leave(struct model_thread *thread, struct user_regs_struct *registers)
{
    const uint64_t number = thread->entry.orig_rax;
    set_descheduled(thread, false);
    if (thread->answered)
        registers->rax = (uint64_t)thread->answer;
    if (thread->opening)
        leave_open(thread, (int64_t)registers->rax);
    else if (number == SYS_mmap)
        leave_map(thread, (int64_t)registers->rax);
    /* The library moves a descriptor that it means to read. A raw event is a probe, read at once.
     */
    const struct model_event *const moved =
        number == SYS_fcntl ? event_of(thread, thread->entry.rdi) : NULL;
    if (options.skip_to_read && moved && !is_raw_event(&moved->attributes)) {
        thread->stepped = false;
        thread->skips_to_read = true;
    }
    if (number == SYS_close || number == SYS_munmap)
        pmu_collect();
    if (number == SYS_close && options.step_while_open) {
        pmu_collect();
        thread->stepped &= events != NULL;
    }
    /* Arguments that were redirected must look untouched. These two calls set them by right. */
    if (number != SYS_rt_sigreturn && number != SYS_execve) {
        registers->rdi = thread->entry.rdi;
        registers->rsi = thread->entry.rsi;
    }
}
