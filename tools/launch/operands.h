/* Which files on a command line are a program's inputs: those that it leaves unchanged. */
#ifndef TOOLS_LAUNCH_OPERANDS_H
#define TOOLS_LAUNCH_OPERANDS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct operand {
    const char *path;
    struct stat before;
    uint64_t digest;
};

struct operands {
    struct operand *items; /* free them */
    size_t count;
};

/* Before the run: the program's file, and each argument or value of --name=value that names a
 * regular file. */
struct operands operands_find(const char *program, char *const *arguments);

/* After the run: drops the files that changed, and takes the digests of the others. */
void operands_keep_inputs(struct operands *operands);

#endif
