/* When a page of writable code may be write-protected, and lifting that ahead of the kernel.
 *
 * The program's own stores fault; see write_faults.h. The kernel's do not: a system call would fail
 * or stop short, and a signal would find no room for its frame. So a page is not protected while a
 * call may write to it, nor if it may be part of a stack. */
#ifndef SHIM_TRANSLATE_RUN_HOT_CODE_H
#define SHIM_TRANSLATE_RUN_HOT_CODE_H

#include "shim/translate/cache/cache.h"
#include "shim/translate/thread.h"

/* Under translate_lock: the thread has taken a sample in this fragment. */
void hot_code_note_sample(struct translated_thread *thread, const struct fragment *fragment);

/* Before anything is done for thread->call, and once the call has its result. */
void hot_code_before_call(struct translated_thread *thread);
void hot_code_after_call(struct translated_thread *thread);

/* The thread is about to run the program's code. */
void hot_code_resume(struct translated_thread *thread);

#endif
