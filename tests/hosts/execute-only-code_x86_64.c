/* Runs code that it may not read, and that protection keys, where there are any, really hide. */
#include "tests/hosts/code.h"

int main(void)
{
    uint8_t *const page = map_anonymous(PAGE, WRITABLE);
    for (int i = 0; i < 3; i++) {
        emit(page, i);
        CHECK(!mprotect(page, PAGE, PROT_EXEC) && run(page, 0) == i);
        CHECK(!mprotect(page, PAGE, WRITABLE));
    }
    churn(100);
    puts("ok");
}
