#include "shim/common/system.h"
#include "shim/event/event.h"
#include "shim/event/generic.h"
#include "tests/events/devices.h"
#include "tools/perf/names/libpfm.h"
#include "tools/perf/names/register.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const struct event_context intel = {.vendor = EVENT_VENDOR_INTEL, .libpfm = libpfm_find};
static const struct event_context amd = {.vendor = EVENT_VENDOR_AMD, .libpfm = libpfm_find};
static const struct event_context hybrid = {.devices = "hybrid", .libpfm = libpfm_find};

static struct event_spec parsed(const struct event_context *context, const char *text)
{
    char buffer[512];
    struct text message = text_in(buffer, sizeof buffer);
    struct event_spec event;
    if (!event_parse(context, span_of(text), &event, &message))
        fail_msg("%s: %s", text, buffer);
    return event;
}

static void expect(const struct event_context *context, const char *text, uint32_t type,
                   uint64_t config)
{
    const struct event_spec event = parsed(context, text);
    if (event.type != type || event.config[0] != config)
        fail_msg("%s: type %u, config %#lx", text, event.type, event.config[0]);
}

/* The names, each with its group, or the message. */
static const char *split(const struct event_context *context, const char *text)
{
    static char buffer[1024];
    char message_buffer[512];
    struct text names = text_in(buffer, sizeof buffer);
    struct text message = text_in(message_buffer, sizeof message_buffer);
    struct event_list list = {.context = context, .rest = span_of(text)};
    struct span item;
    struct event_spec event;
    while (event_list_next(&list, &item, &message) &&
           event_list_encode(&list, item, &event, &message))
        text_format(&names, "[%s]%u", event.name, event.group);
    if (message.length) {
        names = text_in(buffer, sizeof buffer);
        text_append(&names, message.data);
    }
    return buffer;
}

