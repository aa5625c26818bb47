/* Splitting a list into events. A comma ends an event, except between slashes and between the
 * terms of `event=0xcb,umask=1,edge`. */
#include "shim/event/event.h"

#include "shim/event/terms.h"

#include <string.h>

static struct span after(struct span span, size_t length)
{
    return (struct span){span.data + length, span.length - length};
}

static void skip_separators(struct span *rest)
{
    *rest = span_trim(*rest);
    while (rest->length && rest->data[0] == ',')
        *rest = span_trim(after(*rest, 1));
}

/* Up to the first comma that is not between slashes. */
static struct span first_piece(struct span rest)
{
    bool between_slashes = false;
    size_t length = 0;
    for (; length < rest.length && (between_slashes || rest.data[length] != ','); length++)
        between_slashes ^= rest.data[length] == '/';
    return (struct span){rest.data, length};
}

/* A modifier ends a run of terms, and so does a key that the run already has. */
static bool continues_terms(struct span terms, struct span piece)
{
    return event_terms_is_term(span_trim(terms)) && !memchr(terms.data, ':', terms.length) &&
           event_terms_is_term(piece) && !event_terms_contain(terms, event_terms_key(piece));
}

static struct span take_item(struct span *rest)
{
    struct span item = first_piece(*rest);
    while (item.length < rest->length) {
        const struct span piece = first_piece(after(*rest, item.length + 1));
        if (!continues_terms(item, span_trim(piece)))
            break;
        item.length += 1 + piece.length;
    }
    *rest = after(*rest, item.length);
    return span_trim(item);
}

bool event_refuse(struct span part, const char *problem, struct text *message)
{
    text_format(message, "bad event '%.*s': %s",
                (int)(part.length < EVENT_NAME_SIZE ? part.length : EVENT_NAME_SIZE), part.data,
                problem);
    return false;
}

static bool open_group(struct event_list *list, struct text *message)
{
    const char *const close = memchr(list->rest.data, '}', list->rest.length);
    if (!close)
        return event_refuse(list->rest, "the '{' is never closed", message);
    const struct span braces = {list->rest.data, (size_t)(close + 1 - list->rest.data)};
    const struct span suffix = first_piece(after(list->rest, braces.length));
    const struct span whole = {braces.data, braces.length + suffix.length};
    list->rest = after(list->rest, whole.length);
    list->group_rest = (struct span){braces.data + 1, braces.length - 2};
    list->group_modifiers = span_trim(suffix);
    list->group_count++;
    skip_separators(&list->group_rest);
    if (!list->group_rest.length)
        return event_refuse(whole, "the group is empty", message);
    if (list->group_modifiers.length && list->group_modifiers.data[0] != ':')
        return event_refuse(whole, "only a comma or modifiers such as ':u' may follow the '}'",
                            message);
    return true;
}

static bool is_balanced(struct span item, struct text *message)
{
    size_t slashes = 0;
    for (size_t i = 0; i < item.length; i++) {
        if (item.data[i] == '{' || item.data[i] == '}')
            return event_refuse(item, "braces go around whole events, and do not nest", message);
        slashes += item.data[i] == '/';
    }
    return slashes == 0 || slashes == 2 ||
           event_refuse(item, "a PMU's terms go between two slashes, as in cpu/event=0xc0/",
                        message);
}

bool event_list_next(struct event_list *list, struct span *item, struct text *message)
{
    skip_separators(&list->group_rest);
    if (!list->group_rest.length) {
        list->group_rest = list->group_modifiers = (struct span){0};
        skip_separators(&list->rest);
        if (!list->rest.length || (list->rest.data[0] == '{' && !open_group(list, message)))
            return false;
    }
    *item = take_item(list->group_rest.data ? &list->group_rest : &list->rest);
    return is_balanced(*item, message);
}
