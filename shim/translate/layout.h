/* Offsets in struct translated_thread, for assembly. thread.c checks them against the structure. */
#ifndef SHIM_TRANSLATE_LAYOUT_H
#define SHIM_TRANSLATE_LAYOUT_H

#define THREAD_STACK_TOP 0
#define THREAD_SIGNALS_HELD 8
#define THREAD_SIGNAL_MASK 16
#define THREAD_COUNT 1568
#define THREAD_BASE_SIZE 2048

#define THREAD_REGISTER_COUNT 16
#define THREAD_REGISTER(number) (THREAD_BASE_SIZE + 8 * (number))
#define THREAD_RAX THREAD_REGISTER(0)
#define THREAD_RCX THREAD_REGISTER(1)
#define THREAD_RDX THREAD_REGISTER(2)
#define THREAD_RBX THREAD_REGISTER(3)
#define THREAD_RSP THREAD_REGISTER(4)
#define THREAD_RBP THREAD_REGISTER(5)
#define THREAD_RSI THREAD_REGISTER(6)
#define THREAD_RDI THREAD_REGISTER(7)
#define THREAD_FLAGS (THREAD_BASE_SIZE + 128)
#define THREAD_PC (THREAD_BASE_SIZE + 136)
#define THREAD_SELF (THREAD_BASE_SIZE + 144)
#define THREAD_DESTINATION (THREAD_BASE_SIZE + 152)
#define THREAD_REASON (THREAD_BASE_SIZE + 160)
#define THREAD_DETAIL (THREAD_BASE_SIZE + 168)
#define THREAD_ON_SIGNAL_STACK (THREAD_BASE_SIZE + 176)
#define THREAD_MASK_ON_ENTRY (THREAD_BASE_SIZE + 184)
#define THREAD_GS_BASE (THREAD_BASE_SIZE + 192)
#define THREAD_EXIT_ROUTINE (THREAD_BASE_SIZE + 200)
#define THREAD_RETURN_MISS_ROUTINE (THREAD_BASE_SIZE + 208)
#define THREAD_JUMP_MISS_ROUTINE (THREAD_BASE_SIZE + 216)
#define THREAD_SERVE_ROUTINE (THREAD_BASE_SIZE + 224)
#define THREAD_MISS_SITE (THREAD_BASE_SIZE + 232)
#define THREAD_MISSES_LEFT (THREAD_BASE_SIZE + 240)
#define THREAD_AHEAD (THREAD_BASE_SIZE + 248)
#define THREAD_CALL_NUMBER (THREAD_BASE_SIZE + 256)
#define THREAD_CALL_ARGUMENT(index) (THREAD_BASE_SIZE + 264 + 8 * (index))
#define THREAD_CALL_RESULT (THREAD_BASE_SIZE + 312)
#define THREAD_LOG_OFFSET (THREAD_BASE_SIZE + 352)
#define THREAD_MINUS_DEADLINE (THREAD_BASE_SIZE + 360)
#define THREAD_CHECKS_LEFT (THREAD_BASE_SIZE + 368)
#define THREAD_NEAR_DEADLINE (THREAD_BASE_SIZE + 376)

/* The tables of indirect targets follow the whole thread object; see targets.h. */
#define TARGETS_FIRST_SIZE (8 * 65536 + 4096)
#define TARGETS_SECOND_SIZE (4 * 65536)
#define THREAD_RETURNS 16384
#define THREAD_MORE_RETURNS (THREAD_RETURNS + TARGETS_FIRST_SIZE)
#define THREAD_JUMPS (THREAD_MORE_RETURNS + TARGETS_SECOND_SIZE)
#define THREAD_MORE_JUMPS (THREAD_JUMPS + TARGETS_FIRST_SIZE)
#define THREAD_SIZE (THREAD_MORE_JUMPS + TARGETS_SECOND_SIZE)

/* For probes: the log lies just before the structure, and the counters follow the tables. */
#define THREAD_LOG_SIZE 262144
#define THREAD_COUNTERS THREAD_SIZE

/* Why a thread is in the dispatcher, and what THREAD_DETAIL then holds. */
#define REASON_EXIT 0             /* the number of a fragment's exit */
#define REASON_RETURN 1           /* the address returned to */
#define REASON_JUMP 2             /* the address jumped to */
#define REASON_SERVE 3            /* nothing: it has called the served function */
#define REASON_SYSTEM_CALL_DONE 4 /* nothing */
#define REASON_CONTINUE 5         /* nothing: the saved state is complete */

#endif
