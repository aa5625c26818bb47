/* The real CPU's answers, with the identity and the counters replaced by the model's. */
#include "tests/pmu/model.h"

#include <cpuid.h>
#include <string.h>

struct leaf {
    uint32_t eax, ebx, ecx, edx;
};

static uint32_t with_bit(uint32_t word, uint32_t bit, bool value)
{
    return (word & ~(1U << bit)) | (uint32_t)value << bit;
}

static uint32_t signature(void)
{
    const uint32_t base_family = options.family < 0xf ? options.family : 0xf;
    return (options.family - base_family) << 20 | (options.model >> 4) << 16 | base_family << 8 |
           (options.model & 0xf) << 4;
}

static void replace_answer(uint32_t number, uint32_t subleaf, struct leaf *leaf)
{
    static const char name[3][sizeof *leaf] = {"Model CPU"};
    const bool intel = strcmp(options.vendor, "GenuineIntel") == 0;
    switch (number) {
    case 0:
        memcpy(&leaf->ebx, options.vendor, 4);
        memcpy(&leaf->edx, options.vendor + 4, 4);
        memcpy(&leaf->ecx, options.vendor + 8, 4);
        break;
    case 1:
        leaf->eax = signature();
        leaf->ecx = with_bit(leaf->ecx, 31, options.guest);
        break;
    case 7:
        if (subleaf == 0)
            leaf->edx = with_bit(leaf->edx, 14, options.has_serialize);
        break;
    case 0xa:
        *leaf = (struct leaf){0};
        if (intel) {
            leaf->eax = (uint32_t)options.width << 16 | GENERAL_REGISTERS << 8 | 5;
            leaf->edx = (uint32_t)options.width << 5 | 4;
        }
        break;
    case 0x40000000:
        memcpy(&leaf->ebx, "Mode", 4);
        leaf->ecx = 'l';
        leaf->edx = 0;
        break;
    case 0x80000000:
        leaf->eax = intel ? 0x80000008 : 0x80000022;
        break;
    case 0x80000002:
    case 0x80000003:
    case 0x80000004:
        memcpy(leaf, name[number - 0x80000002], sizeof *leaf);
        break;
    case 0x80000022:
        *leaf = (struct leaf){.eax = 1, .ebx = GENERAL_REGISTERS};
        break;
    default:
        break;
    }
}

void emulate_cpuid(struct user_regs_struct *registers)
{
    const uint32_t number = (uint32_t)registers->rax;
    const uint32_t subleaf = (uint32_t)registers->rcx;
    struct leaf leaf;
    __cpuid_count(number, subleaf, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    replace_answer(number, subleaf, &leaf);
    registers->rax = leaf.eax;
    registers->rbx = leaf.ebx;
    registers->rcx = leaf.ecx;
    registers->rdx = leaf.edx;
}
