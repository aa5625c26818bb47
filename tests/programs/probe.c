/* probe ptrace|software-events|hardware-counters: exits 0 if this machine has the feature, and 77
 * if not. It asks the kernel directly, so that no fault in detshim or in the tests' own tools can
 * pass for a reason to skip. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ABSENT = 77 };

static bool can_trace(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(1, "cannot start a child");
    return status == 0;
}

static bool can_count(uint32_t type, uint64_t config)
{
    struct perf_event_attr event = {
        .type = type, .size = sizeof event, .config = config, .exclude_kernel = 1, .exclude_hv = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int count, char **words)
{
    const char *const feature = count == 2 ? words[1] : "";
    if (strcmp(feature, "ptrace") == 0)
        return can_trace() ? 0 : ABSENT;
    if (strcmp(feature, "software-events") == 0)
        return can_count(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS) ? 0 : ABSENT;
    if (strcmp(feature, "hardware-counters") == 0)
        return can_count(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ? 0 : ABSENT;
    errx(2, "unknown feature '%s'", feature);
}
