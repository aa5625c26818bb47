/* Makes libc, the loader and libstdc++ keep blocks for themselves. With the argument `leak` it also
 * leaks one block from each of several functions of theirs that hand blocks out. */
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dirent.h>
#include <dlfcn.h>
#include <iostream>
#include <pwd.h>
#include <string>
#include <thread>
#include <vector>

static void *volatile sink;

static void use_the_runtimes()
{
    const time_t now = 1000000000;
    std::ios_base::sync_with_stdio(false);
    std::cout << std::string(40, 'x') << std::endl;
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d %s\n", localtime(&now)->tm_year, strerror(9999));
    sink = mblen("é", 2) > 0 ? nullptr : &std::cout;
    sink = getpwuid(0);
    sink = dlopen("libz.so.1", RTLD_NOW);
    sink = dlopen("no such library", RTLD_NOW);
    for (int count = 0; count < 100; count++)
        atexit([] {});
    std::thread([] {
        thread_local const std::vector<int> numbers(3);
        sink = const_cast<int *>(numbers.data());
    }).join();
}

__attribute__((noinline)) static void leak()
{
    char *text = nullptr;
    sink = strdup("leak");
    sink = asprintf(&text, "%5000d", 1) > 0 ? text : nullptr;
    sink = realpath("/", nullptr);
    sink = fopen("/", "r");
    sink = opendir("/");
    sink = new std::string(1000, 'x'); /* two blocks */
    sink = nullptr;
}

int main(int argc, char **argv)
{
    use_the_runtimes();
    if (argc > 1 && strcmp(argv[1], "leak") == 0)
        leak();
}
