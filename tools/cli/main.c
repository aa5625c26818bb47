/* Finds the command that was asked for and runs it. */
#include "include/detshim_trace.h"
#include "tools/base/memory.h"
#include "tools/cli/command.h"
#include "tools/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct command **commands;
size_t command_count;

void command_register(const struct command *command)
{
    APPEND(commands, command_count, command);
    size_t index = command_count - 1;
    for (; index > 0 && commands[index - 1]->position > command->position; index--)
        commands[index] = commands[index - 1];
    commands[index] = command;
}

static const struct command *find_command(const char *name)
{
    for (size_t index = 0; index < command_count; index++)
        if (strcmp(commands[index]->name, name) == 0)
            return commands[index];
    return NULL;
}

static void print_overview(void)
{
    printf("Usage: detshim COMMAND [OPTIONS] [ARGUMENTS]\n\n"
           "Counts a program's instructions exactly and repeatably, to show whether a change\n"
           "made it do more work, and where.\n\n"
           "Commands:\n");
    for (size_t index = 0; index < command_count; index++)
        if (!commands[index]->hidden)
            printf("  %-11s%s\n", commands[index]->name, commands[index]->summary);
    printf("\n"
           "A RUN is a run's folder, a trace file, a pack or a folder of runs.\n"
           "The default is the newest run under detshim.out/.\n\n"
           "Examples:\n"
           "  detshim run -- sqlite3 :memory: 'select 1'\n"
           "  detshim run -n 5 -o base -- ./program\n"
           "  detshim diff base new --fail-above 0.1%%\n\n"
           "`detshim COMMAND --help` tells more; `detshim --version` prints the version.\n"
           "The exit status is 1 if the input cannot be read or compared, 2 if the command line\n"
           "is wrong, and 3 if a gate failed.\n");
}

static int32_t run_command(int32_t word_count, char **words)
{
    const struct command *const command = find_command(words[0]);
    if (!command) {
        message_error("unknown %s '%s'; see `detshim --help`",
                      words[0][0] == '-' ? "option" : "command", words[0]);
        return STATUS_USAGE;
    }
    struct arguments arguments = arguments_parse(command, word_count, words);
    const int32_t status = command->run(&arguments);
    arguments_free(&arguments);
    return status;
}

static int32_t dispatch(int32_t word_count, char **words)
{
    if (word_count == 0) {
        message_error("no command given; see `detshim --help`");
        return STATUS_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("detshim %s\n", DETSHIM_VERSION);
        return STATUS_OK;
    }
    if (strcmp(words[0], "help") == 0 && word_count > 1)
        return run_command(2, (char *[]){words[1], (char[]){"--help"}, NULL});
    if (strcmp(words[0], "help") == 0 || strcmp(words[0], "--help") == 0 ||
        strcmp(words[0], "-h") == 0) {
        print_overview();
        return STATUS_OK;
    }
    return run_command(word_count, words);
}

/* Otherwise a file that is opened later would get the number, and messages would be written into
 * it. Writes to the placeholder fail, and a program that is started finds the descriptor closed. */
static void reserve_closed_standard_descriptors(void)
{
    int32_t descriptor;
    do
        descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int main(int argc, char **argv)
{
    reserve_closed_standard_descriptors();
    xmalloc_set_program_name("detshim");
    const int32_t status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        message_error("cannot write the output: %s", strerror(errno));
        return STATUS_BAD_INPUT;
    }
    child_repeat_interrupt(status);
    return status;
}
