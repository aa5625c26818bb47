#include "shim/event/devices.h"

#include "shim/common/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

enum { PATH_SIZE = 512 };

void event_folder_open(struct event_folder *folder, const char *path)
{
    *folder = (struct event_folder){
        .descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
    };
}

const char *event_folder_next(struct event_folder *folder)
{
    while (folder->descriptor >= 0) {
        if (folder->at == folder->length) {
            const int64_t got = SYSTEM_CALL(SYS_getdents64, folder->descriptor, folder->entries,
                                            sizeof folder->entries);
            if (got <= 0)
                break;
            folder->at = 0;
            folder->length = (size_t)got;
        }
        const char *const entry = folder->entries + folder->at;
        uint16_t size;
        memcpy(&size, entry + offsetof(struct dirent64, d_reclen), sizeof size);
        folder->at += size;
        const char *const name = entry + offsetof(struct dirent64, d_name);
        if (*name != '.')
            return name;
    }
    return NULL;
}

void event_folder_close(struct event_folder *folder)
{
    if (folder->descriptor >= 0)
        SYSTEM_CALL(SYS_close, folder->descriptor);
}

/* Extends a path by the entry that has the name in any letter case. Since only listed entries
 * match, no name leads out of the folder. */
static bool descend(struct text *path, struct span name)
{
    struct event_folder folder;
    event_folder_open(&folder, path->data);
    const char *entry;
    while ((entry = event_folder_next(&folder)) && !span_equals_ignoring_case(name, entry))
        continue;
    if (entry)
        text_format(path, "/%s", entry);
    event_folder_close(&folder);
    return entry && !path->overflowed;
}

static struct span read_trimmed(const char *path, char *buffer)
{
    const int64_t length = system_read_file(path, buffer, EVENT_DEVICE_FILE_SIZE);
    return span_trim((struct span){buffer, length < 0 ? 0 : (size_t)length});
}

const char *event_devices_path(const struct event_context *context)
{
    return context->devices ? context->devices : "/sys/bus/event_source/devices";
}

struct span event_device_read(const struct event_context *context,
                              const struct event_device *device, const char *folder,
                              struct span name, char *buffer)
{
    char path_buffer[PATH_SIZE];
    struct text path = text_in(path_buffer, sizeof path_buffer);
    text_format(&path, "%s/%s/%s", event_devices_path(context), device->name, folder);
    return descend(&path, name) ? read_trimmed(path.data, buffer) : (struct span){buffer, 0};
}

static bool describe_device(const struct event_context *context, const char *name,
                            struct event_device *device)
{
    char buffer[EVENT_DEVICE_FILE_SIZE];
    struct text device_name = text_in(device->name, sizeof device->name);
    text_append(&device_name, name);
    uint64_t type = 0;
    if (!span_to_number(event_device_read(context, device, ".", span_of("type"), buffer), &type))
        return false;
    device->type = (uint32_t)type;
    device->is_core = strcmp(name, "cpu") == 0 ||
                      event_device_read(context, device, ".", span_of("cpus"), buffer).length;
    return !device->is_core || context->vendor == EVENT_VENDOR_HOST;
}

bool event_device_find(const struct event_context *context, struct span name,
                       struct event_device *device)
{
    char buffer[PATH_SIZE];
    struct text path = text_in(buffer, sizeof buffer);
    text_append(&path, event_devices_path(context));
    return descend(&path, name) && describe_device(context, path_last_part(path.data), device);
}

size_t event_devices_of_cores(const struct event_context *context,
                              struct event_device devices[EVENT_MAX_CORE_DEVICES])
{
    size_t count = 0;
    struct event_folder folder;
    event_folder_open(&folder, event_devices_path(context));
    for (const char *name; count < EVENT_MAX_CORE_DEVICES && (name = event_folder_next(&folder));) {
        struct event_device device;
        if (!describe_device(context, name, &device) || !device.is_core)
            continue;
        size_t place = count++;
        for (; place && devices[place - 1].type > device.type; place--)
            devices[place] = devices[place - 1];
        devices[place] = device;
    }
    event_folder_close(&folder);
    return count;
}

bool event_device_defining(const struct event_context *context, struct span name,
                           struct event_device *device)
{
    char buffer[EVENT_DEVICE_FILE_SIZE];
    struct event_device cores[EVENT_MAX_CORE_DEVICES];
    const size_t core_count = event_devices_of_cores(context, cores);
    for (size_t i = 0; i < core_count; i++) {
        *device = cores[i];
        if (event_device_read(context, device, "events", name, buffer).length)
            return true;
    }
    bool found = false;
    struct event_folder folder;
    event_folder_open(&folder, event_devices_path(context));
    for (const char *entry; !found && (entry = event_folder_next(&folder));)
        found = describe_device(context, entry, device) &&
                event_device_read(context, device, "events", name, buffer).length;
    event_folder_close(&folder);
    return found;
}

enum event_lookup event_find_tracepoint(struct span name, struct event_spec *event)
{
    static const char *const roots[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    struct span subsystem;
    if (!span_next_item(&name, ":", &subsystem) || !name.length)
        return EVENT_UNKNOWN;
    for (size_t i = 0; i < ARRAY_LENGTH(roots); i++) {
        char path_buffer[PATH_SIZE];
        char buffer[EVENT_DEVICE_FILE_SIZE];
        struct text path = text_in(path_buffer, sizeof path_buffer);
        text_format(&path, "%s/events", roots[i]);
        if (descend(&path, subsystem) && descend(&path, name) && descend(&path, span_of("id")) &&
            span_to_number(read_trimmed(path.data, buffer), &event->config[0])) {
            event->type = PERF_TYPE_TRACEPOINT;
            return EVENT_FOUND;
        }
    }
    return EVENT_UNKNOWN;
}
