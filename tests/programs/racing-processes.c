/* Processes that wait for each other in every usual way. Each scene checks that the calls behave as
 * the kernel's do. */
#include "tests/programs/scenes.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { LARGE = 1 << 20 };

static char data[LARGE];
static volatile sig_atomic_t signals;

/* The statements run in a child, a little later. */
#define LATER(...)                                                                                 \
    do {                                                                                           \
        if (!fork()) {                                                                             \
            usleep(20000);                                                                         \
            __VA_ARGS__;                                                                           \
            _exit(0);                                                                              \
        }                                                                                          \
    } while (0)

static void reap(void)
{
    int status = -1;
    CHECK(wait(&status) > 0 && status == 0);
}

static void drain(int descriptor)
{
    ssize_t total = 0;
    for (ssize_t got; (got = read(descriptor, data, 5000)) > 0; total += got)
        churn((int)(got % 3));
    CHECK(total == LARGE && !close(descriptor));
    reap();
}

static void lend_pages(int descriptor)
{
    for (ssize_t left = LARGE, lent; left; left -= lent)
        CHECK((lent = vmsplice(descriptor, &(struct iovec){data, (size_t)left}, 1, 0)) > 0);
}

static void pipes_and_fifos(void)
{
    int ends[2];
    const struct iovec halves[] = {{data, 70000}, {data, LARGE - 70000}};
    CHECK(!pipe(ends));
    LATER(CHECK(writev(ends[1], halves, 2) == LARGE));
    close(ends[1]);
    drain(ends[0]);
    CHECK(!pipe(ends));
    LATER(lend_pages(ends[1]));
    close(ends[1]);
    drain(ends[0]);
    CHECK(!mkfifo("fifo", 0600));
    LATER(CHECK(write(open("fifo", O_WRONLY), data, LARGE) == LARGE));
    drain(open("fifo", O_RDONLY));
    LATER(CHECK(read(open("fifo", O_RDONLY), data, 1) == 1));
    const int created = creat("fifo", 0600);
    CHECK(write(created, data, 1) == 1 && !close(created));
    reap();
    LATER(CHECK(read(open("fifo", O_RDONLY), data, 1) == 1));
    CHECK(write(open("fifo", O_WRONLY), data, 1) == 1 && !unlink("fifo"));
    reap();
}

static void sockets(void)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    LATER(CHECK(send(ends[1], data, LARGE, 0) == LARGE));
    CHECK(recv(ends[0], data, LARGE, MSG_WAITALL) == LARGE);
    reap();
    const struct timeval brief = {0, 10000};
    CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
    CHECK(read(ends[0], data, 1) < 0 && errno == EAGAIN);

    struct sockaddr address = {AF_UNIX, "socket"};
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    const int client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!bind(listener, &address, sizeof address) && !listen(listener, 1));
    LATER(CHECK(!connect(client, &address, sizeof address) && write(client, data, LARGE) == LARGE));
    close(client);
    drain(accept(listener, NULL, NULL));
    CHECK(!unlink("socket"));
}

/* The kernel would hold the second small write back until a timer of its own has run out. */
static void loopback(void)
{
    enum { ROUNDS = 20, REPLY = 20000 };
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!connect(client, (struct sockaddr *)&address, size));
    const int server = accept(listener, NULL, NULL);
    LATER(for (int32_t round = 0; round < ROUNDS; round++) CHECK(
        recv(server, data, 2, MSG_WAITALL) == 2 && write(server, data, REPLY) == REPLY));
    for (int32_t round = 0; round < ROUNDS; round++) {
        CHECK(write(client, data, 1) == 1);
        CHECK(send(client, data, 1, round % 2 ? MSG_DONTWAIT : 0) == 1);
        CHECK(recv(client, data, REPLY, MSG_WAITALL) == REPLY);
    }
    reap();
}

/* The writer lives on until the change has been seen. */
static void watched_files(void)
{
    int ends[2];
    struct inotify_event event;
    const int file = open("watched", O_WRONLY | O_CREAT, 0600);
    const int watcher = inotify_init();
    CHECK(!pipe(ends) && inotify_add_watch(watcher, "watched", IN_MODIFY) >= 0);
    LATER(CHECK(write(file, data, 1) == 1 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 60000)));
    CHECK(read(watcher, &event, sizeof event) == sizeof event && write(ends[1], data, 1) == 1);
    reap();
    CHECK(!unlink("watched"));
}

static void polling(void)
{
    const int event = eventfd(0, 0);
    const int set = epoll_create1(0);
    struct epoll_event wanted = {.events = EPOLLIN};
    struct pollfd entry = {event, POLLIN, 0};
    CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, event, &wanted));
    CHECK(poll(&entry, 1, 5) == 0 && epoll_wait(set, &wanted, 1, 5) == 0);
    for (int32_t way = 0; way < 4; way++) {
        struct timeval timeout = {100, 0};
        fd_set readable;
        eventfd_t value;
        FD_ZERO(&readable);
        FD_SET(event, &readable);
        LATER(CHECK(!eventfd_write(event, 7)));
        CHECK(way != 0 || (poll(&entry, 1, -1) == 1 && entry.revents == POLLIN));
        CHECK(way != 1 || epoll_wait(set, &wanted, 1, -1) == 1);
        CHECK(way != 2 || (select(event + 1, &readable, NULL, NULL, &timeout) == 1 &&
                           FD_ISSET(event, &readable) && timeout.tv_sec < 100));
        CHECK(!eventfd_read(event, &value) && value == 7);
        reap();
    }
}

