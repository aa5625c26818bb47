/* Parses a command's options, and prints its help. */
#include "tools/cli/command.h"

#include "shim/common/text.h"
#include "tools/base/memory.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

static const struct command_option help_option = {"help", 'h', NULL, "show this help"};

_Noreturn void usage_error(const struct arguments *arguments, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *const problem = string_format_list(format, values);
    va_end(values);
    message_error("%s; see `detshim %s --help`", problem, arguments->command->name);
    free(problem);
    exit(STATUS_USAGE);
}

const struct command_option *command_next_option(const struct command *command,
                                                 const struct command_option *option)
{
    if (option == &help_option)
        return NULL;
    option = option ? option + 1 : command->options;
    return option && option->name ? option : &help_option;
}

static void print_lines(const char *lines, int32_t first_indent, int32_t indent)
{
    for (const char *line = lines; line && *line;) {
        const size_t length = strcspn(line, "\n");
        printf("%*s%.*s\n", line == lines ? first_indent : indent, "", (int32_t)length, line);
        line += length + (line[length] != '\0');
    }
}

static void print_option_help(const struct command_option *option)
{
    int32_t width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s", option->name);
    if (option->value)
        width += printf(" %s", option->value);
    if (width + 2 > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    print_lines(option->help, HELP_COLUMN - width, HELP_COLUMN);
}

static void print_help(const struct command *command)
{
    printf("Usage: detshim %s [OPTIONS]%s%s\n\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    if (command->description)
        printf("\n%s", command->description);
    printf("\nOptions:\n");
    FOR_EACH_OPTION (option, command)
        print_option_help(option);
    printf("\nExamples:\n");
    print_lines(command->examples, 2, 2);
}

/* The command's options in the two forms that getopt_long wants. */
static struct option *describe_options(const struct command *command, struct text *letters)
{
    struct option *described = NULL;
    size_t count = 0;
    text_append(letters, command->takes_program ? "+:" : ":");
    FOR_EACH_OPTION (option, command) {
        const int32_t code = FIRST_LONG_CODE + (int32_t)count;
        APPEND(described, count, (struct option){option->name, option->value != NULL, NULL, code});
        if (option->letter)
            text_format(letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    APPEND(described, count, (struct option){0});
    return described;
}

static const struct command_option *option_for_code(const struct command *command, int32_t code)
{
    int32_t long_code = FIRST_LONG_CODE;
    FOR_EACH_OPTION (option, command)
        if (code == long_code++ || (code && code == option->letter))
            return option;
    return NULL;
}

static _Noreturn void reject_option(const struct arguments *arguments, const char *word)
{
    const struct command_option *const known = option_for_code(arguments->command, optopt);
    if (known && known->value)
        usage_error(arguments, "--%s needs a value (%s)", known->name, known->value);
    if (known)
        usage_error(arguments, "--%s takes no value", known->name);
    if (optopt)
        usage_error(arguments, "unknown option -%c", optopt);
    usage_error(arguments, "unknown option %s", word);
}

/* getopt_long accepts abbreviations, but adding an option could make one ambiguous and so break
 * the scripts that use it. */
static void reject_abbreviation(const struct arguments *arguments,
                                const struct command_option *option, const char *word)
{
    if (!string_after(word + strlen("--"), option->name))
        usage_error(arguments, "unknown option %s (did you mean --%s?)", word, option->name);
}

static void check_operands(const struct arguments *arguments)
{
    const struct command *const command = arguments->command;
    if (arguments->operand_count < command->min_operands)
        usage_error(arguments, "%s needs %s", command->name, command->operands);
    if (arguments->operand_count > command->max_operands)
        usage_error(arguments, "unexpected argument '%s'",
                    arguments->operands[command->max_operands]);
}

struct arguments arguments_parse(const struct command *command, int32_t word_count, char **words)
{
    struct arguments arguments = {.command = command};
    char letters[256];
    struct text letter_text = text_in(letters, sizeof letters);
    struct option *const described = describe_options(command, &letter_text);
    optind = 0;
    for (int32_t code; (code = getopt_long(word_count, words, letters, described, NULL)) != -1;) {
        const struct command_option *const option = option_for_code(command, code);
        if (!option)
            reject_option(&arguments, words[optind - 1]);
        if (code >= FIRST_LONG_CODE)
            reject_abbreviation(&arguments, option,
                                words[optind - 1 - (optarg == words[optind - 1])]);
        if (option == &help_option) {
            print_help(command);
            exit(STATUS_OK);
        }
        APPEND(arguments.options, arguments.option_count, (struct given_option){option, optarg});
    }
    free(described);
    arguments.operands = words + optind;
    arguments.operand_count = (size_t)(word_count - optind);
    check_operands(&arguments);
    return arguments;
}

void arguments_free(struct arguments *arguments)
{
    for (size_t index = 0; index < arguments->option_count; index++)
        free(arguments->options[index].list);
    free(arguments->options);
}

const char *arguments_next(const struct arguments *arguments, const char *name, size_t *cursor)
{
    while (*cursor < arguments->option_count) {
        const struct given_option *const given = &arguments->options[(*cursor)++];
        if (strcmp(given->option->name, name) == 0)
            return given->option->value ? given->value : "";
    }
    return NULL;
}

const char *arguments_list(const struct arguments *arguments, const char *name)
{
    const char *list = NULL;
    size_t cursor = 0;
    for (const char *item; (item = arguments_next(arguments, name, &cursor));) {
        char **const kept = &arguments->options[cursor - 1].list;
        if (!*kept)
            *kept = list ? string_format("%s,%s", list, item) : xstrdup(item);
        list = *kept;
    }
    return list;
}

const char *arguments_text(const struct arguments *arguments, const char *name)
{
    const char *last = NULL;
    size_t cursor = 0;
    for (const char *value; (value = arguments_next(arguments, name, &cursor));)
        last = value;
    return last;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_text(arguments, name) != NULL;
}

uint64_t arguments_number(const struct arguments *arguments, const char *name, uint64_t fallback,
                          uint64_t minimum, uint64_t maximum)
{
    const char *const value = arguments_text(arguments, name);
    uint64_t number = fallback;
    if (value && (!span_to_number(span_of(value), &number) || number < minimum || number > maximum))
        usage_error(arguments,
                    "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                    minimum, maximum, value);
    return number;
}

/* "a|b|c" as "a, b or c". */
static char *choices_in_words(const char *choices)
{
    const char *const last = strrchr(choices, '|');
    char *words = xstrdup("");
    for (const char *at = choices; *at; at++)
        words = reconcat(words, words,
                         at == last   ? " or "
                         : *at == '|' ? ", "
                                      : (char[]){*at, 0},
                         NULL);
    return words;
}

uint32_t arguments_choice(const struct arguments *arguments, const char *name)
{
    const char *const value = arguments_text(arguments, name);
    FOR_EACH_OPTION (option, arguments->command) {
        if (!value || !option->value || strcmp(option->name, name) != 0)
            continue;
        struct span choices = span_of(option->value);
        struct span choice;
        for (uint32_t index = 0; span_next_item(&choices, "|", &choice); index++)
            if (span_equals_ignoring_case(choice, value))
                return index;
        usage_error(arguments, "--%s takes %s, not '%s'", name, choices_in_words(option->value),
                    value);
    }
    return 0;
}
