/* Every route to the id of a process or a thread gives the same number, and every call takes it. */
#include "tests/hosts/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>

static volatile pid_t sender;

static void note_sender(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    sender = info->si_pid;
}

static pid_t number_in(const char *path, const char *key)
{
    char text[4096] = "";
    const int file = open(path, O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0 && !close(file) && strstr(text, key));
    return (pid_t)strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static void *check_thread(void *unused)
{
    char path[64];
    bool listed = false;
    DIR *const threads = opendir("/proc/self/task");
    CHECK(threads && gettid() != getpid() && !tgkill(getpid(), gettid(), 0));
    for (const struct dirent *entry; (entry = readdir(threads));)
        listed |= strtol(entry->d_name, NULL, 10) == gettid();
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", getpid(), gettid());
    CHECK(listed && !closedir(threads) && number_in(path, "") == gettid());
    return unused;
}

static void check_self(void)
{
    char link[32] = "";
    clockid_t clock;
    struct timespec time;
    pthread_t thread;
    CHECK(gettid() == getpid() && sched_getscheduler(getpid()) >= 0);
    CHECK(readlink("/proc/self", link, sizeof link) > 0 && strtol(link, NULL, 10) == getpid());
    CHECK(number_in("/proc/self/status", "PPid:") == getppid());
    CHECK(!clock_getcpuclockid(getpid(), &clock) && !clock_gettime(clock, &time));
    CHECK(!pthread_create(&thread, NULL, check_thread, NULL) && !pthread_join(thread, NULL));
    CHECK(!sigaction(
        SIGUSR1, &(struct sigaction){.sa_sigaction = note_sender, .sa_flags = SA_SIGINFO}, NULL));
    CHECK(!raise(SIGUSR1) && sender == getpid());
}

static void check_child(void)
{
    int ends[2];
    pid_t told[3];
    sigset_t ended;
    struct ucred peer;
    struct flock lock = {.l_type = F_WRLCK};
    const int file = open("locked", O_RDWR | O_CREAT, 0666);
    CHECK(!sigemptyset(&ended) && !sigaddset(&ended, SIGCHLD));
    CHECK(!sigprocmask(SIG_BLOCK, &ended, NULL) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK(!getsockopt(ends[0], SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}));
    CHECK(peer.pid == getpid() && !fcntl(ends[0], F_SETOWN, getpid()));
    CHECK(fcntl(ends[0], F_GETOWN) == getpid());
    const pid_t child = fork();
    if (!child) {
        told[0] = getpid(), told[1] = getppid(), told[2] = setsid();
        CHECK(!fcntl(file, F_SETLK, &lock) && write(ends[1], told, sizeof told) > 0);
        pause();
    }
    CHECK(read(ends[0], told, sizeof told) == sizeof told);
    CHECK(told[0] == child && told[1] == getpid() && told[2] == child);
    CHECK(getpgid(child) == child && getsid(child) == child);
    CHECK(!fcntl(file, F_GETLK, &lock) && lock.l_pid == child && !kill(-child, SIGKILL));
    siginfo_t info;
    struct signalfd_siginfo record;
    CHECK(read(signalfd(-1, &ended, 0), &record, sizeof record) > 0);
    CHECK((pid_t)record.ssi_pid == child);
    CHECK(!waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) && info.si_pid == child);
    CHECK(wait(NULL) == child);
}

int main(void)
{
    check_self();
    check_child();
    puts("ok");
}
