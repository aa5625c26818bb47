#include "shim/schedule/descriptors.h"

#include "shim/common/listing.h"
#include "shim/defuse/ids.h"
#include "shim/schedule/tasks.h"

#include <fcntl.h>
#include <linux/major.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

union address {
    struct sockaddr_in four;
    struct sockaddr_in6 six; /* the family and the port lie as in `four` */
    struct sockaddr_storage any;
};

static bool ask_address(int64_t call, int32_t number, union address *address)
{
    *address = (union address){0};
    return SYSTEM_CALL(call, number, address, &(socklen_t){sizeof *address}) == 0;
}

static bool is_of_internet(const union address *address)
{
    return address->any.ss_family == AF_INET || address->any.ss_family == AF_INET6;
}

void descriptors_note_port(int32_t number)
{
    union address own;
    if (ask_address(SYS_getsockname, number, &own) && is_of_internet(&own))
        schedule->ports[own.four.sin_port / 8] |= (uint8_t)(1 << own.four.sin_port % 8);
}

static bool has_port_of_run(const union address *address)
{
    const uint16_t port = address->four.sin_port;
    return is_of_internet(address) && schedule->ports[port / 8] >> port % 8 & 1;
}

bool descriptors_is_port_of_run(uintptr_t address)
{
    return system_is_readable(address, sizeof(struct sockaddr_in)) &&
           has_port_of_run((const union address *)address);
}

static enum reach reach_of_socket(int32_t number, bool *loopback)
{
    union address own;
    union address peer;
    struct ucred credentials = {0};
    ask_address(SYS_getsockname, number, &own);
    if (!ask_address(SYS_getpeername, number, &peer))
        return REACH_EITHER;
    if (own.any.ss_family == AF_UNIX) {
        SYSTEM_CALL(SYS_getsockopt, number, SOL_SOCKET, SO_PEERCRED, &credentials,
                    &(socklen_t){sizeof credentials});
        return ids_is_of_the_run(credentials.pid) ? REACH_INSIDE : REACH_EITHER;
    }
    if (!is_of_internet(&own))
        return own.any.ss_family == AF_NETLINK ? REACH_EITHER : REACH_OUTSIDE;
    const bool local = own.any.ss_family == AF_INET
                           ? own.four.sin_addr.s_addr == peer.four.sin_addr.s_addr
                           : IN6_ARE_ADDR_EQUAL(&own.six.sin6_addr, &peer.six.sin6_addr);
    *loopback = local && has_port_of_run(&peer);
    /* The kernel may still deliver over the loopback later; see loopback.h. */
    return *loopback ? REACH_EITHER : REACH_OUTSIDE;
}

static bool is_inherited(uint64_t inode)
{
    for (size_t i = 0; i < MOST_INHERITED && schedule->inherited[i]; i++)
        if (schedule->inherited[i] == inode)
            return true;
    return false;
}

/* Of the files without a type, only those of inotify and fanotify answer this. */
static bool watches_files(int32_t number)
{
    return schedule->files_are_watched &&
           SYSTEM_CALL(SYS_ioctl, number, FIONREAD, &(int32_t){0}) == 0;
}

struct descriptor descriptor_examine(int32_t number)
{
    struct stat facts = {0};
    if (SYSTEM_CALL(SYS_fstat, number, &facts) < 0)
        return (struct descriptor){.reach = REACH_NONE};
    switch (facts.st_mode & S_IFMT) {
    case S_IFIFO:
        return (struct descriptor){is_inherited(facts.st_ino) ? REACH_OUTSIDE : REACH_INSIDE,
                                   .channel = facts.st_ino};
    case S_IFSOCK: {
        struct descriptor socket = {REACH_OUTSIDE, .socket = true};
        if (!is_inherited(facts.st_ino))
            socket.reach = reach_of_socket(number, &socket.loopback);
        return socket;
    }
    case S_IFCHR:
        return (struct descriptor){
            .reach = (facts.st_rdev >> 8 & 0xfff) == MEM_MAJOR ? REACH_NONE : REACH_OUTSIDE};
    case 0: /* an eventfd, a timerfd or the like */
        return (struct descriptor){.reach = watches_files(number) ? REACH_EITHER : REACH_INSIDE};
    default:
        return (struct descriptor){.reach = REACH_NONE};
    }
}

void descriptors_note_inherited(void)
{
    struct folder_listing folder;
    size_t count = 0;
    listing_open(&folder, "/proc/self/fd");
    for (const char *name; count < MOST_INHERITED && (name = listing_next(&folder));) {
        struct stat facts = {0};
        SYSTEM_CALL(SYS_newfstatat, folder.descriptor, name, &facts, 0);
        if (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode))
            schedule->inherited[count++] = facts.st_ino;
    }
    listing_close(&folder);
}
