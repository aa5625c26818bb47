#include "shim/defuse/entropy.h"

#include "shim/common/settings.h"
#include "shim/defuse/random.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { DEVICE_RANDOM = 0x108, DEVICE_URANDOM = 0x109 };
enum form { INTO_BUFFER, INTO_VECTOR };

/* Descriptors known to be no random device. It takes a back end that sees every `close`. */
static bool is_ordinary[1024];

static struct draw draw_of(const struct syscall_request *request, const char *source)
{
    return (struct draw){.source = source, .place = request->place, .entry = request->entry};
}

/* Within a hooked draw, the hook answers. An allocator's own draw is part of its call, and
 * leaves the thread's stream alone. But under `environment` no count may depend on whether the
 * allocator is hooked, so there it draws from the stream like any other. */
static void after_getrandom(struct thread *thread, struct syscall_request *request)
{
    struct draw draw = draw_of(request, "SYS_getrandom");
    void *const buffer = (void *)request->arguments[0];
    if (request->result <= 0)
        return;
    if (!is_inner_call(thread, &request->place)) {
        random_draw(thread, &draw, buffer, (size_t)request->result);
        return;
    }
    if (!thread->open_hook->allocator || !random_attribute(thread, &draw))
        return;
    if (settings.defuse & DEFUSE_ENVIRONMENT)
        random_fill(thread, buffer, (size_t)request->result);
    else
        random_fill_aside(thread, buffer, (size_t)request->result);
}

static void enter_vdso(struct thread *thread, struct call *call)
{
    (void)thread;
    call->target = (uintptr_t)hook_nothing;
}

/* A caller that asks for the size of the state is told that there is no such function. */
static void leave_vdso(struct thread *thread, struct call *call)
{
    uint64_t *const arguments = call->arguments;
    const bool asks_for_size = arguments[4] == UINT64_MAX;
    struct syscall_request request = {
        .arguments = arguments,
        .result = asks_for_size
                      ? -ENOSYS
                      : SYSTEM_CALL(SYS_getrandom, arguments[0], arguments[1], arguments[2]),
        .place = call_place(call),
        .entry = instant_of_entry(call),
    };
    after_getrandom(thread, &request);
    call->result = (uintptr_t)request.result;
}

/* Makes the vDSO's getrandom, which glibc uses from 2.41 on, a system call again.
 * The vDSO expands a key that it renews whenever the kernel reseeds, so neither its cost nor its
 * draws would repeat; and a key that was defused for one module would serve all. Where the vDSO
 * cannot be changed, libc's functions are still hooked, so that is worth no warning. */
static void divert_vdso(void)
{
    static struct hook hook = {IN_VDSO("getrandom"), .enter = enter_vdso, .leave = leave_vdso};
    const struct function function = function_in_vdso(hook.symbol);
    if (function.address)
        divert_function(&function, &hook, HOOK_AROUND);
}

static const char *device_name(const struct thread *thread, uint32_t descriptor)
{
    const bool keeps = thread->backend->sees_system_calls &&
                       descriptor < ARRAY_LENGTH(is_ordinary) &&
                       thread->identity.origin != TRACE_ORIGIN_VFORK;
    struct stat status = {0};
    if ((keeps && is_ordinary[descriptor]) || SYSTEM_CALL(SYS_fstat, descriptor, &status) < 0)
        return NULL;
    if (S_ISCHR(status.st_mode) &&
        (status.st_rdev == DEVICE_RANDOM || status.st_rdev == DEVICE_URANDOM))
        return status.st_rdev == DEVICE_RANDOM ? "/dev/random" : "/dev/urandom";
    if (keeps)
        is_ordinary[descriptor] = true;
    return NULL;
}

static void after_read(struct thread *thread, struct syscall_request *request)
{
    const char *const device =
        request->result > 0 ? device_name(thread, (uint32_t)request->arguments[0]) : NULL;
    if (!device)
        return;
    struct draw draw = draw_of(request, device);
    const struct iovec whole = {(void *)request->arguments[1], (size_t)request->result};
    const struct iovec *piece = request->rule->form == INTO_VECTOR ? whole.iov_base : &whole;
    for (size_t left = random_attribute(thread, &draw) ? whole.iov_len : 0; left; piece++) {
        const size_t size = piece->iov_len < left ? piece->iov_len : left;
        random_fill(thread, piece->iov_base, size);
        left -= size;
    }
    random_record(thread, &draw, whole.iov_len);
}

static void forget_descriptor(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint32_t descriptor = (uint32_t)request->arguments[request->rule->index];
    if (descriptor < ARRAY_LENGTH(is_ordinary))
        is_ordinary[descriptor] = false;
}

static void forget_descriptors(struct thread *thread, struct syscall_request *request)
{
    (void)thread, (void)request;
    memset(is_ordinary, false, sizeof is_ordinary);
}

static const struct syscall_rule rules[] = {
    {SYS_getrandom, .after = after_getrandom},
    {SYS_read, "read", .after = after_read},
    {NO_SYSTEM_CALL, "__read_nocancel", .after = after_read},
    {SYS_pread64, "pread64", .after = after_read},
    {SYS_readv, "readv", .after = after_read, .form = INTO_VECTOR},
    {SYS_preadv, "preadv64", .after = after_read, .form = INTO_VECTOR},
    {SYS_preadv2, "preadv64v2", .after = after_read, .form = INTO_VECTOR},
    {SYS_close, .before = forget_descriptor},
    {OLDER_SYSTEM_CALL(SYS_dup2), .after = forget_descriptor, .index = 1},
    {SYS_dup3, .after = forget_descriptor, .index = 1},
    {SYS_close_range, .after = forget_descriptors},
    {0},
};

void entropy_start(void)
{
    if (!(settings.defuse & DEFUSE_RANDOM) && !(settings.hooks & HOOKS_RANDOM))
        return;
    syscall_rules_add(rules);
    divert_vdso();
}
