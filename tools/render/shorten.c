#include "tools/render/shorten.h"

#include "tools/base/memory.h"
#include "tools/base/unicode.h"

#include <stdbool.h>
#include <string.h>

#define ELLIPSIS "…"

enum { DEEPEST_KEPT_BRACKET = 3, TELLING_NAME = 8 };

static char *without_middle(const char *text, size_t width)
{
    const size_t full_width = unicode_width(text);
    if (full_width <= width || width == 0)
        return xstrdup(width ? text : "");
    const size_t head_width = (width - 1) / 2;
    const size_t tail_width = width - 1 - head_width;
    const char *tail = text + unicode_prefix_size(text, full_width - tail_width);
    if (unicode_width(tail) > tail_width) /* a wide character lies across the cut */
        tail = text + unicode_prefix_size(text, full_width - tail_width + 1);
    return string_format("%.*s" ELLIPSIS "%s", (int32_t)unicode_prefix_size(text, head_width), text,
                         tail);
}

/* The length of a token such as `operator<` or `->`, whose brackets open or close nothing; or 0. */
static size_t size_of_false_bracket(const char *at)
{
    static const char *const whole[] = {"operator()", "(anonymous namespace)", "->", "()"};
    for (size_t index = 0; index < sizeof whole / sizeof *whole; index++)
        if (strncmp(at, whole[index], strlen(whole[index])) == 0)
            return strlen(whole[index]);
    if (strncmp(at, "operator", strlen("operator")) == 0)
        return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
    return 0;
}

/* Empties each pair of brackets that opens at the depth, from 1. The bracket that a Rust name
 * such as `<T as Trait>::method` starts with holds the type, so it adds no depth. */
static char *collapse(const char *symbol, const char brackets[2], size_t collapsed_depth)
{
    char *const result = xmalloc(strlen(symbol) * (1 + strlen(ELLIPSIS)) + 1);
    char *end = result;
    size_t depth = 0;
    for (const char *at = symbol; *at;) {
        const size_t false_size = size_of_false_bracket(at);
        const size_t size = false_size ? false_size : 1;
        if (!false_size && *at == brackets[1] && depth > 0)
            depth--;
        if (depth < collapsed_depth)
            end = mempcpy(end, at, size);
        if (!false_size && *at == brackets[0] && at > symbol && ++depth == collapsed_depth)
            end = stpcpy(end, ELLIPSIS);
        at += size;
    }
    *end = '\0';
    return result;
}

/* What follows the first `::` outside brackets, or NULL. */
static const char *after_outer_scope(const char *symbol)
{
    size_t depth = 0;
    for (const char *at = symbol; *at; at++) {
        const size_t false_size = size_of_false_bracket(at);
        if (false_size)
            at += false_size - 1;
        else if (strchr("<({[", *at))
            depth++;
        else if (strchr(">)}]", *at) && depth > 0)
            depth--;
        else if (depth == 0 && at[0] == ':' && at[1] == ':')
            return at + 2;
    }
    return NULL;
}

static bool fits(const char *text, size_t width)
{
    return unicode_width(text) <= width;
}

/* A short name such as `new` or `{{closure}}` says nothing alone, so it keeps its last scope. */
static char *without_outer_scopes(const char *symbol, size_t width)
{
    const char *kept = symbol;
    for (const char *next; !fits(kept, kept == symbol ? width : width - 1) &&
                           (next = after_outer_scope(kept)) &&
                           (after_outer_scope(next) || strcspn(next, "(<{") >= TELLING_NAME);)
        kept = next;
    return string_format("%s%s", kept == symbol ? "" : ELLIPSIS, kept);
}

/* `<alloc::vec::Vec<T> as core::ops::Drop>::drop` becomes `<Vec<T> as Drop>::drop`. */
static char *without_rust_modules(const char *symbol)
{
    char *const result = xmalloc(strlen(symbol) + 1);
    const char *const bracket_end = *symbol == '<' ? after_outer_scope(symbol) : NULL;
    char *end = result;
    for (const char *at = symbol; *at;) {
        const size_t word = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (bracket_end && at < bracket_end && word > 0 && strncmp(at + word, "::", 2) == 0 &&
            strchr("< &,", end[-1]))
            at += word + 2;
        else
            *end++ = *at++;
    }
    *end = '\0';
    return result;
}

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

char *shorten_text(const char *whole, size_t width)
{
    char *text = unicode_printable(whole);
    replace(&text, without_middle(text, width));
    return text;
}

char *shorten_symbol(const char *symbol, size_t width)
{
    char *text = unicode_printable(symbol);
    if (!fits(text, width))
        replace(&text, collapse(text, "()", 1));
    if (!fits(text, width))
        replace(&text, without_rust_modules(text));
    for (size_t depth = DEEPEST_KEPT_BRACKET; depth > 0 && !fits(text, width); depth--)
        replace(&text, collapse(text, "<>", depth));
    if (!fits(text, width) && width > 1)
        replace(&text, without_outer_scopes(text, width));
    replace(&text, without_middle(text, width));
    return text;
}
