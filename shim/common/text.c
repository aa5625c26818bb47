#include "shim/common/text.h"

#include <string.h>

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_append_span(struct text *text, struct span span)
{
    const size_t room = text->capacity - 1 - text->length;
    const size_t length = span.length < room ? span.length : room;
    memcpy(text->data + text->length, span.data, length);
    text->length += length;
    text->data[text->length] = '\0';
    text->overflowed |= length < span.length;
}

void text_append(struct text *text, const char *string)
{
    text_append_span(text, span_of(string));
}

static void append_number(struct text *text, uint64_t number, uint32_t base, size_t width)
{
    char digits[24];
    size_t length = 0;
    do {
        digits[sizeof digits - ++length] = "0123456789abcdef"[number % base];
        number /= base;
    } while ((number || length < width) && length < sizeof digits);
    text_append_span(text, (struct span){digits + sizeof digits - length, length});
}

static void append_signed(struct text *text, int64_t number, size_t width)
{
    if (number < 0)
        text_append(text, "-");
    append_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, width);
}

void text_format_list(struct text *text, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            text_append_span(text, (struct span){format, 1});
            continue;
        }
        size_t width = 0;
        for (; *format >= '0' && *format <= '9'; format++)
            width = width * 10 + (size_t)(*format - '0');
        const bool wide = *format == 'l' || *format == 'z';
        format += wide;
        if (string_after(format, ".*s")) {
            const size_t length = (size_t)va_arg(arguments, int);
            text_append_span(text, (struct span){va_arg(arguments, const char *), length});
            format += 2;
        } else if (*format == 's') {
            text_append(text, va_arg(arguments, const char *));
        } else if (*format == 'c') {
            const char character = (char)va_arg(arguments, int);
            text_append_span(text, (struct span){&character, 1});
        } else if (*format == 'd') {
            append_signed(text, wide ? va_arg(arguments, int64_t) : va_arg(arguments, int), width);
        } else {
            append_number(text, wide ? va_arg(arguments, uint64_t) : va_arg(arguments, uint32_t),
                          *format == 'x' ? 16 : 10, width);
        }
    }
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

struct span span_of(const char *string)
{
    return (struct span){string, strlen(string)};
}

static bool is_blank(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static int lower_case(char character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

struct span span_trim(struct span span)
{
    while (span.length && is_blank(span.data[0]))
        span = (struct span){span.data + 1, span.length - 1};
    while (span.length && is_blank(span.data[span.length - 1]))
        span.length--;
    return span;
}

bool spans_equal_ignoring_case(struct span left, struct span right)
{
    bool equal = left.length == right.length;
    for (size_t i = 0; equal && i < left.length; i++)
        equal = lower_case(left.data[i]) == lower_case(right.data[i]);
    return equal;
}

bool span_equals_ignoring_case(struct span span, const char *string)
{
    return spans_equal_ignoring_case(span, span_of(string));
}

bool span_next_item(struct span *list, const char *separators, struct span *item)
{
    while (list->length) {
        size_t length = 0;
        while (length < list->length && !strchr(separators, list->data[length]))
            length++;
        *item = span_trim((struct span){list->data, length});
        length += length < list->length;
        *list = (struct span){list->data + length, list->length - length};
        if (item->length)
            return true;
    }
    return false;
}

bool span_to_number_in_base(struct span span, uint32_t base, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < span.length; i++) {
        const int character = lower_case(span.data[i]);
        const uint32_t digit = character >= 'a'   ? (uint32_t)(character - 'a' + 10)
                               : character <= '9' ? (uint32_t)(character - '0')
                                                  : base;
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *number = value;
    return span.length > 0;
}

bool span_to_range(struct span span, uint32_t base, struct number_range *range)
{
    struct span first = {0};
    span_next_item(&span, "-", &first);
    return span_to_number_in_base(first, base, &range->first) &&
           span_to_number_in_base(span.length ? span : first, base, &range->last) &&
           range->first <= range->last;
}

bool span_to_number(struct span span, uint64_t *number)
{
    if (span.length > 2 && span.data[0] == '0' && lower_case(span.data[1]) == 'x')
        return span_to_number_in_base((struct span){span.data + 2, span.length - 2}, 16, number);
    return span_to_number_in_base(span, 10, number);
}

/* Matches one character against the pattern element at `at`. Returns the element's length, or 0.
 * A bracket that is never closed stands for itself. */
static size_t match_element(struct span pattern, size_t at, char character)
{
    const char *const element = pattern.data + at;
    const size_t left = pattern.length - at;
    const bool negated = left > 1 && (element[1] == '!' || element[1] == '^');
    const size_t first = 1 + (size_t)negated;
    const char *const close = *element == '[' && left > first + 1
                                  ? memchr(element + first + 1, ']', left - first - 1)
                                  : NULL;
    if (!close)
        return *element == '?' || *element == character;
    bool found = false;
    for (const char *member = element + first; member < close; member++) {
        const bool range = member + 2 < close && member[1] == '-';
        found |= character >= member[0] && character <= member[range ? 2 : 0];
        member += range ? 2 : 0;
    }
    return found != negated ? (size_t)(close + 1 - element) : 0;
}

bool span_glob_matches(struct span pattern, const char *string)
{
    size_t at = 0;
    size_t after_star = 0;
    const char *retry = NULL;
    while (*string) {
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            retry = string;
            continue;
        }
        const size_t matched = at < pattern.length ? match_element(pattern, at, *string) : 0;
        if (!matched && !retry)
            return false;
        at = matched ? at + matched : after_star;
        string = matched ? string + 1 : ++retry;
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

const char *string_after(const char *string, const char *prefix)
{
    while (*prefix)
        if (*string++ != *prefix++)
            return NULL;
    return string;
}

const char *path_last_part(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
