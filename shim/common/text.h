/* Building and taking apart strings in fixed buffers, without stdio. */
#ifndef SHIM_COMMON_TEXT_H
#define SHIM_COMMON_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always terminated. What does not fit is dropped. */
struct text {
    char *data;
    size_t capacity;
    size_t length;
    bool overflowed;
};

/* A piece of a string, not terminated. */
struct span {
    const char *data;
    size_t length;
};

struct number_range {
    uint64_t first;
    uint64_t last;
};

struct text text_in(char *buffer, size_t capacity);
void text_append_span(struct text *text, struct span span);
void text_append(struct text *text, const char *string);
/* Knows %s, %.*s, %c, %%, and %d, %u and %x with `l` or `z` and a zero-padded width. */
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_format_list(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

struct span span_of(const char *string);
struct span span_trim(struct span span);
bool spans_equal_ignoring_case(struct span left, struct span right);
bool span_equals_ignoring_case(struct span span, const char *string);
/* Takes the next non-empty item off a list, without the blanks around it. */
bool span_next_item(struct span *list, const char *separators, struct span *item);
/* Decimal, or hexadecimal after 0x. False on anything else and on overflow. */
bool span_to_number(struct span span, uint64_t *number);
bool span_to_number_in_base(struct span span, uint32_t base, uint64_t *number);
/* FIRST-LAST, or one number for both. */
bool span_to_range(struct span span, uint32_t base, struct number_range *range);
/* Shell patterns: `*`, `?` and `[...]`. */
bool span_glob_matches(struct span pattern, const char *string);

/* What follows the prefix, or NULL if the string does not start with it. */
const char *string_after(const char *string, const char *prefix);
const char *path_last_part(const char *path);

#endif
