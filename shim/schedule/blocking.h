/* The other calls that block: for time, a child, a signal, a lock or System V IPC. And those that
 * send signals. */
#ifndef SHIM_SCHEDULE_BLOCKING_H
#define SHIM_SCHEDULE_BLOCKING_H

#include "shim/schedule/wait.h"

wait_handler blocking_sleep;
wait_handler blocking_child;
wait_handler blocking_pause;
wait_handler blocking_signal;
wait_handler blocking_lock;
wait_handler blocking_system_v;
wait_handler blocking_send_signal;

#endif
