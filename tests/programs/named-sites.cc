// Allocates at known lines, through wrappers and inlined calls. SHIFT moves the lines and adds
// work, as a rebuild would.
#include "include/detshim.h"

#include <cstdlib>
#include <cstring>
#include <vector>

#ifndef SHIFT
#define SHIFT 0
#endif

static void *volatile sink;

namespace sample
{
__attribute__((always_inline)) inline void inlined_helper()
{
#line 100
    sink = malloc(1000);
}

__attribute__((noinline)) void direct()
{
#line 200
    inlined_helper();
    sink = strdup("nineteen characters");
}

__attribute__((noinline)) void through_container(int count)
{
    for (int index = 0; index < count; index++) {
#if SHIFT
#line 350
#else
#line 298
#endif
        std::vector<char> bytes(300);
        sink = bytes.data();
    }
}
} // namespace sample

int main()
{
    sample::direct();
    detshim_begin("work");
    sample::through_container(5 + SHIFT);
    detshim_end("work");
}
