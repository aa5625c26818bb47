# Fills in bash.in.

function spellings(option, command, separator) {
    return (letter[option] ? command "-" letter[option] separator : "") command flag[option]
}

function print_options(command, number, flags) {
    for (number = 1; number <= option_count[command]; number++)
        flags = join(flags, flag[command, number], " ")
    printf "    %s) REPLY='%s' ;;\n", name[command], flags
}

function print_values(command, number, option) {
    for (number = 1; number <= option_count[command]; number++) {
        option = command SUBSEP number
        if (value[option])
            printf "    %s) REPLY='%s' ;;\n", spellings(option, name[command] ":", " | "),
                value[option] ~ /^(FILE|DIR)$/ ? value[option] : choices(option)
    }
}

function expand(part, command, names) {
    for (command = 1; command <= command_count; command++) {
        if (part == "OPTIONS")
            print_options(command)
        if (part == "VALUES")
            print_values(command)
        if (part == "COMMANDS" || runs_program(command))
            names = join(names, name[command], " ")
    }
    if (part == "COMMANDS" || part == "RUNNERS")
        printf "    local %s='%s'\n", tolower(part), names
}
