#include "tools/render/json.h"

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/unicode.h"

#include <float.h>
#include <string.h>

/* Jansson answers a lack of memory by leaving values out; a wrong document is worse than none. */
__attribute__((constructor)) static void stop_when_out_of_memory(void)
{
    json_set_alloc_funcs(xmalloc, free);
}

json_t *json_document(void)
{
    json_t *const document = json_object();
    json_set_count(document, "schema", JSON_SCHEMA);
    return document;
}

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (!value) {
        char *const valid = unicode_valid(text);
        value = json_string(valid);
        free(valid);
    }
    return value;
}

json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_count_pair(const char *first_key, uint64_t first, const char *second_key,
                        uint64_t second)
{
    return json_pack("{s:o, s:o}", first_key, json_count(first), second_key, json_count(second));
}

static json_t *set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
    return value;
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    set(object, key, json_text(text));
}

void json_set_count(json_t *object, const char *key, uint64_t count)
{
    set(object, key, json_count(count));
}

void json_set_flag(json_t *object, const char *key, bool flag)
{
    set(object, key, json_boolean(flag));
}

json_t *json_add_array(json_t *object, const char *key)
{
    return set(object, key, json_array());
}

json_t *json_add_object(json_t *object, const char *key)
{
    return set(object, key, json_object());
}

json_t *json_append_object(json_t *array)
{
    json_t *const object = json_object();
    json_array_append_new(array, object);
    return object;
}

void json_set_texts(json_t *object, const char *key, const struct warnings *texts)
{
    json_t *const items = json_add_array(object, key);
    for (size_t index = 0; index < texts->count; index++)
        json_array_append_new(items, json_text(texts->texts[index]));
}

static int write_piece(const char *piece, size_t size, void *stream)
{
    return fwrite_unlocked(piece, 1, size, stream) == size ? 0 : -1;
}

void json_print(json_t *value, FILE *stream)
{
    progress_clear();
    json_dump_callback(value, write_piece, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(DBL_DIG));
    fputc('\n', stream);
    json_decref(value);
}

void json_print_head(json_t *object, FILE *stream)
{
    char *const text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(DBL_DIG));
    progress_clear();
    fwrite(text, 1, strlen(text) - strlen("\n}"), stream);
    fputs(",\n", stream);
    free(text);
    json_decref(object);
}
