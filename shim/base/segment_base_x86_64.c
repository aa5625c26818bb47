#include "shim/base/segment_base.h"

#include "shim/base/auxiliary.h"
#include "shim/common/system.h"

#include <asm/prctl.h>
#include <elf.h>

enum { HAS_BASE_INSTRUCTIONS = 1 << 1 }; /* HWCAP2_FSGSBASE */

bool segment_base_has_instructions(void)
{
    return auxiliary_value(AT_HWCAP2) & HAS_BASE_INSTRUCTIONS;
}

#define DEFINE_ACCESS(segment, get, set)                                                           \
    uint64_t segment##_base_read(void)                                                             \
    {                                                                                              \
        uint64_t base = 0;                                                                         \
        if (segment_base_has_instructions())                                                       \
            __asm__ volatile("rd" #segment "base %0" : "=r"(base));                                \
        else                                                                                       \
            SYSTEM_CALL(SYS_arch_prctl, get, &base);                                               \
        return base;                                                                               \
    }                                                                                              \
                                                                                                   \
    void segment##_base_write(uint64_t base)                                                       \
    {                                                                                              \
        if (segment_base_has_instructions())                                                       \
            __asm__ volatile("wr" #segment "base %0" : : "r"(base) : "memory");                    \
        else                                                                                       \
            SYSTEM_CALL(SYS_arch_prctl, set, base);                                                \
    }

DEFINE_ACCESS(fs, ARCH_GET_FS, ARCH_SET_FS)
DEFINE_ACCESS(gs, ARCH_GET_GS, ARCH_SET_GS)
