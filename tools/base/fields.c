#include "tools/base/fields.h"

#include "tools/base/memory.h"

#include <string.h>

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->size + size >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->size + size) + 1;
        buffer->data = xrealloc(buffer->data, buffer->capacity);
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size > 0)
        memcpy(buffer_extend(buffer, size), data, size);
}

void buffer_put_number(struct buffer *buffer, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *buffer_extend(buffer, 1) = (uint8_t)(number | 0x80);
    *buffer_extend(buffer, 1) = (uint8_t)number;
}

void buffer_put_text(struct buffer *buffer, struct span text)
{
    buffer_put_number(buffer, text.length);
    buffer_put(buffer, text.data, text.length);
}
