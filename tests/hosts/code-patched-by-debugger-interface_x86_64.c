/* Patches its own read-only text through /proc/self/mem, as hot-patching and mocking libraries do.
 * The newest bytes must run. */
#include "tests/hosts/code.h"

#include <fcntl.h>

int32_t patched(void);
__asm__(".text\npatched: mov $0, %eax; ret");

int main(void)
{
    const int memory = open("/proc/self/mem", O_RDWR);
    for (int i = 0; i < 5; i++) {
        uint8_t code[FUNCTION_SIZE];
        CHECK(patched() == i);
        emit(code, i + 1);
        SKIP_UNLESS(pwrite(memory, code, sizeof code, (off_t)patched) == sizeof code,
                    "the kernel forbids writing to text through /proc/self/mem");
    }
    puts("ok");
}
