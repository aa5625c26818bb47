/* Numbers for people, the same in every locale. Each result is a value whose text lasts to the end
 * of the statement: printf("%s", number_grouped(count).text). */
#ifndef TOOLS_BASE_NUMBERS_H
#define TOOLS_BASE_NUMBERS_H

#include <stdint.h>

struct number_text {
    char text[40];
};

struct number_text number_grouped(uint64_t value);                  /* 1,234,567 */
struct number_text number_halved(uint64_t base, uint64_t doubled);  /* base + doubled / 2: 4.5 */
struct number_text number_quotient(uint64_t total, uint64_t count); /* 1,234.125; 0 only for 0 */
struct number_text number_noise(uint64_t spread);                   /* half of max - min: ±4.5 */
struct number_text number_change(uint64_t from, uint64_t to);       /* +412, -1,000 or 0 */
struct number_text number_share(uint64_t part, uint64_t whole); /* 12.3%; empty if the whole is 0 */
struct number_text number_change_share(uint64_t from, uint64_t to);  /* +0.0041% */
struct number_text number_fine_share(uint64_t part, uint64_t whole); /* 0.00004%, 99.998% */

/* "s" unless the count is one. */
const char *plural(uint64_t count);

#endif
