/* `detshim generate`, which `make install` runs: it fills in the templates of the man page and the
 * shells' completions, in tools/packaging, from the commands' descriptions. */
#include "include/detshim_trace.h"
#include "shim/common/system.h"
#include "tools/base/memory.h"
#include "tools/cli/command.h"

#include <stdio.h>
#include <string.h>

/* Prints the text with each byte of `special` replaced by the corresponding replacement. */
static void print_escaped(const char *text, const char *special, const char *const *replacements)
{
    for (; text && *text; text++) {
        const char *const found = strchr(special, *text);
        if (found)
            fputs(replacements[found - special], stdout);
        else
            putchar(*text);
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text, "\\-'`", (const char *[]){"\\e", "\\-", "\\(aq", ""});
    fputs(after, stdout);
}

static void man_command(const struct command *command)
{
    printf(".SS %s\n\\fBdetshim\\fR %s [OPTIONS]", command->name, command->name);
    print_roff(" ", command->operands, "\n");
    print_roff(".PP\n", command->summary, ".\n");
    print_roff("", command->description, "");
    FOR_EACH_OPTION (option, command) {
        printf(".TP\n");
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        print_roff("\\fB\\-\\-", option->name, "\\fR");
        print_roff(" \\fI", option->value, "\\fR\n");
        print_roff("", option->help, "\n");
    }
    print_roff(".PP\nExamples:\n.RS\n.EX\n", command->examples, ".EE\n.RE\n");
}

static void bash_command(const struct command *command)
{
    printf("    commands+=(%s)\n", command->name);
    if (command->takes_program)
        printf("    takes_program[%s]=1\n", command->name);
    printf("    options[%s]='", command->name);
    FOR_EACH_OPTION (option, command)
        printf(" --%s", option->name);
    printf("'\n");
    FOR_EACH_OPTION (option, command) {
        if (option->value)
            printf("    values[%s:--%s]='%s'\n", command->name, option->name, option->value);
        if (option->value && option->letter)
            printf("    values[%s:-%c]='%s'\n", command->name, option->letter, option->value);
    }
}

/* For the inside of single quotes, and of the brackets in a specification for _arguments. */
static void print_zsh(const char *text)
{
    print_escaped(text, "'[]\n", (const char *[]){"'\\''", "(", ")", " "});
}

static void zsh_summary(const struct command *command)
{
    printf("    '%s:", command->name);
    print_zsh(command->summary);
    printf("'\n");
}

/* The rest of an option's specification, after its name. `joint` says how a value is attached. */
static void print_zsh_option(const struct command_option *option, const char *joint)
{
    printf("%s[", option->value ? joint : "");
    print_zsh(option->help);
    printf("]");
    if (option->value && strchr(option->value, '|')) {
        printf(":%s:(", option->name);
        print_escaped(option->value, "|", (const char *[]){" "});
        printf(")");
    } else if (option->value) {
        printf(":%s:%s", option->value,
               strcmp(option->value, "FILE") == 0  ? "_files"
               : strcmp(option->value, "DIR") == 0 ? "_files -/"
                                                   : " ");
    }
    printf("' \\\n");
}

static void zsh_arguments(const struct command *command)
{
    printf("    %s) _arguments -s -S \\\n", command->name);
    FOR_EACH_OPTION (option, command) {
        printf("        '*--%s", option->name);
        print_zsh_option(option, "=");
        if (option->letter) {
            printf("        '*-%c", option->letter);
            print_zsh_option(option, "+");
        }
    }
    printf("        '%s' ;;\n", command->takes_program ? "*:::program:_normal" : "*:run:_files");
}

/* Returns whether the line is a placeholder. */
static bool expand(const char *line)
{
    static const struct {
        const char *line;
        void (*print)(const struct command *command);
    } placeholders[] = {{"@MAN_COMMANDS@\n", man_command},
                        {"@BASH_COMMANDS@\n", bash_command},
                        {"@ZSH_SUMMARIES@\n", zsh_summary},
                        {"@ZSH_ARGUMENTS@\n", zsh_arguments}};
    if (strcmp(line, "@MAN_TITLE@\n") == 0)
        return puts(".TH DETSHIM 1 \"\" \"detshim " DETSHIM_VERSION "\" \"User Commands\"") >= 0;
    for (size_t index = 0; index < ARRAY_LENGTH(placeholders); index++) {
        if (strcmp(line, placeholders[index].line) != 0)
            continue;
        for (size_t at = 0; at < command_count; at++)
            if (!commands[at]->hidden)
                placeholders[index].print(commands[at]);
        return true;
    }
    return false;
}

static int32_t run_generate(const struct arguments *arguments)
{
    FILE *const template = fopen(arguments->operands[0], "re");
    if (!template)
        usage_error(arguments, "cannot read %s", arguments->operands[0]);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, template) > 0;)
        if (!expand(line))
            fputs(line, stdout);
    free(line);
    fclose(template);
    return STATUS_OK;
}

static const struct command generate_command = {
    .name = "generate",
    .hidden = true,
    .operands = "TEMPLATE",
    .summary = "Fill in the template of the man page or of a shell's completion",
    .examples = "detshim generate tools/packaging/man.in\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = run_generate,
};
REGISTER_COMMAND(generate_command)
