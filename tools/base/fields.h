/* Numbers and texts as detshim's files hold them: unsigned LEB128, and a size followed by bytes. */
#ifndef TOOLS_BASE_FIELDS_H
#define TOOLS_BASE_FIELDS_H

#include "shim/common/system.h"
#include "shim/common/text.h"

/* A read that fails gives 0 or an empty text and sets `failed`, so one check serves a record. */
struct fields {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct fields fields_in(const void *data, size_t size)
{
    return (struct fields){.at = data, .end = (const uint8_t *)data + size};
}

static inline size_t fields_left(const struct fields *fields)
{
    return (size_t)(fields->end - fields->at);
}

static inline uint64_t fields_number(struct fields *fields)
{
    if (LIKELY(fields->at < fields->end && *fields->at < 0x80))
        return *fields->at++;
    if (LIKELY(fields_left(fields) >= 2 && fields->at[1] < 0x80)) {
        fields->at += 2;
        return (fields->at[-2] & 0x7fU) | (uint64_t)fields->at[-1] << 7;
    }
    uint64_t number = 0;
    for (uint32_t shift = 0; shift < 64 && fields->at < fields->end; shift += 7) {
        const uint8_t byte = *fields->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    fields->failed = true;
    return 0;
}

/* A number that may be no more than the limit. */
static inline uint64_t fields_number_up_to(struct fields *fields, uint64_t limit)
{
    const uint64_t number = fields_number(fields);
    fields->failed |= number > limit;
    return number > limit ? 0 : number;
}

static inline struct span fields_text(struct fields *fields)
{
    const uint64_t size = fields_number(fields);
    if (fields->failed || size > fields_left(fields)) {
        fields->failed = true;
        return (struct span){"", 0};
    }
    fields->at += size;
    return (struct span){(const char *)fields->at - size, size};
}

/* Bytes that are being written. Starts zeroed; free `data`. */
struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Adds that many bytes, not set, and returns the first. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t number);
void buffer_put_text(struct buffer *buffer, struct span text);

#endif
