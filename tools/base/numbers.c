#include "tools/base/numbers.h"

#include "shim/common/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_DECIMALS = 12 };

struct number_text number_grouped(uint64_t value)
{
    char digits[24];
    const int32_t count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    struct number_text result = {0};
    char *end = result.text;
    for (int32_t index = 0; index < count; index++) {
        if (index > 0 && (count - index) % 3 == 0)
            *end++ = ',';
        *end++ = digits[index];
    }
    return result;
}

static struct number_text joined(const char *first, const char *second)
{
    struct number_text result;
    struct text text = text_in(result.text, sizeof result.text);
    text_format(&text, "%s%s", first, second);
    return result;
}

struct number_text number_halved(uint64_t base, uint64_t doubled)
{
    return joined(number_grouped(base + doubled / 2).text, doubled % 2 ? ".5" : "");
}

struct number_text number_quotient(uint64_t total, uint64_t count)
{
    const __uint128_t thousandths = MAX(((__uint128_t)total * 1000 + count / 2) / count, total > 0);
    struct number_text number = number_grouped((uint64_t)(thousandths / 1000));
    char *end = number.text + strlen(number.text);
    if (total % count != 0)
        end += snprintf(end, sizeof ".000", ".%03u", (uint32_t)(thousandths % 1000));
    while (thousandths % 1000 != 0 && end[-1] == '0')
        *--end = '\0';
    return number;
}

struct number_text number_noise(uint64_t spread)
{
    return joined("±", number_halved(0, spread).text);
}

static const char *sign_of_change(uint64_t from, uint64_t to)
{
    return to > from ? "+" : to < from ? "-" : "";
}

struct number_text number_change(uint64_t from, uint64_t to)
{
    return joined(sign_of_change(from, to), number_grouped(to > from ? to - from : from - to).text);
}

struct number_text number_share(uint64_t part, uint64_t whole)
{
    struct number_text result = {0};
    if (whole)
        snprintf(result.text, sizeof result.text, "%.1f%%", 100.0 * (double)part / (double)whole);
    return result;
}

/* With decimals enough to tell the share from both none and all. */
struct number_text number_fine_share(uint64_t part, uint64_t whole)
{
    struct number_text result = {0};
    if (whole == 0)
        return result;
    const uint64_t distance = part <= whole && whole - part < part ? whole - part : part;
    const double margin = 100.0 * (double)distance / (double)whole;
    const int32_t decimals = distance == 0   ? 0
                             : margin >= 0.1 ? 2
                                             : 1 - (int32_t)floor(log10(margin));
    snprintf(result.text, sizeof result.text, "%.*f%%",
             decimals < MOST_DECIMALS ? decimals : MOST_DECIMALS,
             100.0 * (double)part / (double)whole);
    return result;
}

struct number_text number_change_share(uint64_t from, uint64_t to)
{
    if (from == 0)
        return (struct number_text){0};
    return joined(sign_of_change(from, to),
                  number_fine_share(to > from ? to - from : from - to, from).text);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
