#include "shim/schedule/loopback.h"

#include "shim/schedule/account.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

static int32_t get_option(int32_t socket, int32_t level, int32_t name)
{
    int32_t value = 0;
    SYSTEM_CALL(SYS_getsockopt, socket, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

static void set_option(int32_t socket, int32_t level, int32_t name, int32_t value)
{
    SYSTEM_CALL(SYS_setsockopt, socket, level, name, &value, sizeof value);
}

/* Every kernel lets anybody choose Reno, which does not pace. Setting the buffer's size, which the
 * kernel doubles, keeps it from being tuned. */
void loopback_steady(int32_t socket)
{
    static const char reno[] = "reno";
    if (SYSTEM_CALL(SYS_setsockopt, socket, IPPROTO_TCP, TCP_CONGESTION, reno, sizeof reno) == 0)
        set_option(socket, SOL_SOCKET, SO_RCVBUF, get_option(socket, SOL_SOCKET, SO_RCVBUF) / 2);
}

static bool holds_data_back(int32_t socket)
{
    int32_t unsent = 0;
    SYSTEM_CALL(SYS_ioctl, socket, SIOCOUTQNSD, &unsent);
    return unsent > 0;
}

/* Switching Nagle's algorithm off sends what waits, even on a corked socket. */
void loopback_push(const struct thread *thread, int32_t socket)
{
    if (!holds_data_back(socket))
        return;
    const int32_t without_delay = get_option(socket, IPPROTO_TCP, TCP_NODELAY);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, without_delay);
    if (holds_data_back(socket))
        account_outside(thread, "TCP, which held data back");
}
