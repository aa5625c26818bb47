#include "shim/backend/native/patch.h"

#include "shim/common/system.h"
#include "shim/divert/code_space.h"
#include "shim/divert/trampoline.h"
#include "shim/hook/hooks.h"
#include "shim/x86/emit.h"

#include <string.h>

enum { FAR_JUMP_SIZE = 14 };

/* Jumps whose last bytes are still the program's instructions, which must therefore not change. */
static struct {
    uintptr_t start;
    uintptr_t end;
} shared_bytes[1024] SPARSE;
static size_t shared_count;

/* With fewer than five bytes free, the jump's displacement ends in bytes that stay the program's.
 * They decide roughly where it leads, and a second jump is put there. Prefixes give other tries. */
static const char *write_short_jump(uintptr_t address, size_t room, uintptr_t stub)
{
    for (size_t prefixes = 0; prefixes < room && shared_count < ARRAY_LENGTH(shared_bytes);
         prefixes++) {
        const uintptr_t end = address + prefixes + JUMP_SIZE;
        const size_t own_bits = 8 * (room - 1 - prefixes);
        int32_t displacement = 0;
        memcpy(&displacement, (const uint8_t *)end - sizeof displacement, sizeof displacement);
        const uintptr_t lowest = end + (uintptr_t)(displacement & -(INT64_C(1) << own_bits));
        for (uintptr_t step = 0; step < (uintptr_t)1 << own_bits && step < 1U << 14; step += 16) {
            if (!code_space_take_at(lowest + step, FAR_JUMP_SIZE + 1))
                continue;
            uint8_t bytes[FAR_JUMP_SIZE + 1];
            uint8_t *code = bytes;
            emit_jump_through(&code, bytes + FAR_JUMP_SIZE - sizeof stub);
            emit_bytes(&code, (const uint8_t *)&stub, sizeof stub);
            emit_byte(&code, OPCODE_BREAKPOINT);
            if (!code_write(lowest + step, bytes, sizeof bytes))
                return CODE_IS_READ_ONLY;
            code = (uint8_t *)memset(bytes, PREFIX_WITHOUT_EFFECT, prefixes) + prefixes;
            emit_jump(&code, (const uint8_t *)((uintptr_t)bytes + lowest + step - address));
            shared_bytes[shared_count].start = address;
            shared_bytes[shared_count++].end = end;
            return code_write(address, bytes, room) ? NULL : CODE_IS_READ_ONLY;
        }
    }
    return "it leaves no room for a jump; instructions:soft needs none";
}

static const char *write_jump(uintptr_t address, size_t room, uintptr_t stub)
{
    for (size_t i = 0; i < shared_count; i++)
        if (address < shared_bytes[i].end && address + JUMP_SIZE > shared_bytes[i].start)
            return "it is too close to another hooked function; instructions:soft needs no room";
    if (room < JUMP_SIZE)
        return write_short_jump(address, room, stub);
    uint8_t bytes[JUMP_SIZE];
    uint8_t *code = bytes;
    emit_jump(&code, (const uint8_t *)((uintptr_t)bytes + stub - address));
    return code_write(address, bytes, sizeof bytes) ? NULL : CODE_IS_READ_ONLY;
}

const char *patch_function(const struct function *function, struct hook *hook)
{
    struct trampoline trampoline;
    const char *const problem = trampoline_build(function, hook, JUMP_SIZE, &trampoline);
    if (problem)
        return problem;
    hook_set_entry(hook, hook->entry, trampoline.room < JUMP_SIZE ? 2 : 1, 1);
    return write_jump(function->address, trampoline.room, trampoline.stub);
}
