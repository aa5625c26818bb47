/* Patches its own read-only text through /proc/self/mem, as hot-patching and mocking libraries do.
 * The newest bytes must run, whichever call wrote them. */
#include "tests/hosts/code.h"

#include <fcntl.h>
#include <sys/uio.h>

int32_t patched(void);
__asm__(".text\npatched: mov $0, %eax; ret");

enum { WAYS = 6, ROUNDS = 3 };

static bool seek(int memory, off_t address)
{
    return lseek(memory, address, SEEK_SET) == address;
}

/* `twin` shares its offset with `memory`. */
static bool patch(int way, int memory, int twin, uint8_t *code)
{
    const struct iovec parts[] = {{code, 1}, {code + 1, FUNCTION_SIZE - 1}};
    const off_t address = (off_t)patched;
    switch (way) {
    case 0:
        return pwrite(memory, code, FUNCTION_SIZE, address) == FUNCTION_SIZE;
    case 1:
        return pwritev(memory, parts, 2, address) == FUNCTION_SIZE;
    case 2:
        return pwritev2(memory, parts, 2, address, RWF_HIPRI) == FUNCTION_SIZE;
    case 3:
        return seek(memory, address) && pwritev2(twin, parts, 2, -1, RWF_HIPRI) == FUNCTION_SIZE;
    case 4:
        return seek(memory, address) && writev(twin, parts, 2) == FUNCTION_SIZE;
    default:
        return seek(memory, address) && write(memory, code, 1) == 1 && patched() >= 0 &&
               write(memory, code + 1, FUNCTION_SIZE - 1) == FUNCTION_SIZE - 1;
    }
}

int main(void)
{
    const int memory = open("/proc/self/mem", O_RDWR);
    const int twin = dup(memory);
    for (int i = 0; i < WAYS * ROUNDS; i++) {
        uint8_t code[FUNCTION_SIZE];
        CHECK(patched() == i);
        emit(code, i + 1);
        const bool written = patch(i % WAYS, memory, twin, code);
        SKIP_UNLESS(written || i, "the kernel forbids writing to text through /proc/self/mem");
        CHECK(written);
    }
    puts("ok");
}
