/* The shim's lines on stderr. Each starts with "detshim: ". */
#ifndef SHIM_BASE_MESSAGE_H
#define SHIM_BASE_MESSAGE_H

enum { MESSAGE_SIZE = 1024, EXIT_STATUS_REFUSED = 125 };

/* Notes which file is stderr. Nothing is written once the descriptor has come to mean another. */
void messages_start(void);

void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Only before the run's first process starts. */
_Noreturn void message_refuse(const char *reason);

#endif
