#include "shim/defuse/maps.h"

#include "shim/base/auxiliary.h"
#include "shim/base/mappings.h"
#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/hook/hooks.h"
#include "shim/syscalls/rules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define STACK_REACH (UINT64_C(8) << 30)

struct copy {
    int64_t file;
    uint64_t size;
    uintptr_t stack; /* an address in a launched program's; otherwise 0 */
    bool by_libc;
    bool failed;
};

static void copy_line(const struct mapping *mapping, void *argument)
{
    struct copy *const copy = argument;
    if (memory_is_own(mapping->start) || address_is_in_shim(mapping->start))
        return;
    /* libc looks for the stack and the mapping below it. Of a launched program it gets just those,
     * without the columns that name files. */
    const bool brief = copy->stack && copy->by_libc;
    char buffer[64];
    struct text text = text_in(buffer, sizeof buffer);
    text_format(&text, "%lx-%lx rw-p\n", mapping->start, mapping->end);
    const struct span line = brief ? (struct span){buffer, text.length} : mapping->line;
    /* What lies above that stack is the launcher's. */
    if ((copy->stack && mapping->start > copy->stack) ||
        (brief && copy->stack - mapping->start > STACK_REACH))
        return;
    copy->failed |= SYSTEM_CALL(SYS_pwrite64, copy->file, line.data, line.length, copy->size) !=
                    (int64_t)line.length;
    copy->size += line.length;
}

static bool is_constant_of_libc(uintptr_t address)
{
    static const struct link_map *libc;
    if (!libc)
        libc = hooks_libc();
    return libc && address > libc->l_addr && address < (uintptr_t)libc->l_ld;
}

static void after_open(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uintptr_t path = request->arguments[request->rule->index];
    const int32_t opened = (int32_t)request->result;
    struct rlimit limit = {0};
    const bool by_libc = opened >= 0 && is_constant_of_libc(path);
    if (opened < 0 || !(by_libc || settings.defuse & DEFUSE_ENVIRONMENT) ||
        strcmp((const char *)path, "/proc/self/maps") != 0)
        return;
    /* Writing the copy past a limit on file size would raise a signal. */
    if (SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) < 0 ||
        limit.rlim_cur != RLIM_INFINITY)
        return;
    struct copy copy = {.file = SYSTEM_CALL(SYS_memfd_create, "maps", MFD_CLOEXEC),
                        .by_libc = by_libc,
                        .stack = process.launched ? auxiliary_value(AT_RANDOM) : 0};
    if (copy.file < 0)
        return;
    if (mappings_visit(copy_line, &copy) && !copy.failed)
        SYSTEM_CALL(SYS_dup3, copy.file, opened, O_CLOEXEC);
    SYSTEM_CALL(SYS_close, copy.file);
}

static const struct syscall_rule rules[] = {
    {SYS_openat, .after = after_open, .index = 1, .libc_only = true},
    {NO_SYSTEM_CALL, "__open64_nocancel", .after = after_open, .libc_only = true},
    {0},
};

void maps_start(void)
{
    syscall_rules_add(rules);
}
