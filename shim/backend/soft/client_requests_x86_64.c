#include "shim/backend/soft/client_requests.h"

#include "shim/backend/soft/running.h"
#include "shim/base/memory.h"
#include "shim/common/settings.h"
#include "shim/record/regions/callgrind.h"
#include "shim/x86/decode.h"

/* Valgrind keeps these numbers stable. A tool's start with two letters of its own. */
enum {
    RUNNING_ON_VALGRIND = 0x1001,
    OF_CALLGRIND = 'C' << 24 | 'T' << 16,
    OF_CACHEGRIND = 'C' << 24 | 'G' << 16,
};

static const struct known_request {
    uint64_t code;
    enum callgrind_request meaning;
    bool has_label;
} known_requests[] = {
    {OF_CALLGRIND + 0, .meaning = CALLGRIND_DUMP},
    {OF_CALLGRIND + 1, .meaning = CALLGRIND_ZERO},
    {OF_CALLGRIND + 2, .meaning = CALLGRIND_TOGGLE},
    {OF_CALLGRIND + 3, .meaning = CALLGRIND_DUMP, .has_label = true},
    {OF_CALLGRIND + 4, .meaning = CALLGRIND_START},
    {OF_CALLGRIND + 5, .meaning = CALLGRIND_STOP},
    {OF_CACHEGRIND + 0, .meaning = CALLGRIND_START},
    {OF_CACHEGRIND + 1, .meaning = CALLGRIND_STOP},
};

struct request {
    uint64_t code;
    uintptr_t first_argument;
};

void client_requests_start(void)
{
    if (settings.hooks & HOOKS_VALGRIND)
        decode_as_special(INSTRUCTION_CLIENT_REQUEST);
}

/* Without Valgrind nothing reads the label, so a bad pointer must do no harm. */
static void copy_label(char *label, uintptr_t address)
{
    size_t length = 0;
    for (; length < TRACE_MAX_TEXT; length++, address++) {
        const bool is_new_page = !length || address % memory_page_size == 0;
        if ((is_new_page && !system_is_readable(address, 1)) ||
            !(label[length] = *(const char *)address))
            break;
    }
    label[length] = '\0';
}

static void serve(struct thread *thread, const struct known_request *known, uintptr_t argument)
{
    char label[TRACE_MAX_TEXT + 1];
    label[0] = '\0';
    if (known->has_label)
        copy_label(label, argument);
    const bool concerns_all = callgrind_concerns_all(known->meaning);
    if (concerns_all) {
        thread_store_totals(thread);
        running_stop_others();
    }
    callgrind_serve(thread, known->meaning, label);
    if (concerns_all)
        running_release_others();
}

uint64_t client_requests_answer(void *thread, uintptr_t request, uint64_t otherwise)
{
    if (!system_is_readable(request, sizeof(struct request)))
        return otherwise;
    const struct request asked = *(const struct request *)request;
    if (asked.code == RUNNING_ON_VALGRIND)
        return 1;
    for (size_t i = 0; i < ARRAY_LENGTH(known_requests); i++)
        if (known_requests[i].code == asked.code)
            serve(thread, &known_requests[i], asked.first_argument);
    return otherwise;
}
