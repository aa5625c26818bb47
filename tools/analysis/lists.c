#include "tools/analysis/lists.h"

static size_t first_item_length(struct span list)
{
    size_t depth = 0;
    size_t length = 0;
    for (; length < list.length && (list.data[length] != ',' || depth > 0); length++) {
        if (list.data[length] == '<' || list.data[length] == '(')
            depth++;
        else if ((list.data[length] == '>' || list.data[length] == ')') && depth > 0)
            depth--;
    }
    return length;
}

bool list_next(struct span *list, struct span *item)
{
    while (list->length > 0) {
        const size_t length = first_item_length(*list);
        const size_t taken = length + (length < list->length);
        *item = span_trim((struct span){list->data, length});
        *list = (struct span){list->data + taken, list->length - taken};
        if (item->length > 0)
            return true;
    }
    return false;
}

bool list_has(const char *list, const char *wanted)
{
    struct span rest = span_of(list);
    for (struct span item; list_next(&rest, &item);)
        if (span_equals_ignoring_case(item, wanted))
            return true;
    return false;
}
