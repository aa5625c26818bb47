#include "tools/base/unicode.h"

#include "tools/base/memory.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

enum { ESCAPE_SIZE = 4, LAST_CODE_POINT = 0x10ffff };

size_t unicode_decode(const char *string, uint32_t *code_point)
{
    static const uint32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *const bytes = (const uint8_t *)string;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t index = 1; index < size; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[index] & 0x3fU);
    }
    const bool surrogate = value >= 0xd800 && value <= 0xdfff;
    *code_point = value;
    return value < smallest_of_size[size] || value > LAST_CODE_POINT || surrogate ? 0 : size;
}

/* C0 and C1 controls, line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

static char *escaped_copy(const char *string, bool escape_controls)
{
    char *const copy = xmalloc(ESCAPE_SIZE * strlen(string) + 1);
    char *end = copy;
    while (*string) {
        uint32_t code_point;
        const size_t size = unicode_decode(string, &code_point);
        if (size && !(escape_controls && is_control(code_point))) {
            end = mempcpy(end, string, size);
            string += size;
        } else if (*string == '\n' || *string == '\t') {
            end = stpcpy(end, *string++ == '\n' ? "\\n" : "\\t");
        } else {
            end += snprintf(end, ESCAPE_SIZE + 1, "\\x%02x", (uint8_t)*string++);
        }
    }
    *end = '\0';
    return copy;
}

char *unicode_valid(const char *string)
{
    return escaped_copy(string, false);
}

char *unicode_printable(const char *string)
{
    return escaped_copy(string, true);
}

/* Output is UTF-8 whatever the user's locale is, so widths come from a locale of our own. */
static size_t character_width(uint32_t code_point)
{
    static locale_t utf8;
    if (code_point < 0x300)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8)
        return 1;
    const locale_t previous = uselocale(utf8);
    const int32_t width = wcwidth((wchar_t)code_point);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

/* Takes one character off the string and returns its width. */
static size_t take_character(const char **string)
{
    uint32_t code_point;
    const size_t size = unicode_decode(*string, &code_point);
    *string += size ? size : 1;
    return size ? character_width(code_point) : 1;
}

size_t unicode_width(const char *string)
{
    size_t width = 0;
    while (*string)
        width += take_character(&string);
    return width;
}

size_t unicode_prefix_size(const char *string, size_t columns)
{
    const char *end = string;
    for (size_t width = 0; *end;) {
        const char *next = end;
        width += take_character(&next);
        if (width > columns)
            break;
        end = next;
    }
    return (size_t)(end - string);
}