static void generic_names_in_any_case(void **state)
{
    (void)state;
    expect(&intel, "cycles", PERF_TYPE_HARDWARE, 0);
    expect(&intel, " CPU-Cycles:U ", PERF_TYPE_HARDWARE, 0);
    expect(&intel, "branches", PERF_TYPE_HARDWARE, 4);
    expect(&intel, "branch-misses", PERF_TYPE_HARDWARE, 5);
    expect(&intel, "ref-cycles", PERF_TYPE_HARDWARE, 9);
    expect(&intel, "CS", PERF_TYPE_SOFTWARE, 3);
    expect(&intel, "branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
    expect(&intel, "l1d-write-miss", PERF_TYPE_HW_CACHE, 0x10100);
    expect(&intel, "LLC-misses", PERF_TYPE_HW_CACHE, 0x10002);
    expect(&intel, "Data-TLB-speculative-read", PERF_TYPE_HW_CACHE, 0x203);
}

static void generic_names_agree_with_libpfm(void **state)
{
    (void)state;
    uint32_t compared = 0;
    for (uint32_t index = 0;; index++) {
        char name[EVENT_NAME_SIZE];
        char unused[64];
        struct text text = text_in(name, sizeof name);
        struct text message = text_in(unused, sizeof unused);
        if (!event_generic_name_at(index, &text))
            break;
        struct event_spec theirs = {0};
        if (libpfm_find(span_of(name), &theirs, &message) != EVENT_FOUND)
            continue;
        expect(&intel, name, theirs.type, theirs.config[0]);
        compared++;
    }
    assert_in_range(compared, 45, 60);
}

static void raw_codes_and_terms(void **state)
{
    (void)state;
    expect(&intel, "r01cb:u", PERF_TYPE_RAW, 0x1cb);
    expect(&intel, "R0x1CB", PERF_TYPE_RAW, 0x1cb);
    expect(&intel, "cpu/r1cb/u", PERF_TYPE_RAW, 0x1cb);
    expect(&intel, "event=0xcb,umask=1", PERF_TYPE_RAW, 0x1cb);
    expect(&intel, "EVENT = 0xCB, umask=1, cmask=2, edge, inv, any:u", PERF_TYPE_RAW, 0x2a401cb);
    expect(&intel, "CPU/event=0xc0, inv=0, period=1000/k", PERF_TYPE_RAW, 0xc0);
    expect(&intel, "cpu/cycles/", PERF_TYPE_HARDWARE, 0);
    expect(&intel, "type=1,config=2", PERF_TYPE_SOFTWARE, 2);
    expect(&amd, "event=0x1a0,umask=0x1e", PERF_TYPE_RAW, 0x100001ea0);
    assert_int_equal(parsed(&intel, "event=0xb7,offcore_rsp=0x10001").config[1], 0x10001);
    assert_string_equal(parsed(&intel, "cpu/event=0xcb,name=irqs/").name, "irqs");
    assert_string_equal(parsed(&intel, "cycles/name='my ticks'/u").name, "my ticks");
}

static void modifiers(void **state)
{
    (void)state;
    assert_int_equal(parsed(&intel, "faults").flags, 0);
    assert_int_equal(parsed(&intel, "faults:u").flags, EVENT_USER_ONLY);
    assert_int_equal(parsed(&intel, "cycles:upp").flags, EVENT_USER_ONLY | EVENT_ON_CORE);
    assert_int_equal(parsed(&intel, "cpu/event=1/u").flags, EVENT_USER_ONLY | EVENT_ON_CORE);
    assert_int_equal(parsed(&intel, "faults:uk").flags,
                     PERF_EXCLUDE_HYPERVISOR | EVENT_LEVELS_GIVEN);
    assert_int_equal(parsed(&intel, "{faults:u}:k").flags, parsed(&intel, "faults:u:k").flags);
    assert_int_equal(parsed(&intel, "faults:HD").flags,
                     PERF_EXCLUDE_GUEST | EVENT_SIDES_GIVEN | EVENT_PINNED);
    assert_int_equal(parsed(&intel, "skl::uops_issued.any:u").flags,
                     EVENT_USER_ONLY | EVENT_ON_CORE);
    assert_int_equal(parsed(&intel, "skl::uops_issued:u:any").flags,
                     EVENT_USER_ONLY | EVENT_ON_CORE);
}

static void lists(void **state)
{
    (void)state;
    assert_string_equal(split(&intel, " cycles , ,faults:u,"), "[cycles]0[faults:u]0");
    assert_string_equal(split(&intel, "cs,event=1,umask=2, edge,event=3,inv:u,cpu/event=4,any/,r5"),
                        "[cs]0[event=1,umask=2, edge]0[event=3,inv:u]0[cpu/event=4,any/]0[r5]0");
    assert_string_equal(split(&intel, "{cycles, branches}:u, cs, {r1,event=2,edge}"),
                        "[cycles:u]1[branches:u]1[cs]0[r1]2[event=2,edge]2");
    assert_string_equal(split(&intel, "event=1,skl::uops_issued:any:c=1"),
                        "[event=1]0[skl::uops_issued:any:c=1]0");
}

static void sysfs_describes_the_machine(void **state)
{
    (void)state;
    expect(&hybrid, "event=0xcb,umask=1", 4, 0x1cb);
    expect(&hybrid, "cpu_atom/event=0xcb,umask=0x201/", 10, 0x200000001cb);
    expect(&hybrid, "CPU_ATOM/Instructions/", PERF_TYPE_HARDWARE, UINT64_C(10) << 32 | 1);
    expect(&hybrid, "Slots", 4, 0x400);
    expect(&hybrid, "cpu_core/topdown-retiring,umask=0x81/", 4, 0x8100);
    expect(&hybrid, "tsc", 11, 0);
    assert_true(parsed(&hybrid, "cpu_atom/r1/").flags & EVENT_ON_CORE);
    assert_false(parsed(&hybrid, "msr/tsc/").flags & EVENT_ON_CORE);
    assert_non_null(strstr(split(&hybrid, "event=1,any"), "unknown term 'any'; cpu_core has"));
}

static void a_bad_event_names_its_bad_part(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cycles,cylces:u", "unknown event 'cylces'; did you mean 'cycles'?"},
        {"pagefaults", "did you mean 'page-faults'?"},
        {"cycles instructions", "put commas between events"},
        {"instructions:soft", "a counter for DETSHIM_COUNTER"},
        {"cycles:z", "unknown modifier 'z'"},
        {"cycles:", "must follow the ':'"},
        {"r01zb", "'01zb' is not a hexadecimal number"},
        {"r11112222333344445", "up to 16 digits"},
        {"event=0x100", "event=0x100 is too large: the most is 0xff"},
        {"event=0xcb,umask=zz", "umask needs a decimal or 0x number, not 'zz'"},
        {"event=0xcb,cmask", "'cmask' needs a value"},
        {"event=0xcb,colour=1", "unknown term 'colour'; intel has event, umask"},
        {"event=1,usr=1", "unknown term 'usr'"},
        {"umask=1", "'event=' is missing"},
        {"cpu/event=1,EVENT=2/", "'event' is given twice"},
        {"cpu/event=1", "between two slashes"},
        {"cpu//", "no terms"},
        {"gpu/event=1/", "no PMU 'gpu'"},
        {"../type/", "no PMU '..'"},
        {"cycles/edge/", "takes no term 'edge'"},
        {"iTLB-stores", "iTLB has no stores"},
        {"L1-dcache-", "unknown event"},
        {"{cycles,cs", "never closed"},
        {"cycles}", "braces"},
        {"{{cs}}", "may follow the '}'"},
        {"{ }", "the group is empty"},
        {"skl::uops_issued:nope:c=1", "'nope' is refused"},
        {"skl::uops_issued:any:c=999", "'c=999' is refused"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        if (!strstr(split(&intel, cases[i][0]), cases[i][1]))
            fail_msg("%s: %s", cases[i][0], split(&intel, cases[i][0]));
    assert_non_null(strstr(split(&amd, "event=1,any"), "unknown term 'any'; amd has"));
}

static void one_event_means_one(void **state)
{
    (void)state;
    static const char *const texts[] = {"", " , ", "cycles,cs", "cycles,{"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        char buffer[256];
        struct text message = text_in(buffer, sizeof buffer);
        assert_false(event_parse(&intel, span_of(texts[i]), &(struct event_spec){0}, &message));
        assert_true(message.length > 0);
    }
}

/* Takes the event apart with our layout, spells it as terms, and has the parser put it together.
 * The register that results must be the one that libpfm4 would program by itself. */
static void compare_with_register(const struct libpfm_model *model, const struct event_spec *named)
{
    const struct event_layout *const layout = event_layout_of(model->vendor);
    char buffer[512];
    struct text text = text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct event_bits bits = event_field_bits(&layout->fields[i]);
        assert_true(bits.mask);
        if (layout->fields[i].source == EVENT_FIELD_TERM && bits.word == 0)
            text_format(&text, "%s%s=%lu", text.length ? "," : "", layout->fields[i].name,
                        event_bits_load(bits, named->config));
    }
    text_append(&text, ":u");
    const struct event_spec ours =
        parsed(model->vendor == EVENT_VENDOR_AMD ? &amd : &intel, buffer);

    uint64_t codes[4] = {0};
    pfm_pmu_encode_arg_t request = {.codes = codes, .count = 4, .size = sizeof request};
    text = text_in(buffer, sizeof buffer);
    text_format(&text, "%s::%s", model->name, named->name);
    assert_int_equal(pfm_get_os_event_encoding(buffer, PFM_PLM3, PFM_OS_NONE, &request), 0);
    if (event_layout_register(layout, &ours) != codes[0])
        fail_msg("%s: %#lx, not %#lx", buffer, event_layout_register(layout, &ours), codes[0]);
}

static void registers_agree_with_libpfm(void **state)
{
    (void)state;
#ifndef __x86_64__
    skip(); /* libpfm4 has only the tables of its own architecture */
#endif
    static const char *const models[] = {"snb", "skl", "icl", "amd64_fam17h_zen2"};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        struct libpfm_model model;
        assert_true(libpfm_find_model(models[i], &model));
        size_t count = 0;
        struct libpfm_name *const names = libpfm_list_names(&model, &count);
        assert_true(count > 100);
        for (size_t name = 0; name < count; name++)
            compare_with_register(&model, &names[name].event);
        free(names);
    }
}

