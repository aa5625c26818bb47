#include "tools/analysis/preloading.h"

#include "shim/common/executable.h"

const char *preloading_obstacle(const char *path)
{
    static const char *const obstacles[] = {
        [EXECUTABLE_STATIC] = "is statically linked, so no loader reads LD_PRELOAD",
        [EXECUTABLE_MUSL] = "uses musl, and libdetshim.so needs glibc",
        [EXECUTABLE_32_BIT] = "is a 32-bit program, and libdetshim.so is 64-bit",
        [EXECUTABLE_FOREIGN] = "is built for another architecture",
        [EXECUTABLE_SET_UID] = "is set-uid, so the loader ignores LD_PRELOAD",
        [EXECUTABLE_SET_GID] = "is set-gid, so the loader ignores LD_PRELOAD",
        [EXECUTABLE_WITH_CAPABILITIES] = "has file capabilities, so the loader ignores LD_PRELOAD",
    };
    struct executable executable;
    executable_inspect(path, &executable);
    return obstacles[executable.kind];
}
