/* Forks children that all run the same code, which the parent does not run. Each child also puts
 * other code in the place of a function of the parent's. Prints the page faults of each child. */
#include <err.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 10, PAGE = 4096 };

/* The child's function starts in the middle of the parent's first instruction. */
static const uint8_t returns_1[] = {0xb8, 1, 0, 0, 0, 0xc3};
static const uint8_t returns_2[] = {0x90, 0xb8, 2, 0, 0, 0, 0xc3};

static void put_code(uint8_t *page, const uint8_t *code, size_t size)
{
    if (mprotect(page, PAGE, PROT_READ | PROT_WRITE))
        err(1, "mprotect");
    memcpy(page, code, size);
    if (mprotect(page, PAGE, PROT_READ | PROT_EXEC))
        err(1, "mprotect");
}

static int32_t call(const uint8_t *code)
{
    return ((int32_t(*)(void))(uintptr_t)code)();
}

static int32_t serve(uint8_t *page)
{
    regex_t pattern;
    char text[64];
    put_code(page, returns_2, sizeof returns_2);
    snprintf(text, sizeof text, "%d %d %g", call(page), call(page + 1), 0.5);
    return regcomp(&pattern, "^(2 ){2}0[.]5$", REG_EXTENDED) || regexec(&pattern, text, 0, NULL, 0);
}

int main(void)
{
    uint8_t *const page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int64_t faults[CHILDREN];
    put_code(page, returns_1, sizeof returns_1);
    for (size_t number = 0; number < CHILDREN; number++) {
        const pid_t child = fork();
        if (!child)
            _exit(serve(page));
        int status = 0;
        struct rusage usage;
        if (wait4(child, &status, 0, &usage) != child || status || call(page) != 1)
            errx(1, "the wrong code has run");
        faults[number] = usage.ru_minflt;
    }
    for (size_t number = 0; number < CHILDREN; number++)
        printf("%ld\n", faults[number]);
    return 0;
}
