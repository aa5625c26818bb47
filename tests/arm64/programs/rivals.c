/* rivals PROGRAM [ARGUMENT...]: runs a program while pinned events of the CPU, which rank above
 * any of a thread, take all its counters for 3 milliseconds in every 20. Needs root. */
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RIVALS = 8, FREE_MICROSECONDS = 17000, TAKEN_MICROSECONDS = 3000 };

static void take_counters(void)
{
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .pinned = 1,
    };
    int rivals[RIVALS];
    for (size_t at = 0; at < RIVALS; at++)
        if ((rivals[at] = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, 0)) < 0)
            err(1, "perf_event_open");
    usleep(TAKEN_MICROSECONDS);
    for (size_t at = 0; at < RIVALS; at++)
        close(rivals[at]);
}

int main(int count, char **words)
{
    (void)count;
    const pid_t child = fork();
    if (child == 0) {
        execvp(words[1], words + 1);
        err(1, "%s", words[1]);
    }
    usleep(5 * FREE_MICROSECONDS); /* for its self-test */
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        take_counters();
        usleep(FREE_MICROSECONDS);
    }
    return status != 0;
}
