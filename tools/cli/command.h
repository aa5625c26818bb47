/* A command of `detshim`, and its command line. A file in tools/commands/ describes one and names
 * it in REGISTER_COMMAND; parsing, usage errors and --help follow from the description. */
#ifndef TOOLS_CLI_COMMAND_H
#define TOOLS_CLI_COMMAND_H

#include "tools/base/message.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct command_option {
    const char *name; /* without the dashes; NULL ends a list */
    char letter;      /* 0 for none */
    /* What the help calls its value; NULL if it takes none. The shells complete "FILE", "DIR" and
     * a list of choices, written "one|two|three". */
    const char *value;
    const char *help;
};

#define JSON_OPTION                                                                                \
    {                                                                                              \
        "json", 0, NULL, "print JSON, with nothing left out"                                       \
    }

struct given_option {
    const struct command_option *option;
    const char *value;
    char *list; /* kept for arguments_list */
};

struct arguments {
    const struct command *command;
    struct given_option *options;
    size_t option_count;
    char **operands; /* ends with NULL */
    size_t operand_count;
};

struct command {
    const char *name;
    uint32_t position;       /* in the list of commands, lowest first */
    const char *operands;    /* such as "[RUN]" */
    const char *summary;     /* one short line */
    const char *description; /* whole lines; may be NULL */
    const char *examples;    /* whole lines */
    const struct command_option *options;
    size_t min_operands;
    size_t max_operands; /* SIZE_MAX for any number */
    bool takes_program;  /* options end at the first operand */
    bool hidden;         /* from the list of commands, the man page and the completions */
    /* Returns an enum exit_status, or the status of the program that it ran. */
    int32_t (*run)(const struct arguments *arguments);
};

/* Sorted by position. */
extern const struct command **commands;
extern size_t command_count;

/* The option after `option`, or the first for NULL. --help is the last; after it comes NULL. */
const struct command_option *command_next_option(const struct command *command,
                                                 const struct command_option *option);

#define FOR_EACH_OPTION(option, command)                                                           \
    for (const struct command_option *(option) = NULL;                                             \
         ((option) = command_next_option((command), (option)));)

void command_register(const struct command *command);

#define REGISTER_COMMAND(command)                                                                  \
    __attribute__((constructor)) static void register_##command(void)                              \
    {                                                                                              \
        command_register(&(command));                                                              \
    }

/* `words` starts at the command's name. Does not return after --help or a usage error. */
struct arguments arguments_parse(const struct command *command, int32_t word_count, char **words);
void arguments_free(struct arguments *arguments);

bool arguments_has(const struct arguments *arguments, const char *name);
/* The last value given, or NULL. */
const char *arguments_text(const struct arguments *arguments, const char *name);
/* Every value given, with commas between; or NULL. It lasts as long as the arguments. */
const char *arguments_list(const struct arguments *arguments, const char *name);
/* Each value of a repeated option in turn, then NULL. `cursor` starts at 0. */
const char *arguments_next(const struct arguments *arguments, const char *name, size_t *cursor);
/* A value that is no whole number in the range is a usage error. */
uint64_t arguments_number(const struct arguments *arguments, const char *name, uint64_t fallback,
                          uint64_t minimum, uint64_t maximum);
/* The index of the value among the option's choices, or 0 if the option is not given. Any other
 * value is a usage error. */
uint32_t arguments_choice(const struct arguments *arguments, const char *name);

/* Prints one line that points to the command's help, and exits with STATUS_USAGE. */
_Noreturn void usage_error(const struct arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
