#include "shim/pmu/devices.h"

#include "shim/common/listing.h"
#include "shim/common/system.h"

#include <fcntl.h>
#include <string.h>

enum { PATH_SIZE = 512 };

/* Extends a path by the entry that has the name in any letter case. Since only listed entries
 * match, no name leads out of the folder. */
static bool descend(struct text *path, struct span name)
{
    struct folder_listing folder;
    listing_open(&folder, path->data);
    const char *entry;
    while ((entry = listing_next(&folder)) && !span_equals_ignoring_case(name, entry))
        continue;
    if (entry)
        text_format(path, "/%s", entry);
    listing_close(&folder);
    return entry && !path->overflowed;
}

static struct span read_trimmed(const char *path, char buffer[PMU_FILE_SIZE])
{
    const int64_t length = system_read_file(path, buffer, PMU_FILE_SIZE);
    return span_trim((struct span){buffer, length < 0 ? 0 : (size_t)length});
}

static struct text path_in(const struct pmu_device *device, const char *name,
                           char buffer[PATH_SIZE])
{
    struct text path = text_in(buffer, PATH_SIZE);
    text_format(&path, "%s/%s/%s", device->root, device->name, name);
    return path;
}

struct span pmu_read(const struct pmu_device *device, const char *folder, struct span name,
                     char buffer[PMU_FILE_SIZE])
{
    char path_buffer[PATH_SIZE];
    struct text path = path_in(device, folder, path_buffer);
    return descend(&path, name) ? read_trimmed(path.data, buffer) : (struct span){buffer, 0};
}

void pmu_list_fields(const struct pmu_device *device, struct text *names)
{
    char path[PATH_SIZE];
    struct folder_listing folder;
    listing_open(&folder, path_in(device, "format", path).data);
    for (const char *name; (name = listing_next(&folder));)
        text_format(names, " %s,", name);
    listing_close(&folder);
}

/* Where there are several types of core, or on arm64, each core's device lists its CPUs. */
static bool describe_device(const char *root, const char *name, struct pmu_device *device)
{
    char path[PATH_SIZE];
    char buffer[PMU_FILE_SIZE];
    struct text own_name = text_in(device->name, sizeof device->name);
    text_append(&own_name, name);
    device->root = root ? root : PERF_DEVICES;
    device->is_core =
        strcmp(name, "cpu") == 0 || read_trimmed(path_in(device, "cpus", path).data, buffer).length;
    int64_t type = 0;
    const bool found = perf_read_setting(path_in(device, "type", path).data, &type);
    device->type = (uint32_t)type;
    return found;
}

bool pmu_find(const char *root, struct span name, struct pmu_device *device)
{
    char buffer[PATH_SIZE];
    struct text path = text_in(buffer, sizeof buffer);
    text_append(&path, root ? root : PERF_DEVICES);
    return descend(&path, name) && describe_device(root, path_last_part(path.data), device);
}

size_t pmu_find_cores(const char *root, struct pmu_device cores[PMU_MAX_CORE_TYPES])
{
    size_t count = 0;
    struct folder_listing folder;
    listing_open(&folder, root ? root : PERF_DEVICES);
    for (const char *name; count < PMU_MAX_CORE_TYPES && (name = listing_next(&folder));) {
        struct pmu_device device;
        if (!describe_device(root, name, &device) || !device.is_core)
            continue;
        size_t place = count++;
        for (; place && cores[place - 1].type > device.type; place--)
            cores[place] = cores[place - 1];
        cores[place] = device;
    }
    listing_close(&folder);
    return count;
}

bool pmu_find_defining(const char *root, struct span event, bool with_cores,
                       struct pmu_device *device)
{
    char buffer[PMU_FILE_SIZE];
    struct pmu_device cores[PMU_MAX_CORE_TYPES];
    const size_t core_count = with_cores ? pmu_find_cores(root, cores) : 0;
    for (size_t i = 0; i < core_count; i++) {
        *device = cores[i];
        if (pmu_read(device, "events", event, buffer).length)
            return true;
    }
    bool found = false;
    struct folder_listing folder;
    listing_open(&folder, root ? root : PERF_DEVICES);
    for (const char *name; !found && (name = listing_next(&folder));)
        found = describe_device(root, name, device) && !device->is_core &&
                pmu_read(device, "events", event, buffer).length;
    listing_close(&folder);
    return found;
}

bool pmu_find_tracepoint(struct span name, uint64_t *id)
{
    static const char *const roots[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    struct span subsystem;
    if (!span_next_item(&name, ":", &subsystem) || !name.length)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(roots); i++) {
        char path_buffer[PATH_SIZE];
        char buffer[PMU_FILE_SIZE];
        struct text path = text_in(path_buffer, sizeof path_buffer);
        text_format(&path, "%s/events", roots[i]);
        if (descend(&path, subsystem) && descend(&path, name) && descend(&path, span_of("id")) &&
            span_to_number(read_trimmed(path.data, buffer), id))
            return true;
    }
    return false;
}
