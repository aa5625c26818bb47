/* Alternately loads a plugin (argv[1]) and a copy patched to use a much smaller stack frame, so
 * different code and unwind rules share an address. Each must run as itself and really unload. */
#include "tests/hosts/host.h"

#include <dlfcn.h>

#ifdef PLUGIN
__asm__(".text\n.globl frame_size\n.type frame_size, @function\nframe_size: .cfi_startproc\n"
        "sub $0x3f008, %rsp\n.cfi_def_cfa_offset 0x3f010\n"
        "mov $64, %edi\ncall malloc@PLT\nmov %rax, %rdi\ncall free@PLT\nmov $0x3f008, %eax\n"
        "add $0x3f008, %rsp\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc");
#else
static char image[1 << 18];
static int patch(size_t n, const char *from, const char *to)
{
    int count = 0;
    for (char *found; (found = memmem(image, n, from, 4)); count++)
        memcpy(found, to, 4);
    return count;
}

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    CHECK(file);
    size_t n = fread(image, 1, sizeof image, file);
    CHECK(patch(n, "\x08\xf0\x03\x00", "\x08\x00\x00\x00") == 3); /* the three immediates */
    CHECK(patch(n, "\x0e\x90\xe0\x0f", "\x0e\x90\x80\x00") == 1); /* the frame's unwind rule */
    CHECK(!fclose(file) && (file = fopen("small.so", "w")) && fwrite(image, 1, n, file) == n &&
          !fclose(file));
    for (int i = 0; i < 20; i++) {
        const char *path = i % 2 ? "./small.so" : argv[1];
        void *plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin);
        int (*frame_size)(void) = dlsym(plugin, "frame_size");
        CHECK(frame_size && frame_size() == (i % 2 ? 8 : 0x3f008));
        CHECK(!dlclose(plugin) && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    }
    CHECK(!unlink("small.so"));
    puts("ok");
}
#endif
