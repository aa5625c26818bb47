/* The parts of the counters that need no PMU. */
#include "include/detshim_trace.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/counter/choose.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

static void finds_the_interrupt_event_of_each_core(void **state)
{
    (void)state;
    static const struct {
        enum cpu_vendor vendor;
        uint32_t family, model, config;
        enum evidence evidence;
        const char *core;
    } cases[] = {
        {CPU_INTEL, 6, 0x17, 0, EVIDENCE_NO_EVENT, "Intel before Nehalem"},
        {CPU_INTEL, 6, 0x2c, 0, EVIDENCE_NO_EVENT, "Nehalem, Westmere"},
        {CPU_INTEL, 6, 0x2a, 0x01cb, EVIDENCE_REPORTED, "Sandy Bridge, Ivy Bridge"},
        {CPU_INTEL, 6, 0x55, 0x01cb, EVIDENCE_DOCUMENTED, "Skylake to Comet Lake"},
        {CPU_INTEL, 6, 0x6a, 0x01cb, EVIDENCE_GUESSED, "Cannon Lake to Rocket Lake"},
        {CPU_INTEL, 6, 0x26, 0x00c8, EVIDENCE_DOCUMENTED, "Bonnell, Saltwell"},
        {CPU_INTEL, 6, 0x4d, 0, EVIDENCE_NO_EVENT, "Silvermont, Airmont, Xeon Phi"},
        {CPU_INTEL, 18, 0x01, 0x01cb, EVIDENCE_DOCUMENTED, "Nova Lake"},
        {CPU_INTEL, 6, 0xfe, 0x01cb, EVIDENCE_GUESSED, "unknown Intel core"},
        {CPU_AMD, 0x0f, 0x41, 0x00cf, EVIDENCE_DOCUMENTED, "K8 to Puma"},
        {CPU_AMD, 0x17, 0x2f, 0x002c, EVIDENCE_DOCUMENTED, "Zen, Zen+"},
        {CPU_AMD, 0x17, 0x30, 0x002c, EVIDENCE_DOCUMENTED, "Zen 2"},
        {CPU_AMD, 0x19, 0x21, 0x002c, EVIDENCE_DOCUMENTED, "Zen 3"},
        {CPU_AMD, 0x19, 0x11, 0x002c, EVIDENCE_DOCUMENTED, "Zen 4"},
        {CPU_AMD, 0x1a, 0xd7, 0x002c, EVIDENCE_DOCUMENTED, "Zen 5"},
        {CPU_AMD, 0x1a, 0xd8, 0x002c, EVIDENCE_DOCUMENTED, "Zen 6"},
        {CPU_AMD, 0x1b, 0x00, 0x002c, EVIDENCE_GUESSED, "unknown Zen core"},
        {CPU_OTHER, 6, 0x55, 0, EVIDENCE_NO_EVENT, "unknown core"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        const struct cpu_identity cpu = {
            .vendor = cases[at].vendor, .family = cases[at].family, .model = cases[at].model};
        const struct interrupt_event *const event = cpu_interrupt_event(&cpu);
        assert_string_equal(event->core, cases[at].core);
        assert_int_equal(event->config, cases[at].config);
        assert_int_equal(event->evidence, cases[at].evidence);
    }
}

static void trusts_neither_an_override_nor_an_efficiency_core(void **state)
{
    (void)state;
    const struct cpu_identity cpu = {.vendor = CPU_INTEL, .family = 18, .model = 1};
    const struct core_type fast = {.mixed = true, .device.name = "cpu_core"};
    const struct core_type slow = {.mixed = true, .device.name = "cpu_atom"};
    const struct hardware_settings plain = {0};
    const struct hardware_settings overridden = {.interrupt_config = 0x02cb};
    assert_int_equal(assess_interrupt_event(&cpu, &fast, &plain).evidence, EVIDENCE_DOCUMENTED);
    assert_int_equal(assess_interrupt_event(&cpu, &slow, &plain).evidence, EVIDENCE_GUESSED);
    assert_int_equal(assess_interrupt_event(&cpu, &fast, &overridden).evidence, EVIDENCE_GUESSED);
    assert_int_equal(assess_interrupt_event(&cpu, &fast, &overridden).config, 0x02cb);
}

static void extends_the_sign_of_the_register_alone(void **state)
{
    (void)state;
    assert_int_equal(perf_total(1000, 0xfffffffffff6, 48), 990);
    assert_int_equal(perf_total(1000, 5, 48), 1005);
    assert_int_equal(perf_total(INT64_C(1) << 50, 0xffffffffffff, 48), (INT64_C(1) << 50) - 1);
    assert_int_equal(perf_total(1000, 0xffffffff00000005, 32), 1005);
    assert_int_equal(perf_total(1000, 0x12345678fffffff6, 32), 990);
    assert_int_equal(perf_total(1000, UINT64_MAX, 64), 999);
}

static void judges_a_self_test(void **state)
{
    (void)state;
    const struct self_test cancelled = {.expected = 4000, .interrupts = 4, .loops = 8};
    struct self_test test = cancelled;
    assert_true(self_test_is_exact(&test, true));
    test.interrupts = 0; /* an event that opens and never counts */
    assert_false(self_test_is_exact(&test, true));
    assert_true(self_test_is_exact(&test, false));

    test = cancelled; /* interrupts that add nothing: each loop is within one, and the sum is not */
    for (uint32_t loop = 0; loop < 4; loop++)
        self_test_add(&test, 500, -1, false);
    assert_false(self_test_is_exact(&test, true));

    test = cancelled; /* errors that cancel */
    self_test_add(&test, 500, 5, false);
    self_test_add(&test, 500, -5, false);
    assert_false(self_test_is_exact(&test, true));
    assert_true(self_test_counts(&test));

    test = (struct self_test){0};
    self_test_add(&test, 500, -500, false);
    assert_false(self_test_counts(&test));
}

static uint32_t interrupt_override(const char *value)
{
    settings = (struct settings){.serialize = "", .irq_event = value};
    char buffer[COUNTER_REMARK_SIZE];
    struct text message = text_in(buffer, sizeof buffer);
    struct hardware_settings parsed;
    if (hardware_settings_parse(NULL, &parsed, &message))
        return parsed.interrupt_config;
    assert_non_null(strstr(buffer, value));
    return UINT32_MAX;
}

static void reads_the_interrupt_override(void **state)
{
    (void)state;
    static const char *const good[] = {"r01cb",  "R1CB",    "r01cb:u",
                                       "0x01cb", " r01cb ", "event=0xcb,umask=1"};
    static const char *const bad[] = {"r",  "0x",   "r0",         "459",    "r01cb:k",
                                      ":u", "rxyz", "r1000001cb", "cycles", "r1,r2"};
    for (size_t at = 0; at < ARRAY_LENGTH(good); at++)
        assert_int_equal(interrupt_override(good[at]), 0x01cb);
    for (size_t at = 0; at < ARRAY_LENGTH(bad); at++)
        assert_int_equal(interrupt_override(bad[at]), UINT32_MAX);
    assert_int_equal(interrupt_override(""), 0);
}

static void parses_lists_of_cpus(void **state)
{
    (void)state;
    struct cpu_set set;
    assert_true(cpu_set_parse(span_of("0-2,5,63-64\n"), &set));
    assert_int_equal(set.words[0], UINT64_C(0x8000000000000027));
    assert_int_equal(set.words[1], 1);
    assert_true(cpu_set_parse(span_of("4095-99999999999"), &set));
    assert_int_equal(set.words[CPU_SET_WORDS - 1], UINT64_C(1) << 63);
    assert_false(cpu_set_parse(span_of("0-x"), &set));
}

static void finds_the_page_size(void **state)
{
    (void)state;
    assert_int_equal(perf_page_size(), sysconf(_SC_PAGESIZE));
}

static uint64_t faults_for_pages(const struct counter *counter, struct counter_thread *thread,
                                 size_t count)
{
    char *const pages = mmap(NULL, count * perf_page_size(), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * perf_page_size(), MADV_NOHUGEPAGE);
    thread->count = 0;
    counter->resume(thread);
    for (size_t page = 0; page < count; page++)
        ((volatile char *)pages)[page * perf_page_size()] = 1;
    counter->pause(thread);
    munmap(pages, count * perf_page_size());
    return thread->count;
}

static void require_software_events(void)
{
    struct perf_event_attr probe = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof probe, .exclude_kernel = 1};
    if (close((int)syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0)) != 0)
        skip(); /* perf events are not permitted */
}

