/* Changes each byte of a generated function in turn, at every alignment. The function is longer
 * than a translator takes at once, and has stores at growing distances. */
#include "tests/hosts/code.h"

enum { LENGTH = 250, ALIGNMENTS = 8, BODY = 64 };
enum { NOP = 0x90, SWAP_EAX_AND_EDI = 0x97, PUSH_RCX = 0x51, POP_RCX = 0x59, RETURN = 0xc3 };

/* It returns 0, or its argument if one nop is made a swap. */
static uint8_t *generate(uint8_t *page, uint8_t alignment)
{
    /* xor %eax, %eax; jmp body */
    const uint8_t entry[] = {0x31, 0xc0, 0xeb, (uint8_t)(BODY + alignment - 4)};
    uint8_t *const body = page + BODY + alignment;
    memcpy(page, entry, sizeof entry);
    memset(body, NOP, LENGTH);
    for (size_t at = 3, distance = 5; at + 1 < LENGTH; at += distance, distance += distance / 2) {
        body[at] = PUSH_RCX;
        body[at + 1] = POP_RCX;
    }
    body[LENGTH] = RETURN;
    return body;
}

/* A new mapping each time, so that no translation is left that divides the function otherwise. */
static void change_byte(uint8_t alignment, size_t at)
{
    uint8_t *const page = map_anonymous(PAGE, WRITABLE | RUNNABLE);
    uint8_t *const body = generate(page, alignment);
    CHECK(run(page, 1) == 0);
    if (body[at] == NOP) {
        body[at] = SWAP_EAX_AND_EDI;
        CHECK(run(page, 1) == 1);
        body[at] = NOP;
        CHECK(run(page, 1) == 0);
    }
    CHECK(!munmap(page, PAGE));
}

int main(void)
{
    for (size_t alignment = 0; alignment < ALIGNMENTS; alignment++)
        for (size_t at = 0; at < LENGTH; at++)
            change_byte((uint8_t)alignment, at);
    puts("ok");
}
