/* Offsets and limits shared by hardware.c, which checks them, and the readers in assembly. */
#ifndef SHIM_COUNTER_HARDWARE_LAYOUT_H
#define SHIM_COUNTER_HARDWARE_LAYOUT_H

/* struct counter_thread */
#define COUNTER_COUNT 0
#define COUNTER_RESUMED_AT 32
#define COUNTER_STATE 40

/* struct hardware_state */
#define STATE_REGISTER_ID 0
#define STATE_GUARD 8
#define STATE_INTERRUPT_REGISTER_ID 16
#define STATE_INTERRUPT_GUARD 24
#define STATE_MASK 32
#define STATE_PAGE 40
#define STATE_CAPTURES 56
#define STATE_FAULT_HEAD 120

/* struct capture */
#define CAPTURE_SEQUENCE 0
#define CAPTURE_INDEX 4
#define CAPTURE_OFFSET 8
#define CAPTURE_IDLE_TIME 16
#define CAPTURE_RAW 24
#define CAPTURE_SIZE 32

/* struct perf_event_mmap_page. `index` follows `lock`, so one load fetches both. */
#define PERF_PAGE_LOCK 8
#define PERF_PAGE_OFFSET 16
#define PERF_PAGE_TIME_ENABLED 24
#define PERF_PAGE_TIME_RUNNING 32
#define PERF_PAGE_DATA_HEAD 1024

/* Under a debugger's single steps a page never holds still, so every retry loop is bounded. */
#define READ_ATTEMPTS 64

#endif
