#include "shim/base/library.h"

#include "shim/base/segment_base.h"
#include "shim/common/system.h"

#include <cpuid.h>
#include <string.h>

enum {
    /* x87, SSE, AVX and the three parts of AVX-512. Libraries leave the rest alone. */
    SAVED_COMPONENTS = 0xe7,
    LEGACY_STATE_SIZE = 512,
    HEADER_SIZE = 64,
    STATE_SIZE = 2688,
    STACK_GUARD_END = 0x30, /* from the base of FS */
};

enum save_instruction { SAVE_UNKNOWN, SAVE_FXSAVE, SAVE_XSAVE };

static enum save_instruction find_save_instruction(void)
{
    uint32_t eax = 0;
    uint32_t ebx = 0;
    uint32_t ecx = 0;
    uint32_t edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    return ecx & bit_OSXSAVE ? SAVE_XSAVE : SAVE_FXSAVE;
}

static void call_keeping_vectors(void (*function)(void *argument), void *argument)
{
    static enum save_instruction instruction;
    _Alignas(64) uint8_t state[STATE_SIZE];
    if (instruction == SAVE_UNKNOWN)
        instruction = find_save_instruction();
    if (instruction == SAVE_FXSAVE) {
        __asm__ volatile("fxsave64 %0" : "=m"(state));
        function(argument);
        __asm__ volatile("fxrstor64 %0" : : "m"(state));
        return;
    }
    memset(state + LEGACY_STATE_SIZE, 0, HEADER_SIZE);
    __asm__ volatile("xsave64 %0" : "+m"(state) : "a"(SAVED_COMPONENTS), "d"(0));
    function(argument);
    __asm__ volatile("xrstor64 %0" : : "m"(state), "a"(SAVED_COMPONENTS), "d"(0));
}

/* A library's stack protector reads its guard through FS, which the program may have pointed
 * anywhere. Only the translator runs on such a thread, and it uses no thread-local storage. */
void library_call(void (*function)(void *argument), void *argument)
{
    static const uint8_t stand_in[STACK_GUARD_END];
    const uintptr_t base = fs_base_read();
    const bool usable = system_is_readable(base, sizeof stand_in);
    if (!usable)
        fs_base_write((uintptr_t)stand_in);
    call_keeping_vectors(function, argument);
    if (!usable)
        fs_base_write(base);
}
