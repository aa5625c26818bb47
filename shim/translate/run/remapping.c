#include "shim/translate/run/remapping.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/run/dispatch.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Advice that older headers lack. */
enum { ADVICE_DISCARD_LOCKED = 24, ADVICE_INSTALL_GUARD = 102 };

static bool discards_contents(int32_t advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
           advice == ADVICE_DISCARD_LOCKED || advice == ADVICE_INSTALL_GUARD;
}

/* `old` is what mremap has moved. */
static void note_change(const struct translate_system_call *call, struct code_access old)
{
    const uint64_t *const argument = call->arguments;
    const uintptr_t start = (uintptr_t)call->result;
    const int32_t protection = (int32_t)argument[2];
    switch (call->number) {
    case SYS_mmap:
        if (!(argument[3] & MAP_FIXED))
            pages_note_reuse(start, argument[1]);
        code_map_replace(start, argument[1],
                         (struct code_access){protection, argument[3] & MAP_SHARED});
        break;
    case SYS_munmap:
        break;
    case SYS_mremap:
        keys_note_move(argument[0], start, argument[2]);
        code_map_replace(start, argument[2], old);
        break;
    case SYS_madvise:
        code_map_discard_contents(argument[0], argument[1]);
        break;
    case SYS_pkey_mprotect:
        /* Code that may change is checked in another way under a key. */
        if ((int32_t)argument[3] > 0) {
            keys_note_use((int32_t)argument[3], argument[0],
                          round_up(argument[1], memory_page_size));
            code_map_drop_all_kinds(argument[0], argument[1]);
        }
        __attribute__((fallthrough));
    case SYS_mprotect:
        code_map_protect(argument[0], argument[1], protection);
        break;
    default:
        code_map_reload();
    }
}

/* Addresses that are given up are forgotten first, since another thread may be given them before
 * this one has the lock again. A call that fails may have done a part of its work. */
static void make_change(struct translated_thread *thread, size_t size, size_t size_at_destination)
{
    struct translate_system_call *const call = &thread->call;
    const uintptr_t start = call->arguments[0];
    struct page_claim source;
    struct page_claim destination;
    translated_thread_lock(thread);
    const struct code_access old = code_map_access(start);
    const bool was_known = code_map_overlaps(start, size);
    if (call->number == SYS_munmap || call->number == SYS_mremap)
        code_map_replace(start, size, (struct code_access){0});
    pages_claim(&source, start, size, true);
    pages_claim(&destination, size_at_destination ? call->arguments[4] : 0, size_at_destination,
                true);
    lock_release(&translate_lock);

    call->result = system_calls_ask_kernel(call);

    lock_take(&translate_lock);
    pages_release(&destination);
    pages_release(&source);
    const bool failed = system_failed(call->result);
    if (!failed)
        note_change(call, old);
    if (was_known && (failed || source.contested))
        code_map_reload();
    lock_release(&translate_lock);
}

bool remapping_make(struct translated_thread *thread)
{
    const uint64_t *const argument = thread->call.arguments;
    switch (thread->call.number) {
    case SYS_madvise:
        if (!discards_contents((int32_t)argument[2]))
            return false;
        __attribute__((fallthrough));
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        make_change(thread, argument[1], 0);
        return true;
    case SYS_mmap:
        make_change(thread, argument[3] & MAP_FIXED ? argument[1] : 0, 0);
        return true;
    case SYS_mremap:
        make_change(thread, argument[1], argument[3] & MREMAP_FIXED ? argument[2] : 0);
        return true;
    case SYS_shmat:
        make_change(thread, 0, 0);
        return true;
    default:
        return false;
    }
}

/* There the offset is the address. The file's size of 0 spares most others the slower question. */
static bool may_be_own_memory(uint64_t file, int64_t offset)
{
    struct stat status = {0};
    struct statfs file_system = {0};
    return offset >= (int64_t)memory_page_size && SYSTEM_CALL(SYS_fstat, file, &status) == 0 &&
           S_ISREG(status.st_mode) && !status.st_size &&
           SYSTEM_CALL(SYS_fstatfs, file, &file_system) == 0 &&
           file_system.f_type == PROC_SUPER_MAGIC;
}

/* A write with no offset of its own can reach code only after a seek, by any thread. */
void remapping_notice_write(struct translated_thread *thread)
{
    static bool has_sought;
    const struct translate_system_call *const call = &thread->call;
    const uint64_t file = call->arguments[0];
    int64_t offset = -1;
    switch (call->result > 0 ? call->number : SYS_read) {
    case SYS_lseek:
        if (may_be_own_memory(file, call->result))
            __atomic_store_n(&has_sought, true, __ATOMIC_RELAXED);
        return;
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        offset = (int64_t)call->arguments[3];
        break;
    case SYS_write:
    case SYS_writev:
        break;
    default:
        return;
    }
    if (offset < 0 && __atomic_load_n(&has_sought, __ATOMIC_RELAXED))
        offset = SYSTEM_CALL(SYS_lseek, file, 0, SEEK_CUR) - call->result;
    if (!may_be_own_memory(file, offset))
        return;
    translated_thread_lock(thread);
    code_map_discard_contents((uintptr_t)offset, (size_t)call->result);
    lock_release(&translate_lock);
}
