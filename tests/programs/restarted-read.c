/* Two regions run the same instructions: each unblocks a signal, reads a byte, and has its handler
 * run three times. In one the signals are pending already. In the other each interrupts the read.
 */
#include "include/detshim.h"
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <signal.h>

enum { SIGNALS = 3 };

static int data[2];
static int receipts[2];

static void acknowledge(int number)
{
    CHECK(write(receipts[1], &number, 1) == 1);
}

static void wait_until_asleep(const char *path)
{
    char status[256] = "";
    while (!strstr(status, ") S ")) {
        const int file = open(path, O_RDONLY);
        CHECK(read(file, status, sizeof status - 1) > 0 && !close(file));
    }
}

static void interrupt(pid_t reader)
{
    char path[64];
    char receipt = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", reader);
    for (int i = 0; i < SIGNALS; i++) {
        wait_until_asleep(path);
        CHECK(!kill(reader, SIGRTMIN) && read(receipts[0], &receipt, 1) == 1);
    }
    CHECK(write(data[1], "", 1) == 1);
}

__attribute__((noinline)) static void measure(const char *region, bool restarted)
{
    sigset_t set;
    char bytes[SIGNALS];
    CHECK(!sigemptyset(&set) && !sigaddset(&set, SIGRTMIN) && !sigprocmask(SIG_BLOCK, &set, NULL));
    const pid_t child = restarted ? fork() : -1;
    if (!child)
        interrupt(getppid()), _exit(0);
    for (int i = 0; i < SIGNALS && !restarted; i++)
        CHECK(!raise(SIGRTMIN));
    CHECK(restarted || write(data[1], "", 1) == 1);
    detshim_begin(region);
    CHECK(!sigprocmask(SIG_UNBLOCK, &set, NULL) && read(data[0], bytes, 1) == 1);
    detshim_end(region);
    CHECK(restarted ? wait_for(child) == 0 : read(receipts[0], bytes, SIGNALS) == SIGNALS);
}

int main(void)
{
    CHECK(!pipe(data) && !pipe(receipts) && signal(SIGRTMIN, acknowledge) != SIG_ERR);
    measure("warm-up", false);
    measure("pending", false);
    measure("restarted", true);
}
