/* Usage: surroundings addresses|process|cpu
 * Prints what a program can see of how it was started, or of the CPU. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <x86intrin.h>
#endif

enum { MEBIBYTE = 1 << 20 };

static __thread int32_t in_tls;

static void print_addresses(char **arguments)
{
    void *const small = malloc(1);
    void *const mapped = mmap(NULL, MEBIBYTE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("stack %p\narguments %p\nheap %p\ntls %p\nlibc %p\nmapping %p\nmoved %p\n",
           __builtin_frame_address(0), (void *)arguments, small, (void *)&in_tls, (void *)stdout,
           mapped, mremap(mapped, MEBIBYTE, (size_t)8 * MEBIBYTE, MREMAP_MAYMOVE));
    free(small);
}

static void print_file(const char *path)
{
    FILE *const file = fopen(path, "re");
    printf("%s: ", path);
    for (int byte = 0; file && (byte = fgetc(file)) != EOF;)
        putchar(byte ? byte : '|');
    putchar('\n');
    if (file)
        fclose(file);
}

static void print_executable(const char *link)
{
    char path[4096] = "";
    struct stat named = {0};
    struct stat opened = {0};
    const int descriptor = open(link, O_RDONLY | O_CLOEXEC);
    const ssize_t length = readlink(link, path, sizeof path - 1);
    const int failed = stat(link, &named) | fstat(descriptor, &opened);
    printf("executable %s (%zd), %d, inodes %lu %lu, cut to %zd\n", path, length, failed,
           (uint64_t)named.st_ino, (uint64_t)opened.st_ino, readlink(link, (char[3]){0}, 3));
    close(descriptor);
}

static void on_signal(int number)
{
    printf("signal %d\n", number); /* NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */
}

static void use_stack(size_t size)
{
    volatile char *const deep = __builtin_alloca(size);
    for (size_t left = size; left; left -= 4096)
        deep[left - 1] = 1;
}

static void print_process(char **arguments)
{
    extern char end[];
    char link[64];
    for (char **argument = arguments; *argument; argument++)
        printf("argument %s\n", *argument);
    print_file("/proc/self/cmdline");
    print_file("/proc/self/comm");
    print_executable("/proc/self/exe");
    snprintf(link, sizeof link, "/proc/%d/exe", getpid());
    print_executable(link);
    printf("executed %s, on %s, first descriptor %d\n", (const char *)getauxval(AT_EXECFN),
           (const char *)getauxval(AT_PLATFORM), dup(0));

    /* Go's runtime finds the vector this way. */
    char **past = arguments;
    for (uint32_t nulls = 0; nulls < 2; past++)
        nulls += !*past;
    for (const uint64_t *entry = (const uint64_t *)past; entry[0] != AT_NULL; entry += 2)
        if (entry[0] == AT_PAGESZ || entry[0] == AT_PHNUM)
            printf("auxiliary value %d\n", entry[1] == getauxval(entry[0]));

    char *const start = (char *)syscall(SYS_brk, 0);
    const int grew = (char *)syscall(SYS_brk, start + MEBIBYTE) == start + MEBIBYTE;
    start[MEBIBYTE - 1] = 1;
    printf("brk follows the program %d, grows %d, shrinks %d\n",
           start >= end && (size_t)(start - end) < (size_t)4096 * MEBIBYTE, grew,
           (char *)syscall(SYS_brk, start) == start);

    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = (rlim_t)32 * MEBIBYTE;
    if (setrlimit(RLIMIT_STACK, &limit) == 0)
        use_stack((size_t)16 * MEBIBYTE);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

#if defined(__x86_64__)
__attribute__((target("xsave"))) static void print_cpu(void)
{
    uint32_t words[13] = {0};
    uint32_t place = 0;
    cpu_set_t set;
    __cpuid(0, words[4], words[0], words[2], words[1]);
    printf("vendor %.12s\n", (const char *)words);
    for (size_t i = 0; i < 3; i++)
        __cpuid(0x80000002 + i, words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]);
    printf("name %s\n", (const char *)words);
    printf("avx2 %d, fma %d, bmi2 %d, avx512f %d, sse4a %d, xcr0 %llx\n",
           !!__builtin_cpu_supports("avx2"), !!__builtin_cpu_supports("fma"),
           !!__builtin_cpu_supports("bmi2"), !!__builtin_cpu_supports("avx512f"),
           !!__builtin_cpu_supports("sse4a"), _xgetbv(0));
#if defined(__GLIBC__)
    printf("caches %ld %ld %ld\n", sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
           sysconf(_SC_LEVEL3_CACHE_SIZE));
#endif
    sched_getaffinity(0, sizeof set, &set);
    printf("cpus %ld %ld %d, on %d\n", sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF),
           CPU_COUNT(&set), sched_getcpu());
    printf("hwcap2 %lu, vdso %lu\n", getauxval(AT_HWCAP2), getauxval(AT_SYSINFO_EHDR));
    const uint64_t before = __rdtsc();
    const uint64_t after = __rdtscp(&place);
    printf("time stamp rises %d, on %u\ntime stamp %lu\n", after > before, place, after);
}
#else
static void print_cpu(void)
{
}
#endif

int main(int argc, char **argv)
{
    const char *const part = argc > 1 ? argv[1] : "";
    if (strcmp(part, "addresses") == 0)
        print_addresses(argv);
    else if (strcmp(part, "cpu") == 0)
        print_cpu();
    else
        print_process(argv);
    return strcmp(part, "fail") == 0 ? 42 : 0;
}
