/* Which CPU this is, and what is known about its counters. */
#ifndef SHIM_PMU_CPU_H
#define SHIM_PMU_CPU_H

#include "shim/common/text.h"

#if defined(__x86_64__)
enum { CPU_IS_X86 = true };
#else
enum { CPU_IS_X86 = false };
#endif

enum cpu_vendor { CPU_OTHER, CPU_INTEL, CPU_AMD };

struct cpu_identity {
    enum cpu_vendor vendor;
    char vendor_name[16];
    char name[52];
    uint32_t family; /* on arm64, the implementer */
    uint32_t model;  /* on arm64, the part number */
    bool in_guest;
    char hypervisor[16];
    bool has_serialize;
    /* As CPUID enumerates them; zeros on arm64. */
    uint32_t general_counters;
    uint32_t fixed_counters;
};

void cpu_identify(struct cpu_identity *cpu);

/* Appends the vendor, family, model and name, on one line. */
void cpu_describe(struct text *description);

/* How much speaks for a row of the table. */
enum evidence {
    EVIDENCE_NO_EVENT,   /* the usual code means something else here */
    EVIDENCE_GUESSED,    /* in no list; the vendor's other cores use this code */
    EVIDENCE_REPORTED,   /* in no list, but others have tested it */
    EVIDENCE_DOCUMENTED, /* in the vendor's list of events */
};

struct interrupt_event {
    const char *core;
    uint32_t config;
    enum evidence evidence;
    bool zen;
};

/* The raw event that counts hardware interrupts. Never NULL. */
const struct interrupt_event *cpu_interrupt_event(const struct cpu_identity *cpu);

const char *evidence_name(enum evidence evidence);

#endif
