#include "shim/launch/initial_stack.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { FIRST_DEPTH = 128 << 10, RANDOM_SIZE = 16, PLATFORM_SIZE = 48, WORD = sizeof(uintptr_t) };

/* A page here keeps a huge mapping from landing right below the stack, which has yet to grow. */
static const uintptr_t fence_depth = UINT64_C(4) << 30;

static size_t count_strings(char *const *strings, size_t *bytes)
{
    size_t count = 0;
    for (; strings[count]; count++)
        *bytes += strlen(strings[count]) + 1;
    return count;
}

static char *put_string(const char *string, char **next)
{
    const size_t size = strlen(string) + 1;
    *next += size;
    return memcpy(*next - size, string, size);
}

/* Returns the end of the array. */
static char **put_strings(char *const *strings, char **array, char **next)
{
    while (*strings)
        *array++ = put_string(*strings++, next);
    return array;
}

/* Returns the vector's size. */
static size_t put_auxiliary(const struct stack_contents *contents, Elf64_auxv_t *vector, char *data,
                            const char *path)
{
    size_t count = 0;
    for (; contents->auxiliary[count].a_type != AT_NULL; count++) {
        vector[count] = contents->auxiliary[count];
        uint64_t *const value = &vector[count].a_un.a_val;
        char *platform = data + RANDOM_SIZE;
        if (vector[count].a_type == AT_RANDOM)
            *value = (uintptr_t)memcpy(data, (const void *)*value, RANDOM_SIZE);
        if (vector[count].a_type == AT_PLATFORM && strlen((const char *)*value) < PLATFORM_SIZE)
            *value = (uintptr_t)put_string((const char *)*value, &platform);
        if (vector[count].a_type == AT_EXECFN)
            *value = (uintptr_t)path;
    }
    return (count + 1) * sizeof *vector;
}

struct initial_stack initial_stack_build(const struct stack_contents *contents, uintptr_t place)
{
    size_t bytes = RANDOM_SIZE + PLATFORM_SIZE + strlen(contents->path) + 1;
    const size_t argument_count = count_strings(contents->arguments, &bytes);
    const size_t words = 5 + argument_count + count_strings(contents->environment, &bytes);
    const size_t arrays = round_up(words * WORD + sizeof contents->auxiliary, memory_page_size);
    const int64_t bottom =
        SYSTEM_CALL(SYS_mmap, place - FIRST_DEPTH, FIRST_DEPTH + arrays + bytes + WORD,
                    PROT_READ | PROT_WRITE | (contents->executable ? PROT_EXEC : 0),
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_STACK, -1, 0);
    if (system_failed(bottom))
        return (struct initial_stack){0};
    struct initial_stack stack = {.pointer = (uintptr_t)bottom + FIRST_DEPTH};
    SYSTEM_CALL(SYS_mmap, stack.pointer - fence_depth, memory_page_size, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

    /* The pages are zeroed, which ends each array. */
    char *const data = (char *)stack.pointer + arrays;
    char *next = data + RANDOM_SIZE + PLATFORM_SIZE;
    struct prctl_mm_map map = {
        .start_code = contents->program_start,
        .end_code = contents->program_end,
        .start_data = contents->program_end - 1,
        .end_data = contents->program_end - 1,
        .start_brk = contents->program_end,
        .brk = contents->program_end,
        .start_stack = stack.pointer,
        .arg_start = (uintptr_t)next,
        .exe_fd = UINT32_MAX,
    };
    *(uintptr_t *)stack.pointer = argument_count;
    stack.arguments = (char **)stack.pointer + 1;
    stack.environment = put_strings(contents->arguments, stack.arguments, &next) + 1;
    map.arg_end = map.env_start = (uintptr_t)next;
    char **end = put_strings(contents->environment, stack.environment, &next);
    map.env_end = (uintptr_t)next;
    for (size_t i = 0; i < ARRAY_LENGTH(contents->passing) && contents->passing[i]; i++)
        *end++ = contents->passing[i];
    map.auxv = (__u64 *)(end + 1);
    map.auxv_size = (uint32_t)put_auxiliary(contents, (Elf64_auxv_t *)map.auxv, data,
                                            put_string(contents->path, &next));
    stack.registered = SYSTEM_CALL(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map) == 0;
    return stack;
}

void initial_stack_drop_passing(char **passing)
{
    passing[0] = NULL;
    passing[1] = (char *)AT_IGNORE;
}
