/* Calls that wait for any of several descriptors. */
#ifndef SHIM_SCHEDULE_POLLING_H
#define SHIM_SCHEDULE_POLLING_H

#include "shim/schedule/wait.h"

wait_handler polling_poll;
wait_handler polling_select;
wait_handler polling_epoll;
wait_handler polling_epoll_control;

#endif
