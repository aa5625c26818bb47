#include "shim/trace/notice.h"

#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/trace/file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool find_path(char path[PATH_MAX], uint64_t key)
{
    struct text text = text_in(path, PATH_MAX);
    text_format(&text, "%s/" TRACE_FILE_STEM TRACE_NOTICE_SUFFIX, trace_run.folder, trace_run.id,
                key);
    return *trace_run.folder && !text.overflowed;
}

/* The image must be able to withdraw it, so the rights that count are those that outlast an exec,
 * which are what faccessat goes by. A descriptor would change the numbers that other threads get.
 */
void notice_post(uint64_t key)
{
    char path[PATH_MAX];
    if (find_path(path, key) &&
        SYSTEM_CALL(SYS_faccessat, AT_FDCWD, trace_run.folder, W_OK | X_OK) == 0)
        SYSTEM_CALL(SYS_mknodat, AT_FDCWD, path, S_IFREG | S_IRUSR | S_IWUSR, 0);
}

void notice_withdraw(uint64_t key)
{
    char path[PATH_MAX];
    if (find_path(path, key))
        SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, path, 0);
}
