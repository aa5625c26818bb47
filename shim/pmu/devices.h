/* What the kernel publishes in sysfs about its PMUs and tracepoints. */
#ifndef SHIM_PMU_DEVICES_H
#define SHIM_PMU_DEVICES_H

#include "shim/pmu/perf.h"

enum { PMU_MAX_CORE_TYPES = 4, PMU_NAME_SIZE = 64, PMU_FILE_SIZE = 512 };

struct pmu_device {
    const char *root; /* the folder that it is in */
    char name[PMU_NAME_SIZE];
    uint32_t type; /* of perf_event_attr */
    bool is_core;  /* it has the counters of one type of core */
};

/* In these three, `root` stands in for PERF_DEVICES unless it is NULL. Letter case is ignored. */
bool pmu_find(const char *root, struct span name, struct pmu_device *device);
/* A hybrid CPU has several. Returns how many, sorted by type. */
size_t pmu_find_cores(const char *root, struct pmu_device cores[PMU_MAX_CORE_TYPES]);
/* A device that defines the event, a core's if possible and if `with_cores` allows it. */
bool pmu_find_defining(const char *root, struct span event, bool with_cores,
                       struct pmu_device *device);

/* The contents of `folder`/`name` of a device; empty if there is no such file. */
struct span pmu_read(const struct pmu_device *device, const char *folder, struct span name,
                     char buffer[PMU_FILE_SIZE]);

/* Appends " NAME," for each field that the device's events can have. */
void pmu_list_fields(const struct pmu_device *device, struct text *names);

/* For SUBSYSTEM:NAME. */
bool pmu_find_tracepoint(struct span name, uint64_t *id);

#endif
