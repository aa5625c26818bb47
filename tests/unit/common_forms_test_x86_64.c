/* The table of common instructions, against Zydis. */
#include "shim/base/library.h"
#include "shim/x86/common_forms.h"
#include "shim/x86/registers.h"
#include "shim/x86/zydis.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* Here Zydis is linked as usual, in the place of the shim's private loader. */
const char *library_map(struct library *library, const char *file_name)
{
    library->object.bias = (uintptr_t)dlopen(file_name, RTLD_NOW);
    return library->object.bias ? NULL : dlerror();
}

const char *library_link(const struct library *library, const struct library_needs *needs)
{
    (void)library;
    (void)needs;
    return NULL;
}

uintptr_t elf_find_address(const struct elf_object *object, const char *name)
{
    return (uintptr_t)dlsym((void *)object->bias, name);
}

void library_call(void (*function)(void *argument), void *argument)
{
    function(argument);
}

static uint64_t accepted;

static bool agree(const struct skimmed *ours, const struct shape *theirs)
{
    return ours->length == theirs->length && ours->kind == theirs->kind &&
           ours->immediate_size == theirs->immediate_size &&
           (!ours->immediate_size || ours->length - ours->immediate_size == theirs->immediate_at) &&
           ours->writes_memory == theirs->writes_memory && !theirs->rip_relative &&
           !theirs->uses_gs && !(theirs->used & (1 << R10 | 1 << R11));
}

/* Returns whether the table takes the instruction and it has a ModRM byte. `lea` of a register is
 * invalid, and its copy faults just the same. */
static bool compare(const uint8_t bytes[LONGEST_INSTRUCTION], size_t modrm_at)
{
    const struct skimmed shape = common_forms_skim(bytes);
    if (!shape.length ||
        (bytes[modrm_at - 1] == 0x8d && shape.kind == INSTRUCTION_PLAIN && bytes[modrm_at] >= 0xc0))
        return false;
    struct decoding decoding = {.bytes = bytes, .available = LONGEST_INSTRUCTION};
    zydis_decode(&decoding);
    if (decoding.result != DECODE_DONE || !agree(&shape, &decoding.shape))
        fail_msg("they differ on %02x %02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2],
                 bytes[3], bytes[4], bytes[5]);
    accepted++;
    return decoding.shape.modrm_at;
}

/* Every ModRM byte, and every SIB byte but for its scale, which takes turns. */
static void compare_operands(uint8_t bytes[LONGEST_INSTRUCTION], size_t at)
{
    for (uint32_t modrm = 0; modrm <= UINT8_MAX; modrm++) {
        bytes[at] = (uint8_t)modrm;
        bytes[at + 1] = 0;
        const bool has_sib = compare(bytes, at) && modrm < 0xc0 && modrm % 8 == 4;
        for (uint32_t sib = 0; has_sib && sib < 64; sib++) {
            bytes[at + 1] = (uint8_t)(sib | (sib + modrm / 8) % 4 << 6);
            compare(bytes, at);
        }
    }
}

static void agrees_with_zydis_on_all_that_it_accepts(void **state)
{
    static const uint8_t prefixes[] = {0, 0x66, 0x64, 0xf2, 0xf3};
    (void)state;
    common_forms_start();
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
