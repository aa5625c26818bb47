/* Usage: randomness library|instructions [PLUGIN]
 *
 * Draws 16 bytes by each route and prints "ROUTE BYTES" lines. `library` routes pass through a libc
 * function; the others can be seen only by the translator. With PLUGIN, which is this file again,
 * that draws too, and its lines start with "plugin-". */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <random>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* What fortified programs call. */
extern "C" int __open_2(const char *path, int flags);
extern "C" int __open64_2(const char *path, int flags);
extern "C" int __openat_2(int folder, const char *path, int flags);
extern "C" ssize_t __read_chk(int file, void *buffer, size_t size, size_t capacity);

namespace
{

constexpr ssize_t SIZE = 16;
const char *const DEVICE = "/dev/urandom";
const char *prefix;
uint32_t words[SIZE / 4];

void show(const char *route, bool drawn)
{
    if (!drawn)
        err(1, "%s", route);
    printf("%s%s %08x%08x%08x%08x\n", prefix, route, words[0], words[1], words[2], words[3]);
    memset(words, 0, sizeof words);
}

template <typename Source> bool fill_from(Source &&source)
{
    for (uint32_t &word : words)
        word = source();
    return true;
}

bool read_all(long file)
{
    return read(static_cast<int>(file), words, SIZE) == SIZE && !close(static_cast<int>(file));
}

bool read_stream(FILE *stream)
{
    return stream && fread(words, SIZE, 1, stream) == 1 && !fclose(stream);
}

/* As glibc does from 2.41 on, where the kernel has the function. */
void draw_by_vdso()
{
    alignas(256) static uint8_t state[144];
    void *const vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    const auto function = reinterpret_cast<ssize_t (*)(void *, size_t, uint32_t, void *, size_t)>(
        vdso ? dlsym(vdso, "__vdso_getrandom") : nullptr);
    if (function)
        show("vdso", function(words, SIZE, 0, state, sizeof state) == SIZE);
}

void draw_by_function()
{
    draw_by_vdso();
    show("getrandom", getrandom(words, SIZE, 0) == SIZE);
    show("getrandom-flags", getrandom(words, SIZE, GRND_RANDOM | GRND_NONBLOCK) == SIZE);
    show("getentropy", !getentropy(words, SIZE));
    show("syscall", syscall(SYS_getrandom, words, SIZE, 0) == SIZE);
#if __GLIBC_PREREQ(2, 36)
    show("arc4random", fill_from(arc4random));
    show("arc4random_uniform", fill_from([] { return arc4random_uniform(1000000007); }));
    show("arc4random_buf", (arc4random_buf(words, SIZE), true));
#endif
    show("random_device-file", fill_from(std::random_device(DEVICE)));
}

void draw_by_each_way_to_open()
{
    const int folder = open("/dev", O_RDONLY);
    show("open", read_all(open(DEVICE, O_RDONLY)));
    show("open-random", read_all(open("/dev/random", O_RDONLY | O_NONBLOCK)));
    show("open-odd-path", read_all(open("/dev/../dev//urandom", O_RDONLY)));
    show("open64", read_all(open64(DEVICE, O_RDONLY | O_CLOEXEC)));
    show("openat", read_all(openat(folder, "urandom", O_RDONLY)));
    show("__open_2", read_all(__open_2(DEVICE, O_RDONLY)));
    show("__open64_2", read_all(__open64_2(DEVICE, O_RDONLY)));
    show("__openat_2", read_all(__openat_2(folder, "urandom", O_RDONLY)));
    show("syscall-openat", read_all(syscall(SYS_openat, AT_FDCWD, DEVICE, O_RDONLY)));
    show("fopen", read_stream(fopen(DEVICE, "rb")));
    show("fopen64", read_stream(fopen64(DEVICE, "r")));
    show("freopen", read_stream(freopen(DEVICE, "r", fopen("/dev/null", "r"))));
    show("fdopen", read_stream(fdopen(open(DEVICE, O_RDONLY), "r")));
    show("ifstream", std::ifstream(DEVICE).read(reinterpret_cast<char *>(words), SIZE).good());
    close(folder);
}

void draw_by_each_way_to_read()
{
    const int file = open(DEVICE, O_RDONLY);
    const iovec halves[] = {{words, SIZE / 2}, {words + 2, SIZE / 2}};
    show("pread", pread(file, words, SIZE, 0) == SIZE);
    show("pread-again", pread(file, words, SIZE, 0) == SIZE);
    show("readv", readv(file, halves, 2) == SIZE);
    show("preadv", preadv(file, halves, 2, 0) == SIZE);
    show("__read_chk", __read_chk(file, words, SIZE, SIZE) == SIZE);
    show("syscall-read", syscall(SYS_read, file, words, SIZE) == SIZE);
    show("dup", read_all(dup(file)));
    show("dup2", read_all(dup2(file, 200)));
    show("fcntl", read_all(fcntl(file, F_DUPFD, 100)));
    close(file);
    CHECK(read_all(open("/dev/zero", O_RDONLY)) && !words[0] && !words[3]);
}

void draw_by_instruction()
{
#if defined(__x86_64__)
    long result = SYS_getrandom;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(words), "S"(SIZE), "d"(0)
                     : "rcx", "r11", "memory");
    show("raw-getrandom", result == SIZE);
    show("random_device", fill_from(std::random_device()));

    unsigned int eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_RDRND)) {
        __asm__ volatile("1: rdrand %%r10; jnc 1b; mov %%r10, (%0); 2: rdrand %%ecx; jnc 2b\n"
                         "3: rdrand %%cx; jnc 3b; mov %%rcx, 8(%0)"
                         :
                         : "r"(words)
                         : "r10", "rcx", "cc", "memory");
        show("rdrand", !words[3]); /* the 32-bit form clears the upper half */
    }
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_RDSEED)) {
        __asm__ volatile("1: rdseed %%r11; jnc 1b; mov %%r11, (%0)"
                         :
                         : "r"(words)
                         : "r11", "cc", "memory");
        show("rdseed", true);
    }
#endif
}

} // namespace

extern "C" void draw(const char *routes, const char *line_prefix)
{
    prefix = line_prefix;
    if (strcmp(routes, "library"))
        return draw_by_instruction();
    draw_by_function();
    draw_by_each_way_to_open();
    draw_by_each_way_to_read();
}

#ifndef PLUGIN
int main(int argc, char **argv)
{
    CHECK(argc > 1);
    draw(argv[1], "");
    if (argc == 2) {
        show("AT_RANDOM", memcpy(words, reinterpret_cast<void *>(getauxval(AT_RANDOM)), SIZE));
        return 0;
    }
    void *const plugin = dlopen(argv[2], RTLD_NOW);
    CHECK(plugin);
    reinterpret_cast<decltype(&draw)>(dlsym(plugin, "draw"))(argv[1], "plugin-");
}
#endif