static void survives_the_reuse_of_its_descriptor(void **state)
{
    (void)state;
    char buffer[COUNTER_REMARK_SIZE];
    struct text message = text_in(buffer, sizeof buffer);
    struct counter_choice choice;
    settings = (struct settings){.serialize = "", .irq_event = ""};
    require_software_events();
    if (!counter_choose(&(struct counter_request){.name = "page-faults:u"}, &choice, &message))
        fail_msg("%s", buffer);
    const struct counter *const counter = counter_activate(&choice);
    struct counter_thread thread = {.thread_id = gettid()};
    assert_int_equal(counter->open(&thread), 0);
    faults_for_pages(counter, &thread, 1);
    assert_int_equal(faults_for_pages(counter, &thread, 20), 20);
    assert_int_equal(thread.flags, 0);

    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_int_equal(write(ends[1], "the program's own 24 bytes", 24), 24);
    counter->resume(&thread);
    const int taken = dup2(ends[0], thread.descriptor.number);
    counter->pause(&thread);
    assert_int_equal(thread.flags, TRACE_FLAG_COUNTER_OFF);

    thread.flags = 0;
    assert_int_equal(faults_for_pages(counter, &thread, 20), 20);
    assert_int_equal(thread.flags, 0);
    counter->close(&thread, false);
    assert_int_equal(read(taken, buffer, sizeof buffer), 24);
}

