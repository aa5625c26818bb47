/* Allocation that cannot fail (libiberty's xmalloc family exits with status 1), and arrays that
 * grow. */
#ifndef TOOLS_BASE_MEMORY_H
#define TOOLS_BASE_MEMORY_H

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

/* A new string; free it. libiberty's xasprintf is of no use here: it misreads %z. */
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *string_format_list(const char *format, va_list values) __attribute__((format(printf, 1, 0)));

/* In a function whose `...` follows `format`: sets `text` to the formatted string. Free it. */
#define FORMAT_ARGUMENTS(text, format)                                                             \
    do {                                                                                           \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        (text) = string_format_list((format), values);                                             \
        va_end(values);                                                                            \
    } while (0)

/* Makes room for one more item. The capacity is implied: the count rounded up to a power of two. */
static inline void *array_with_room(void *items, size_t count, size_t item_size)
{
    return (count & (count - 1)) == 0 ? xrealloc(items, (count ? 2 * count : 1) * item_size)
                                      : items;
}

/* For an array that starts as NULL with a count of 0, and grows in no other way. The value must
 * not point into the array. */
#define APPEND(items, count, ...)                                                                  \
    do {                                                                                           \
        (items) = array_with_room((items), (count), sizeof(__typeof__(*(items))));                 \
        (items)[count] = (__VA_ARGS__);                                                            \
        (count)++;                                                                                 \
    } while (0)

/* A zeroed array for a pointer variable. */
#define NEW_ARRAY(pointer, count) xcalloc((count), sizeof(__typeof__(*(pointer))))

#define SORT(items, count, compare)                                                                \
    ((count) > 1 ? qsort((items), (count), sizeof(__typeof__(*(items))), (compare)) : (void)0)

/* -1, 0 or 1, for qsort. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

#endif
