#include "shim/defuse/file_numbers.h"

#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/defuse/file_times.h"
#include "shim/syscalls/rules.h"

#include <dirent.h>
#include <sys/stat.h>

/* Far above the numbers of real files, and still exact in a double. */
#define INODES_OF_THE_RUN (UINT64_C(0xde7) << 40)

enum {
    /* Programs know a file system's root by the numbers below the first. */
    FIRST_SMALL_INODE = 3,
    LAST_SMALL_INODE = 256,
    INODE_SHIFT = (1 << 30) - 1 - LAST_SMALL_INODE,
    /* File systems without a device have the major number 0. The kernel never gives out this one.
     */
    LOCAL_MAJOR = 60,
    MAJOR_SHIFT = 8,
    MAJOR_MASK = 0xfff,
    BLOCK_SIZE = 4096,
};

static bool is_small(uint64_t inode)
{
    return inode >= FIRST_SMALL_INODE && inode <= LAST_SMALL_INODE;
}

/* Without a schedule, another thread might see a new file before it has its serial number. */
static bool renumbers_new_files(void)
{
    return settings.defuse & DEFUSE_SCHEDULE;
}

/* The small numbers change places with those just below 2^30. */
static uint64_t inode_for(uint64_t device, uint64_t inode)
{
    const uint32_t serial = renumbers_new_files() ? file_times_serial(device, inode) : 0;
    if (serial)
        return INODES_OF_THE_RUN + serial;
    return is_small(inode)                 ? inode + INODE_SHIFT
           : is_small(inode - INODE_SHIFT) ? inode - INODE_SHIFT
                                           : inode;
}

static void after_stat(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct stat *const status = (struct stat *)request->arguments[request->rule->index];
    if (request->result != 0)
        return;
    status->st_ino = inode_for(status->st_dev, status->st_ino);
    if (!(status->st_dev >> MAJOR_SHIFT & MAJOR_MASK))
        status->st_dev |= LOCAL_MAJOR << MAJOR_SHIFT;
    if (S_ISDIR(status->st_mode) && status->st_size < BLOCK_SIZE)
        status->st_size = BLOCK_SIZE;
}

static void after_statx(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct statx *const status = (struct statx *)request->arguments[request->rule->index];
    if (request->result != 0)
        return;
    status->stx_ino = inode_for(device_of_statx(status), status->stx_ino);
    if (!status->stx_dev_major)
        status->stx_dev_major = LOCAL_MAJOR;
    if (S_ISDIR(status->stx_mode) && status->stx_size < BLOCK_SIZE)
        status->stx_size = BLOCK_SIZE;
}

static void after_listing(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    struct stat folder = {0};
    if (request->result > 0 && renumbers_new_files())
        SYSTEM_CALL(SYS_fstat, request->arguments[0], &folder);
    for (int64_t at = 0; at < request->result;) {
        struct dirent64 *const entry = (struct dirent64 *)(request->arguments[1] + (uint64_t)at);
        entry->d_ino = inode_for(folder.st_dev, entry->d_ino);
        at += entry->d_reclen;
    }
}

void file_numbers_start(void)
{
    static const struct syscall_rule rules[] = {
        {OLDER_SYSTEM_CALL(SYS_stat), .after = after_stat, .index = 1},
        {OLDER_SYSTEM_CALL(SYS_lstat), .after = after_stat, .index = 1},
        {SYS_fstat, .after = after_stat, .index = 1},
        {SYS_newfstatat, .after = after_stat, .index = 2},
        {SYS_statx, .after = after_statx, .index = 4},
        {SYS_getdents64, .after = after_listing},
        {0},
    };
    if (settings.defuse & DEFUSE_ENVIRONMENT && process.backend->sees_system_calls)
        syscall_rules_add(rules);
}