static void locks(void)
{
    struct flock whole = {.l_type = F_WRLCK};
    const int file = open(".", O_RDONLY);
    FILE *const other = tmpfile();
    int *const stage = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(other && !flock(file, LOCK_EX) && !fcntl(fileno(other), F_SETLK, &whole));
    LATER(CHECK(!flock(open(".", O_RDONLY), LOCK_EX) && *stage >= 1);
          CHECK(!fcntl(fileno(other), F_SETLKW, &whole) && *stage == 2));
    CHECK(!usleep(40000) && (*stage = 1) && !flock(file, LOCK_UN));
    CHECK(!usleep(10000) && (*stage = 2) && !fclose(other));
    reap();
}

/* The child has the semaphore at another address. */
static void semaphores(void)
{
    const int file = memfd_create("semaphore", 0);
    CHECK(!ftruncate(file, 4096));
    sem_t *const posix = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(!sem_init(posix, 1, 0));
    LATER(CHECK(!sem_post(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0))));
    CHECK(!sem_wait(posix));
    reap();
    const int older = semget(IPC_PRIVATE, 1, 0600);
    LATER(CHECK(!semop(older, &(struct sembuf){.sem_op = 1}, 1)));
    CHECK(!semop(older, &(struct sembuf){.sem_op = -1}, 1) && !semctl(older, 0, IPC_RMID));
    reap();
}

static void count_signal(int signal)
{
    signals += signal != 0;
}

static void handle(int signal, int flags)
{
    CHECK(
        !sigaction(signal, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, 0));
}

static void *keep_busy(void *unused)
{
    for (;;)
        usleep(100);
    return unused;
}

/* The child signals until it is killed, so that one signal is sure to find the call under way. */
static pid_t start_pestering(int pipe_end)
{
    const pid_t child = fork();
    if (child)
        return child;
    for (int32_t round = 0;; round++) {
        CHECK(!usleep(5000) && !kill(getppid(), SIGUSR1));
        CHECK(round != 3 || pipe_end < 0 || write(pipe_end, "", 1) == 1);
    }
}

static void stop_pestering(pid_t child)
{
    int status = 0;
    CHECK(!kill(child, SIGTERM));
    while (waitpid(child, &status, 0) < 0)
        CHECK(errno == EINTR);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static void interruptions(void)
{
    int ends[2];
    pthread_t bystander;
    struct timespec left = {0};
    CHECK(!pipe(ends) && !pthread_create(&bystander, NULL, keep_busy, NULL));
    handle(SIGUSR1, 0);
    pid_t child = start_pestering(-1);
    CHECK(read(ends[0], data, 1) < 0 && errno == EINTR);
    handle(SIGUSR1, SA_RESTART);
    CHECK(poll(NULL, 0, -1) < 0 && errno == EINTR && pause() < 0);
    CHECK(nanosleep(&(struct timespec){100, 0}, &left) < 0 && left.tv_sec > 50);
    stop_pestering(child);
    signals = 0;
    child = start_pestering(ends[1]);
    CHECK(read(ends[0], data, 1) == 1 && signals > 0);
    stop_pestering(child);
}

static void child_signals(void)
{
    sigset_t ended;
    sigset_t none;
    siginfo_t info;
    CHECK(!sigemptyset(&none) && !sigemptyset(&ended) && !sigaddset(&ended, SIGCHLD));
    LATER();
    CHECK(!usleep(50000));
    reap();
    CHECK(!sigprocmask(SIG_BLOCK, &ended, NULL));
    handle(SIGCHLD, SA_RESTART);
    LATER();
    CHECK(pselect(0, NULL, NULL, NULL, NULL, &none) < 0 && errno == EINTR && signals == 1);
    reap();
    LATER();
    CHECK(sigsuspend(&none) < 0 && signals == 2);
    reap();
    LATER();
    CHECK(sigwaitinfo(&ended, &info) == SIGCHLD && wait_for(info.si_pid) == 0);
}

/* The signal comes soon, though nothing in the run sends it. */
static void await_signal(int signal)
{
    struct timespec left = {0};
    handle(signal, 0);
    CHECK(nanosleep(&(struct timespec){100, 0}, &left) < 0 && left.tv_sec > 50);
}

static void outlive_parent(void)
{
    CHECK(!prctl(PR_SET_PDEATHSIG, SIGUSR1));
    await_signal(SIGUSR1);
    usleep(100000);
}

static void orphans(void)
{
    CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
    LATER(LATER(outlive_parent()); usleep(100000));
    reap();
    await_signal(SIGCHLD);
    reap();
}

static void deaths(void)
{
    int status = 0;
    LATER(raise(SIGKILL));
    CHECK(wait(&status) > 0 && WTERMSIG(status) == SIGKILL);
    LATER(__builtin_trap());
    CHECK(wait(&status) > 0 && WIFSIGNALED(status));
    const pid_t spinner = fork();
    if (!spinner)
        for (;;)
            signals++;
    CHECK(!usleep(3000) && !kill(spinner, SIGKILL) && wait_for(spinner) == SIGKILL);
}

int main(int count, char **arguments)
{
    static const struct scene scenes[] = {
        SCENE(pipes_and_fifos), SCENE(sockets), SCENE(loopback),   SCENE(watched_files),
        SCENE(polling),         SCENE(locks),   SCENE(semaphores), SCENE(interruptions),
        SCENE(child_signals),   SCENE(orphans), SCENE(deaths),
    };
    (void)count;
    return play_scene(arguments[1], scenes, ARRAY_LENGTH(scenes));
}
