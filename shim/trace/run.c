#include "shim/trace/run.h"

#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "shim/common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

struct trace_run trace_run = {.folder = ""};

/* The claim is an empty file, which takes no block of a full disk. */
bool trace_run_claim(const char *topic)
{
    char path[PATH_MAX];
    struct text text = text_in(path, sizeof path);
    text_format(&text, "%s/.%016lx-warned-%08x", trace_run.folder, trace_run.id,
                trace_checksum(topic, strlen(topic)));
    return !*trace_run.folder || text.overflowed ||
           SYSTEM_CALL(SYS_mknodat, AT_FDCWD, path, S_IFREG | S_IRUSR | S_IWUSR, 0) != -EEXIST;
}
