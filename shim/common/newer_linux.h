/* Constants that the headers of glibc 2.28 and Linux 4.18 lack. They are the same on x86-64 and
 * arm64. `make test-systems` names any that is missing here. */
#ifndef SHIM_COMMON_NEWER_LINUX_H
#define SHIM_COMMON_NEWER_LINUX_H

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#endif
