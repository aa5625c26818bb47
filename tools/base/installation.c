#include "tools/base/installation.h"

#include "shim/common/system.h"
#include "tools/base/memory.h"

#include <string.h>

char *installation_find_library(void)
{
    static const char *const folders[] = {".", "../lib", ("../lib/" MACHINE), "../lib64"};
    char *const command_folder = realpath("/proc/self/exe", NULL);
    if (!command_folder)
        return NULL;
    *strrchr(command_folder, '/') = '\0';
    char *library = NULL;
    for (size_t index = 0; !library && index < ARRAY_LENGTH(folders); index++) {
        char *const candidate =
            string_format("%s/%s/libdetshim.so", command_folder, folders[index]);
        library = realpath(candidate, NULL);
        free(candidate);
    }
    free(command_folder);
    return library;
}
