#include "tools/bench/cargo.h"
#include "tools/cli/command.h"

static int32_t run_cargo_runner(const struct arguments *arguments)
{
    return cargo_note_program(arguments->operands[0], arguments->operands + 1) ? STATUS_OK
                                                                               : STATUS_BAD_INPUT;
}

static const struct command cargo_runner_command = {
    .name = CARGO_RUNNER_COMMAND,
    .position = 1000,
    .operands = "FILE PROGRAM [ARGUMENT...]",
    .summary = "Note how cargo starts a program, for `detshim bench`",
    .examples = "detshim bench -- cargo bench\n",
    .options = (const struct command_option[]){{0}},
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .hidden = true,
    .run = run_cargo_runner,
};
REGISTER_COMMAND(cargo_runner_command)
