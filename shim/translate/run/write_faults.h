/* The faults that write-protected code causes, of which the program must notice nothing.
 *
 * A store to such a page faults, and so does a thread that is still in a fragment that has been
 * revoked. Either way the thread's state is recovered, and it goes on in the dispatcher.
 *
 * The kernel kills a thread that faults with SIGSEGV blocked or not caught. So from the first hot
 * page on, the default action is caught too, and a thread that the program has made block SIGSEGV
 * does so only during system calls, which are the only way to look at a mask or to hand it on. */
#ifndef SHIM_TRANSLATE_RUN_WRITE_FAULTS_H
#define SHIM_TRANSLATE_RUN_WRITE_FAULTS_H

#include "shim/translate/thread.h"

/* Under translate_lock: each thread is to become `ready` as it resumes. False after a stop. */
bool write_faults_start(void);
bool write_faults_are_expected(void);
bool write_faults_are_stopped(void);

/* Lifts all protection, for good. */
void write_faults_stop(struct translated_thread *thread);

void write_faults_resume(struct translated_thread *thread);
void write_faults_before_call(struct translated_thread *thread);

/* The thread will go on natively, where nothing could tell these faults from its own. */
void write_faults_leave(struct translated_thread *thread);

/* As SIGSEGV arrives: returns only if it is for a handler of the program's. `thread` is NULL if it
 * is not translated. `recover` puts the program's state in the thread, if there is such a state. */
void write_faults_intercept(struct translated_thread *thread, siginfo_t *info, ucontext_t *context,
                            bool (*recover)(struct translated_thread *thread, uint64_t *frame));

/* As any signal arrives that the program is to handle. */
void write_faults_enter_handler(struct translated_thread *thread, const siginfo_t *info,
                                ucontext_t *context);

/* In the dispatcher, after an interception. */
void write_faults_finish(struct translated_thread *thread);

#endif