static void falling_back_keeps_the_meaning(void **state)
{
    (void)state;
    struct event_spec event = parsed(&intel, "page-faults");
    assert_false(event_fall_back_to_user_mode(&event, -ENOENT));
    assert_true(event_fall_back_to_user_mode(&event, -EACCES));
    assert_true(event.flags & PERF_EXCLUDE_KERNEL);
    assert_false(event_fall_back_to_user_mode(&event, -EACCES));
    event = parsed(&intel, "page-faults:uk");
    assert_false(event_fall_back_to_user_mode(&event, -EACCES));
    event = parsed(&intel, "context-switches");
    assert_false(event_fall_back_to_user_mode(&event, -EACCES));
}

/* Every text is either understood or refused with a reason. */
static void random_texts_are_survived(void **state)
{
    (void)state;
    static const char *const pieces[] = {"cpu", "/", ",",    "{",  "}", ":",     "=",    "event",
                                         "r",   "1", "edge", "cs", " ", "LLC",   "name", "-",
                                         "u",   "'", "\xff", "0x", ".", "config"};
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 1000; round++) {
        char buffer[128];
        struct text text = text_in(buffer, sizeof buffer);
        text_append(&text, round % 2 ? "cs," : "cpu/");
        for (uint32_t piece = 0; piece <= round % 9; piece++) {
            seed = seed * UINT64_C(6364136223846793005) + 1;
            text_append(&text, pieces[(seed >> 33) % ARRAY_LENGTH(pieces)]);
        }
        const char *const result = split(&intel, buffer);
        if (*result != '[' && !string_after(result, "bad event '") &&
            !string_after(result, "unknown event '"))
            fail_msg("%s: %s", buffer, result);
    }
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_names_in_any_case),
        cmocka_unit_test(generic_names_agree_with_libpfm),
        cmocka_unit_test(raw_codes_and_terms),
        cmocka_unit_test(modifiers),
        cmocka_unit_test(lists),
        cmocka_unit_test(sysfs_describes_the_machine),
        cmocka_unit_test(a_bad_event_names_its_bad_part),
        cmocka_unit_test(one_event_means_one),
        cmocka_unit_test(registers_agree_with_libpfm),
        cmocka_unit_test(falling_back_keeps_the_meaning),
        cmocka_unit_test(random_texts_are_survived),
    };
    (void)count;
    enter_devices(arguments[0]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
