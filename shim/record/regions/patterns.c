#include "shim/record/regions/patterns.h"

#include "shim/base/library.h"
#include "shim/common/system.h"

#include <libiberty/demangle.h>
#include <string.h>

struct pattern {
    struct span text;
    struct span word; /* that every matching symbol contains, mangled or not; may be empty */
};

static struct pattern patterns[MOST_PATTERNS] SPARSE;
static size_t pattern_count;

/* libiberty's demanglers print numbers with these. Their fortified forms take two more arguments.
 */
#pragma GCC visibility push(hidden)
int format_bounded(char *buffer, size_t size, int flag, size_t capacity, const char *format,
                   ...) __asm__("__snprintf_chk") __attribute__((format(printf, 5, 6)));
int format_unbounded(char *buffer, int flag, size_t capacity, const char *format,
                     ...) __asm__("__sprintf_chk") __attribute__((format(printf, 4, 5)));
#pragma GCC visibility pop

int format_bounded(char *buffer, size_t size, int flag, size_t capacity, const char *format, ...)
{
    (void)flag, (void)capacity;
    struct text text = text_in(buffer, size);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return (int)text.length;
}

int format_unbounded(char *buffer, int flag, size_t capacity, const char *format, ...)
{
    (void)flag;
    struct text text = text_in(buffer, capacity);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return (int)text.length;
}

static bool is_word_character(char character)
{
    return character == '_' || (character >= '0' && character <= '9') ||
           ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

static bool contains(struct span text, struct span word)
{
    for (size_t at = 0; at + word.length <= text.length; at++)
        if (!word.length ||
            (text.data[at] == word.data[0] && memcmp(text.data + at, word.data, word.length) == 0))
            return true;
    return false;
}

/* Words that a demangler supplies itself, and so any part of one. */
static bool is_abbreviated(struct span word)
{
    return (word.data[0] >= '0' && word.data[0] <= '9') ||
           contains(
               span_of("std basic_string basic_iostream basic_istream basic_ostream "
                       "char_traits allocator operator new delete anonymous namespace lambda "
                       "unnamed type closure shim vtable impl as for dyn fn mut const volatile "
                       "unsigned short long int bool void float double wchar_t str usize isize "
                       "u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 abi non virtual thunk "
                       "to TLS init wrapper function true false decltype nullptr unsafe extern"),
               word);
}

static struct span longest_literal_word(struct span pattern)
{
    struct span longest = {pattern.data, 0};
    for (size_t at = 0; at < pattern.length && pattern.data[at] != '['; at++) {
        struct span word = {pattern.data + at, 0};
        for (; at < pattern.length && is_word_character(pattern.data[at]); at++)
            word.length++;
        if (word.length > longest.length && !is_abbreviated(word))
            longest = word;
        at -= word.length > 0;
    }
    return longest;
}

/* Commas within <> or () belong to a name. */
static struct span take_pattern(const char **list)
{
    const char *const start = *list;
    int32_t depth = 0;
    for (; **list && (**list != ',' || depth > 0); ++*list)
        depth += (**list == '<' || **list == '(') - (depth > 0 && (**list == '>' || **list == ')'));
    const struct span pattern = span_trim((struct span){start, (size_t)(*list - start)});
    *list += **list == ',';
    return pattern;
}

size_t patterns_add(const char *list)
{
    size_t total = 0;
    while (*list) {
        const struct span text = take_pattern(&list);
        total += text.length > 0;
        if (text.length && pattern_count < MOST_PATTERNS)
            patterns[pattern_count++] = (struct pattern){text, longest_literal_word(text)};
    }
    return total;
}

struct span pattern_text(size_t index)
{
    return patterns[index].text;
}

bool patterns_might_match(const char *symbol)
{
    const struct span text = span_of(symbol);
    for (size_t i = 0; i < pattern_count; i++)
        if (contains(text, patterns[i].word))
            return true;
    return false;
}

static void append_piece(const char *piece, size_t length, void *text)
{
    text_append_span(text, (struct span){piece, length});
}

/* Rust comes first: its older mangling is also valid C++, with the hash as a last name. */
static void demangle(const char *mangled, int options, char name[FUNCTION_NAME_SIZE])
{
    struct text text = text_in(name, FUNCTION_NAME_SIZE);
    if (rust_demangle_callback(mangled, 0, append_piece, &text))
        return;
    text = text_in(name, FUNCTION_NAME_SIZE);
    if (cplus_demangle_v3_callback(mangled, options, append_piece, &text))
        return;
    text = text_in(name, FUNCTION_NAME_SIZE);
    text_append(&text, mangled);
}

/* A clone has a suffix such as .isra.0 or .llvm.123, and a versioned symbol one from an @. Dots
 * within a name occur only in Rust's older mangling, in pairs. The demanglers' use of the stack
 * grows with the length of the name. */
static void derive(void *argument)
{
    struct function_names *const names = argument;
    char mangled[FUNCTION_NAME_SIZE];
    struct text text = text_in(mangled, sizeof mangled);
    const char *end = names->symbol;
    while (*end && (names->of_go ||
                    (*end != '@' && (*end != '.' || end[1] == '.' || end == names->symbol))))
        end += end[0] == '.' && end[1] == '.' ? 2 : 1;
    text_append_span(&text, (struct span){names->symbol, (size_t)(end - names->symbol)});
    demangle(mangled, 0, names->plain);
    demangle(mangled, DMGL_PARAMS | DMGL_ANSI, names->full);
}

void function_names_derive(struct function_names *names)
{
    library_call(derive, names);
}

/* A name without wildcards may also leave out the namespaces in front. */
static bool names_last_parts(struct span pattern, const char *name)
{
    const size_t length = strlen(name);
    return length >= pattern.length + 2 && name[length - pattern.length - 1] == ':' &&
           memcmp(name + length - pattern.length, pattern.data, pattern.length) == 0;
}

bool pattern_matches(size_t index, const struct function_names *names)
{
    const struct span pattern = patterns[index].text;
    const bool has_parameters = memchr(pattern.data, '(', pattern.length);
    return span_glob_matches(pattern, names->plain) || span_glob_matches(pattern, names->symbol) ||
           (has_parameters &&
            (span_glob_matches(pattern, names->full) || names_last_parts(pattern, names->full))) ||
           names_last_parts(pattern, names->plain);
}
