/* What the kernel publishes about its PMUs and tracepoints. Every function takes a context whose
 * `devices` says where to look; for a named vendor, this machine's core PMUs are left out. */
#ifndef SHIM_EVENT_DEVICES_H
#define SHIM_EVENT_DEVICES_H

#include "shim/event/event.h"

enum { EVENT_MAX_CORE_DEVICES = 4, EVENT_DEVICE_NAME_SIZE = 64, EVENT_DEVICE_FILE_SIZE = 256 };

/* A generic event names the core type that is to count it in the upper half of its config. */
enum { EVENT_GENERIC_DEVICE_SHIFT = 32 };

struct event_device {
    char name[EVENT_DEVICE_NAME_SIZE];
    uint32_t type;
    bool is_core;
};

/* The names in a folder, without those that start with a dot. */
struct event_folder {
    int64_t descriptor;
    size_t at;
    size_t length;
    _Alignas(uint64_t) char entries[1024];
};

void event_folder_open(struct event_folder *folder, const char *path);
/* NULL at the end, and at once if the folder could not be opened. */
const char *event_folder_next(struct event_folder *folder);
void event_folder_close(struct event_folder *folder);

const char *event_devices_path(const struct event_context *context);
bool event_device_find(const struct event_context *context, struct span name,
                       struct event_device *device);

/* The PMUs of the CPU's cores, of which a hybrid CPU has several, by rising type. Returns how
 * many there are. */
size_t event_devices_of_cores(const struct event_context *context,
                              struct event_device devices[EVENT_MAX_CORE_DEVICES]);

/* Reads `folder`/`name` of a device, in any letter case, into a buffer of EVENT_DEVICE_FILE_SIZE.
 * The result is empty if there is no such file. */
struct span event_device_read(const struct event_context *context,
                              const struct event_device *device, const char *folder,
                              struct span name, char *buffer);

/* A device that defines an event of that name, a core's if possible. */
bool event_device_defining(const struct event_context *context, struct span name,
                           struct event_device *device);

/* SUBSYSTEM:NAME. */
enum event_lookup event_find_tracepoint(struct span name, struct event_spec *event);

#endif
