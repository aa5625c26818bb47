/* How much a read of a pipe returns depends on how far ahead the writer is, which would be noise in
 * the program's count. So the feeder writes one chunk at a time, each once the pipe is empty, and
 * every run gets the same chunks.
 *
 * Standard input may be endless, or open and silent. The feeder therefore only peeks at the next
 * chunk, and consumes it once the program has read from it. */
#include "tools/launch/input.h"

#include "tools/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK_SIZE = 4096, MILLISECONDS_TO_FILL = 1000 };

/* The copy is an array of these. */
struct chunk {
    ssize_t size;
    char bytes[CHUNK_SIZE];
};

struct feeder {
    int32_t copy;
    int32_t program;    /* the write end of the program's pipe */
    int32_t stop;       /* reaches its end when the run is over */
    int32_t scratch[2]; /* a pipe for peeking */
};

static int32_t bytes_waiting(int32_t descriptor)
{
    int32_t count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}

/* Returns the events that happened, or -1 if the run is over. */
static int32_t wait_for(const struct feeder *feeder, int32_t descriptor, int16_t events,
                        int32_t milliseconds)
{
    struct pollfd watched[] = {{descriptor, events, 0}, {feeder->stop, POLLIN, 0}};
    poll(watched, 2, milliseconds);
    return watched[1].revents ? -1 : watched[0].revents;
}

/* A chunk is short only at the end, or if its source stalls. Its size is 0 at the end of the input
 * or of the run, and -1 on failure. */
static void peek(const struct feeder *feeder, struct chunk *chunk)
{
    chunk->size = 0;
    if (wait_for(feeder, STDIN_FILENO, POLLIN, -1) < 0)
        return;
    for (int32_t waited = 0; waited < MILLISECONDS_TO_FILL; waited++)
        if (bytes_waiting(STDIN_FILENO) >= CHUNK_SIZE ||
            wait_for(feeder, STDIN_FILENO, POLLRDHUP, 1) != 0)
            break;
    chunk->size = tee(STDIN_FILENO, feeder->scratch[1], CHUNK_SIZE, 0);
    if (chunk->size > 0)
        chunk->size = read(feeder->scratch[0], chunk->bytes, CHUNK_SIZE);
    else if (chunk->size < 0)
        chunk->size = recv(STDIN_FILENO, chunk->bytes, CHUNK_SIZE, MSG_PEEK);
}

/* Returns 0 or an errno. */
static int32_t feed(const struct feeder *feeder)
{
    struct chunk chunk = {0};
    for (off_t offset = 0;; offset += (off_t)sizeof chunk) {
        const bool is_new = pread(feeder->copy, &chunk, sizeof chunk, offset) != sizeof chunk;
        if (is_new)
            peek(feeder, &chunk);
        if (chunk.size <= 0 || write(feeder->program, chunk.bytes, (size_t)chunk.size) < 0)
            return chunk.size == 0 ? 0 : errno;
        /* The pipe has room for one page, so it becomes writable only when it is empty. */
        const bool over = wait_for(feeder, feeder->program, POLLOUT, -1) < 0;
        errno = ENOSPC; /* for a short write */
        if (is_new && bytes_waiting(feeder->program) < chunk.size &&
            (pwrite(feeder->copy, &chunk, sizeof chunk, offset) != sizeof chunk ||
             read(STDIN_FILENO, chunk.bytes, (size_t)chunk.size) != chunk.size))
            return errno;
        if (over)
            return 0;
    }
}

static bool fail(int32_t error)
{
    message_error("cannot give every run the same input: %s; redirect it from a file",
                  strerror(error));
    return false;
}

bool input_open(struct input *input)
{
    struct stat status = {0};
    *input = (struct input){.start = lseek(STDIN_FILENO, 0, SEEK_CUR), .repeats = true};
    fstat(STDIN_FILENO, &status);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return true;
    input->copy = tmpfile();
    return (input->copy && fcntl(fileno(input->copy), F_SETFD, FD_CLOEXEC) == 0) || fail(errno);
}

void input_close(struct input *input)
{
    if (input->copy)
        fclose(input->copy);
}

bool input_begin_run(struct input *input)
{
    if (!input->copy) {
        if (input->repeats && input->start >= 0)
            lseek(STDIN_FILENO, input->start, SEEK_SET);
        return true;
    }
    int32_t data[2];
    int32_t stop[2];
    if (pipe2(data, O_CLOEXEC) != 0 || pipe2(stop, O_CLOEXEC) != 0 ||
        fcntl(data[1], F_SETPIPE_SZ, CHUNK_SIZE) < 0 || (input->feeder = fork()) < 0)
        return fail(errno);
    if (input->feeder == 0) {
        struct feeder feeder = {.copy = fileno(input->copy), .program = data[1], .stop = stop[0]};
        close(stop[1]);
        _exit(pipe(feeder.scratch) == 0 ? feed(&feeder) : errno);
    }
    close(data[1]);
    close(stop[0]);
    input->descriptor = data[0];
    input->stop = stop[1];
    return true;
}

bool input_end_run(struct input *input)
{
    if (!input->copy)
        return true;
    int32_t status = 0;
    close(input->stop);
    close(input->descriptor);
    waitpid(input->feeder, &status, 0);
    return status == 0 || fail(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
}
