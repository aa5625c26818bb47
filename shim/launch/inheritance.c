#include "shim/launch/inheritance.h"

#include "shim/common/settings.h"
#include "shim/core/process.h"
#include "shim/defuse/clock.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"

#include <string.h>

enum { FOLDER_PADDING = 256, FIXED_SIZE = offsetof(struct inheritance, folder) };

static const char prefix[] = INHERITANCE_VARIABLE "=";
static char *shown;

static size_t events_offset(const struct inheritance *inheritance)
{
    return round_up(strlen(inheritance->folder) + 1, FOLDER_PADDING);
}

static size_t padded_size(const struct inheritance *inheritance)
{
    return FIXED_SIZE + events_offset(inheritance) +
           inheritance->event_count * sizeof(struct event_spec);
}

static size_t entry_size(const struct inheritance *inheritance)
{
    return sizeof prefix + 2 * padded_size(inheritance);
}

static char *spell(const struct inheritance *inheritance, char *entry)
{
    const uint8_t *const bytes = (const uint8_t *)inheritance;
    const size_t size = padded_size(inheritance);
    char *letter = (char *)memcpy(entry, prefix, sizeof prefix - 1) + sizeof prefix - 1;
    for (size_t i = 0; i < size; i++) {
        *letter++ = (char)('a' + (bytes[i] >> 4));
        *letter++ = (char)('a' + (bytes[i] & 15));
    }
    *letter = '\0';
    return entry;
}

bool inheritance_read(char *const *environment, struct inheritance *inheritance)
{
    const char *letter = environment_find(environment, INHERITANCE_VARIABLE);
    uint8_t *const bytes = memset(inheritance, 0, sizeof *inheritance);
    size_t size = 0;
    for (; letter && *letter && size < sizeof *inheritance; letter += 2) {
        if (letter[0] < 'a' || letter[0] > 'p' || letter[1] < 'a' || letter[1] > 'p')
            return false;
        bytes[size++] = (uint8_t)((letter[0] - 'a') << 4 | (letter[1] - 'a'));
    }
    return inheritance->size == FIXED_SIZE && memchr(inheritance->folder, '\0', PATH_MAX) &&
           inheritance->event_count <= MOST_KNOWN_EVENTS && size == padded_size(inheritance);
}

void inheritance_take_events(const struct inheritance *inheritance)
{
    known_events.count = inheritance->event_count;
    memcpy(known_events.events, inheritance->folder + events_offset(inheritance),
           known_events.count * sizeof(struct event_spec));
}

char *inheritance_spell(const struct inheritance *inheritance, struct area *storage)
{
    char *const entry = area_take(storage, entry_size(inheritance));
    return entry ? spell(inheritance, entry) : NULL;
}

void inheritance_for_child(struct inheritance *inheritance, struct trace_identity identity)
{
    memset(inheritance, 0, sizeof *inheritance);
    inheritance->size = FIXED_SIZE;
    inheritance->run_id = trace_run.id;
    inheritance->identity = identity;
    inheritance->choice = process.choice;
    inheritance->elapsed = (uint64_t)clock_elapsed();
    struct text folder = text_in(inheritance->folder, PATH_MAX);
    text_append(&folder, trace_run.folder);
    inheritance->event_count = (uint8_t)known_events.count;
    inheritance->in_first_process = process.first && identity.origin == TRACE_ORIGIN_EXEC;
    memcpy(inheritance->folder + events_offset(inheritance), known_events.events,
           known_events.count * sizeof(struct event_spec));
}

/* The entry moves to the shim's memory, since programs write their titles over the original. Where
 * the image could not re-execute itself to add the entry, it takes the place of DETSHIM_DIR. */
void inheritance_start(char **environment)
{
    struct inheritance inheritance;
    inheritance_for_child(&inheritance, process.identity);
    if (!(shown = memory_keep(entry_size(&inheritance))))
        return;
    for (; *environment; environment++)
        if (string_after(*environment, prefix) || string_after(*environment, "DETSHIM_DIR="))
            *environment = shown;
}

/* Sets the entry for those of this image's children whose creation the shim does not see. */
static void show(void)
{
    struct inheritance inheritance;
    inheritance_for_child(&inheritance,
                          identity_of_child(process.identity.key, 1, TRACE_ORIGIN_UNSEEN));
    if (shown)
        spell(&inheritance, shown);
}

const struct lifecycle inheritance_lifecycle = {.file_started = show};
