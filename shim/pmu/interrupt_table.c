/* The event that counts hardware interrupts, by CPU. Documented rows come from Intel's perfmon
 * event lists and AMD's processor programming references; reported ones from the measureme project.
 */
#include "shim/common/system.h"
#include "shim/pmu/cpu.h"

enum { INTEL = 0x01cb, EARLY_ATOM = 0x00c8, BEFORE_ZEN = 0x00cf, ZEN = 0x002c };

struct row {
    enum cpu_vendor vendor;
    /* Lists of hexadecimal numbers and ranges. An empty list matches everything. */
    const char *families;
    const char *models;
    struct interrupt_event event;
};

/* The first row that matches holds. */
/* clang-format off */
static const struct row rows[] = {
    {CPU_INTEL, "6", "1a 1e 1f 2e 25 2c 2f", {"Nehalem, Westmere", 0, EVIDENCE_NO_EVENT, false}},
    {CPU_INTEL, "6", "2a 3a", {"Sandy Bridge, Ivy Bridge", INTEL, EVIDENCE_REPORTED, false}},
    {CPU_INTEL, "6", "2d 3e", {"Sandy Bridge-E, Ivy Bridge-E", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "3c 3f 46", {"Haswell", INTEL, EVIDENCE_REPORTED, false}},
    {CPU_INTEL, "6", "45", {"Haswell-ULT", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "3d 47 4f 56", {"Broadwell", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "4e 5e 55 8e 9e a5 a6", {"Skylake to Comet Lake", INTEL, EVIDENCE_DOCUMENTED, false}},
    {CPU_INTEL, "6", "66 6a 6c 7d 7e 8c 8d a7", {"Cannon Lake to Rocket Lake", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "8f cf ad ae", {"Sapphire to Granite Rapids", INTEL, EVIDENCE_DOCUMENTED, false}},
    {CPU_INTEL, "6", "97 9a b7 ba bf", {"Alder Lake, Raptor Lake", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "aa ac b5 c5 c6 bd cc d5 e5", {"Meteor Lake to Panther Lake", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "8a d7", {"Lakefield, Bartlett Lake", INTEL, EVIDENCE_GUESSED, false}},
    /* Listed for the performance cores alone. */
    {CPU_INTEL, "12", "01 03", {"Nova Lake", INTEL, EVIDENCE_DOCUMENTED, false}},
    {CPU_INTEL, "13", "01", {"Diamond Rapids", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "1c 26 27 35 36", {"Bonnell, Saltwell", EARLY_ATOM, EVIDENCE_DOCUMENTED, false}},
    {CPU_INTEL, "6", "37 4a 4c 4d 5a 5d 75 57 85", {"Silvermont, Airmont, Xeon Phi", 0, EVIDENCE_NO_EVENT, false}},
    {CPU_INTEL, "6", "5c 5f 7a 86 96 9c", {"Goldmont to Tremont", INTEL, EVIDENCE_DOCUMENTED, false}},
    {CPU_INTEL, "6", "be af b6 dd", {"Gracemont to Darkmont", INTEL, EVIDENCE_GUESSED, false}},
    {CPU_INTEL, "6", "00-29", {"Intel before Nehalem", 0, EVIDENCE_NO_EVENT, false}},
    {CPU_INTEL, "f", "", {"NetBurst", 0, EVIDENCE_NO_EVENT, false}},
    {CPU_INTEL, "", "", {"unknown Intel core", INTEL, EVIDENCE_GUESSED, false}},

    {CPU_AMD, "f-12 14-16", "", {"K8 to Puma", BEFORE_ZEN, EVIDENCE_DOCUMENTED, false}},
    {CPU_AMD, "17", "00-2f 50-5f", {"Zen, Zen+", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "17", "30-4f 60-7f 90-91 a0-af", {"Zen 2", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "19", "00-0f 20-5f", {"Zen 3", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "19", "10-1f 60-af", {"Zen 4", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "1a", "00-2f 40-4f 60-7f d0-d7", {"Zen 5", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "1a", "50-5f 80-af c0-cf d8-ef", {"Zen 6", ZEN, EVIDENCE_DOCUMENTED, true}},
    {CPU_AMD, "17-fff", "", {"unknown Zen core", ZEN, EVIDENCE_GUESSED, true}},
};
/* clang-format on */

static bool list_holds(const char *list, uint32_t value)
{
    struct span rest = span_of(list);
    struct number_range range;
    for (struct span item; span_next_item(&rest, " ", &item);)
        if (span_to_range(item, 16, &range) && range.first <= value && value <= range.last)
            return true;
    return list[0] == '\0';
}

const struct interrupt_event *cpu_interrupt_event(const struct cpu_identity *cpu)
{
    static const struct interrupt_event none = {"unknown core", 0, EVIDENCE_NO_EVENT, false};
    for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++)
        if (row->vendor == cpu->vendor && list_holds(row->families, cpu->family) &&
            list_holds(row->models, cpu->model))
            return &row->event;
    return &none;
}

const char *evidence_name(enum evidence evidence)
{
    static const char *const names[] = {
        [EVIDENCE_NO_EVENT] = "none",
        [EVIDENCE_GUESSED] = "guessed",
        [EVIDENCE_REPORTED] = "reported",
        [EVIDENCE_DOCUMENTED] = "documented",
    };
    return names[evidence];
}
