/* Has the kernel write to pages of hot code: results of system calls, and frames of signals. Every
 * call must succeed in full, and the newest bytes must run. */
#include "tests/hosts/hot_code.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { WAYS = 6, STACK_PAGES = 16, STACK_SIZE = STACK_PAGES * PAGE };

static int sockets[2];

static void send_function(int32_t value)
{
    uint8_t code[FUNCTION_SIZE];
    emit(code, value);
    CHECK(write(sockets[1], code, sizeof code) == sizeof code);
}

/* A datagram is lost if the call fails, so it cannot simply be made again. */
static ssize_t receive(int way, uint8_t *code)
{
    struct iovec parts[] = {{code, 1}, {code + 1, FUNCTION_SIZE - 1}};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}};
    uint8_t copy[FUNCTION_SIZE];
    switch (way) {
    case 0:
        return read(sockets[0], code, FUNCTION_SIZE);
    case 1:
        return recv(sockets[0], code, FUNCTION_SIZE, 0);
    case 2:
        return readv(sockets[0], parts, 2);
    case 3:
        return recvmsg(sockets[0], &message.msg_hdr, 0);
    case 4:
        return recvmmsg(sockets[0], &message, 1, 0, NULL) == 1 ? (ssize_t)message.msg_len : -1;
    default: {
        const int memory = open("/proc/self/mem", O_WRONLY);
        CHECK(read(sockets[0], copy, sizeof copy) == sizeof copy);
        call_often(code, 1);
        const ssize_t written = pwrite(memory, copy, sizeof copy, (off_t)code);
        close(memory);
        return written;
    }
    }
}

static void receive_code(void)
{
    for (int way = 0; way < WAYS; way++) {
        uint8_t *const code = new_hot_function(PAGE);
        send_function(2);
        CHECK(receive(way, code) == FUNCTION_SIZE && run(code, 0) == 2);
    }
}

static void *wait_for_code(void *code)
{
    CHECK(receive(0, code) == FUNCTION_SIZE && receive(3, code) == FUNCTION_SIZE);
    return NULL;
}

static void heat_while_call_waits(void)
{
    uint8_t *const code = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    pthread_t thread;
    emit(code + 64, 1);
    CHECK(!pthread_create(&thread, NULL, wait_for_code, code));
    for (int32_t version = 2; version < 4; version++) {
        for (int round = 0; round < 4; round++)
            usleep(1000), call_often(code + 64, 1);
        send_function(version);
    }
    CHECK(!pthread_join(thread, NULL) && run(code, 0) == 3);
    heat(code, 3);
}

static void fill_data_beside_code(void)
{
    uint8_t *const pages = map_anonymous(2 * (size_t)PAGE, WRITABLE | RUNNABLE);
    uint8_t *const code = pages + PAGE + PAGE / 2;
    socklen_t size = sizeof(int);
    emit(code, 1);
    heat(code, 1);
    CHECK(!stat(".", (struct stat *)(pages + PAGE - 8)));
    heat(code, 1);
    CHECK(!getsockopt(sockets[0], SOL_SOCKET, SO_TYPE, pages + PAGE, &size) &&
          pages[PAGE] == SOCK_DGRAM);
    heat(code, 1);
    CHECK(!getentropy(pages + PAGE, 16));
    heat(code, 1);
    CHECK(!sigaction(SIGINT, NULL, (struct sigaction *)(pages + PAGE)));
#if __GLIBC_PREREQ(2, 36)
    heat(code, 1);
    arc4random_buf(pages + PAGE, 16);
#endif
}

static void list_mappings(void)
{
    const uint8_t *const code = new_hot_function(PAGE);
    CHECK(is_listed_as_writable("/proc/self/maps", code));
    const int kept_open = open("/proc/self/smaps", O_RDONLY);
    for (int round = 0; round < 4; round++)
        call_often(code, 1);
    CHECK(!is_protected(code) && !close(kept_open));
    heat(code, 1);
}

static uint8_t *code_on_stack;

static void do_nothing(int number)
{
    (void)number;
}

static void use_much_stack(void)
{
    volatile uint8_t room[STACK_SIZE / 2];
    for (size_t at = sizeof room; at; at--)
        room[at - 1] = 0;
}

static void heat_then_use_stack(void)
{
    for (int round = 0; round < 4; round++)
        call_often(code_on_stack, 1);
    use_much_stack();
}

static void share_page_with_stacks(void)
{
    ucontext_t caller, coroutine;
    uint8_t *stack = map_anonymous(STACK_SIZE, WRITABLE | RUNNABLE);
    code_on_stack = stack + STACK_SIZE - 4 * (size_t)PAGE;
    emit(code_on_stack, 1);
    CHECK(!getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, heat_then_use_stack, 0);
    CHECK(!swapcontext(&caller, &coroutine));

    stack = map_anonymous(STACK_SIZE, WRITABLE | RUNNABLE);
    code_on_stack = stack + STACK_SIZE - PAGE;
    emit(code_on_stack, 1);
    heat(code_on_stack, 1);
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL));
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_ONSTACK},
                     NULL));
    for (int round = 0; round < 4; round++)
        call_often(code_on_stack, 1);
    CHECK(!raise(SIGUSR1));
}

/* Whether or not this kernel has the call, the program has shown that it would use it. */
static void start_asynchronous_input(void)
{
    const uint8_t *const code = new_hot_function(PAGE);
    aio_context_t context = 0;
    syscall(SYS_io_setup, 1, &context);
    for (int round = 0; round < 4; round++)
        call_often(code, 1);
    CHECK(!is_protected(code));
}

int main(void)
{
    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
    receive_code();
    heat_while_call_waits();
    fill_data_beside_code();
    list_mappings();
    share_page_with_stacks();
    start_asynchronous_input();
    puts("ok");
}
