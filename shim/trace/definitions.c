#include "shim/trace/definitions.h"

#include "shim/base/hash_table.h"

struct name {
    UT_hash_handle hh;
    struct trace_id id;
    char text[];
};

struct lock definitions_lock;
struct stream definitions = {.chunk = &definitions.stand_in, .stopped = true};
uint32_t definitions_file;

static uint32_t last_ids[TRACE_STACK - TRACE_NAME + 1];
static struct name *names;

bool definitions_start(void)
{
    const bool torn = lock_reset(&definitions_lock);
    if (torn)
        names = NULL;
    definitions_file++;
    memset(last_ids, 0, sizeof last_ids);
    stream_abandon(&definitions);
    stream_open(&definitions, TRACE_DEFINITION_STREAM);
    return torn;
}

struct trace_id definitions_next_id(enum trace_tag tag, bool written)
{
    return (struct trace_id){written ? ++last_ids[tag - TRACE_NAME] : 0, definitions_file};
}

void define_fact(const char *key, const char *value)
{
    DEFINE(TRACE_FACT, TEXT(key), TEXT(value));
}

void definitions_seal(void)
{
    lock_take(&definitions_lock);
    stream_seal(&definitions);
    lock_release(&definitions_lock);
}

struct name *name_intern(struct span text)
{
    struct name *name = NULL;
    lock_take(&definitions_lock);
    HASH_FIND(hh, names, text.data, (uint32_t)text.length, name);
    if (!name && (name = memory_keep(sizeof *name + text.length + 1))) {
        memcpy(name->text, text.data, text.length);
        HASH_ADD_KEYPTR(hh, names, name->text, (uint32_t)text.length, name);
    }
    lock_release(&definitions_lock);
    return name;
}

struct name *name_create(const char *text)
{
    struct name *const name = memory_keep(sizeof *name + strlen(text) + 1);
    if (name)
        memcpy(name->text, text, strlen(text));
    return name;
}

void name_replace(struct name *name, const char *text)
{
    const uint32_t id = name_id(name);
    if (id)
        DEFINE(TRACE_RENAME, NUMBER(id), TEXT(text));
}

const char *name_text(const struct name *name)
{
    return name->text;
}

uint32_t name_id(struct name *name)
{
    if (!name)
        return 0;
    if (UNLIKELY(__atomic_load_n(&name->id.file, __ATOMIC_ACQUIRE) != definitions_file)) {
        lock_take(&definitions_lock);
        if (!trace_id_is_current(name->id)) {
            name->id.number = DEFINE_ID(TRACE_NAME, TEXT(name->text)).number;
            __atomic_store_n(&name->id.file, definitions_file, __ATOMIC_RELEASE);
        }
        lock_release(&definitions_lock);
    }
    return name->id.number;
}
