/* Usage: uncounted MODE [TURNS]
 *
 * Ways in which work could escape the count. `exit`, `exec` and `kill` end the process in that way
 * while a thread is in a loop of two instructions, whose turns are kept in the file `turns`. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile uint64_t *turns;

static void *spin(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    __asm__ volatile("1: incq %0; jmp 1b" : "+m"(*turns));
    return unused;
}

static int end_while_spinning(const char *mode, uint64_t least)
{
    pthread_t thread;
    const int file = open("turns", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(file, sizeof *turns) != 0)
        return 1;
    turns = mmap(NULL, sizeof *turns, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_create(&thread, NULL, spin, NULL);
    /* The thread must go on after an exec that fails. */
    execl("/no/such/program", "none", (char *)NULL);
    for (least += *turns; *turns < least;)
        usleep(1000);
    if (strcmp(mode, "exec") == 0)
        execl("/bin/true", "true", (char *)NULL);
    if (strcmp(mode, "kill") == 0)
        kill(getpid(), SIGKILL);
    return 0;
}

/* The child outlives this process, and waits until the pipe `release` is opened for writing. */
static int leave_daemon(void)
{
    int ready[2];
    char byte = 0;
    if (pipe(ready) != 0)
        return 1;
    const pid_t child = fork();
    close(ready[1]);
    if (child > 0)
        return (int)read(ready[0], &byte, 1);
    return open("release", O_RDONLY) < 0;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        return end_while_spinning(argv[1], strtoull(argv[2], NULL, 10));
    return leave_daemon();
}
