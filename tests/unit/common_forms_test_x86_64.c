/* The table of common instructions, against Zydis. */
#include "shim/base/library.h"
#include "shim/x86/common_forms.h"
#include "shim/x86/zydis.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* Here Zydis is linked as usual, in the place of the shim's private loader. */
const char *library_load(struct elf_object *library, const char *file_name,
                         const struct library_needs *needs)
{
    (void)needs;
    library->bias = (uintptr_t)dlopen(file_name, RTLD_NOW);
    return library->bias ? NULL : dlerror();
}

uintptr_t elf_find_address(const struct elf_object *object, const char *name)
{
    return (uintptr_t)dlsym((void *)object->bias, name);
}

void library_call(void (*function)(void *argument), void *argument)
{
    function(argument);
}

#define MEMBERS(shape)                                                                             \
    {                                                                                              \
        (shape).length, (shape).kind, (shape).encoding, (shape).encoding_at, (shape).modrm_at,     \
            (shape).immediate_at, (shape).immediate_size, (shape).operand_size, (shape).used,      \
            (shape).written, (shape).rip_relative, (shape).uses_gs, (shape).high_byte,             \
            (shape).writes_memory, (shape).loads_address                                           \
    }

static uint64_t accepted;

/* Returns the offset of the ModRM byte if the table takes the instruction, and otherwise 0. */
static size_t compare(const uint8_t bytes[LONGEST_INSTRUCTION])
{
    struct shape shape;
    if (!common_forms_decode(bytes, &shape))
        return 0;
    struct decoding decoding = {.bytes = bytes, .available = LONGEST_INSTRUCTION};
    zydis_decode(&decoding);
    const uint32_t ours[] = MEMBERS(shape);
    const uint32_t theirs[] = MEMBERS(decoding.shape);
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (decoding.result != DECODE_DONE || ours[i] != theirs[i])
            fail_msg("%02x %02x %02x %02x %02x %02x: member %zu is %#x, and %#x by Zydis", bytes[0],
                     bytes[1], bytes[2], bytes[3], bytes[4], bytes[5], i, ours[i], theirs[i]);
    accepted++;
    return shape.modrm_at;
}

/* Every ModRM byte, and every SIB byte but for its scale, which the table does not look at. */
static void compare_operands(uint8_t bytes[LONGEST_INSTRUCTION], size_t at)
{
    for (uint32_t modrm = 0; modrm <= UINT8_MAX; modrm++) {
        bytes[at] = (uint8_t)modrm;
        const bool has_sib = compare(bytes) == at && modrm < 0xc0 && modrm % 8 == 4;
        for (uint32_t sib = 0; has_sib && sib < 64; sib++) {
            bytes[at + 1] = (uint8_t)(sib | (sib + modrm / 8) % 4 << 6);
            compare(bytes);
        }
    }
}

static void agrees_with_zydis_on_all_that_it_accepts(void **state)
{
    static const uint8_t prefixes[] = {0, 0x66, 0x64, 0xf2, 0xf3};
    (void)state;
    assert_null(zydis_load());
    for (size_t prefix = 0; prefix < sizeof prefixes; prefix++) {
        for (uint8_t rex = 0x3f; rex <= 0x4f; rex++) {
            for (uint32_t opcode = 0; opcode < 0x200; opcode++) {
                uint8_t bytes[LONGEST_INSTRUCTION] = {prefixes[prefix]};
                size_t at = prefix != 0;
                bytes[at] = rex;
                at += rex >= 0x40;
                bytes[at] = 0x0f;
                at += opcode >> 8;
                bytes[at++] = (uint8_t)opcode;
                compare_operands(bytes, at);
            }
        }
    }
    assert_true(accepted > 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_zydis_on_all_that_it_accepts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
