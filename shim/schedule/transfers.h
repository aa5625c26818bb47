/* Calls that move data through pipes, sockets and devices, or that connect them. */
#ifndef SHIM_SCHEDULE_TRANSFERS_H
#define SHIM_SCHEDULE_TRANSFERS_H

#include "shim/schedule/wait.h"

/* Also accept. */
wait_handler transfer_in;
wait_handler transfer_out;
/* From one descriptor to another. */
wait_handler transfer_across;
wait_handler transfer_pages;
wait_handler transfer_connect;
wait_handler transfer_open;
wait_handler transfer_close;
wait_handler transfer_queued_message;

#endif