/* Many more faults than the ring holds samples, at the highest rate, which might be throttled. */
static void the_ring_counts_every_page_fault(void **state)
{
    (void)state;
    enum { FAULTS = 20000 };
    const size_t page_size = perf_page_size();
    char *const pages = mmap(NULL, (PERF_FAULT_RING_PAGES + 1) * page_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require_software_events();
    assert_int_equal(perf_map_fault_ring(pages), 0);
    const volatile struct perf_event_mmap_page *const ring = (void *)pages;
    char *const touched = pages + PERF_FAULT_RING_PAGES * page_size;
    madvise(touched, page_size, MADV_DONTNEED);
    const uint64_t before = ring->data_head;
    for (uint32_t fault = 0; fault < FAULTS; fault++) {
        *(volatile char *)touched = 1;
        madvise(touched, page_size, MADV_DONTNEED);
    }
    assert_in_range(perf_faults_at(ring->data_head - before), FAULTS, FAULTS + 2);
    munmap(pages, (PERF_FAULT_RING_PAGES + 1) * page_size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_interrupt_event_of_each_core),
        cmocka_unit_test(trusts_neither_an_override_nor_an_efficiency_core),
        cmocka_unit_test(extends_the_sign_of_the_register_alone),
        cmocka_unit_test(judges_a_self_test),
        cmocka_unit_test(reads_the_interrupt_override),
        cmocka_unit_test(parses_lists_of_cpus),
        cmocka_unit_test(finds_the_page_size),
        cmocka_unit_test(survives_the_reuse_of_its_descriptor),
        cmocka_unit_test(the_ring_counts_every_page_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
