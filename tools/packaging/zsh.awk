# Fills in zsh.in.

function quoted(text, piece, count, at) {
    count = split(text, piece, /'/)
    text = piece[1]
    for (at = 2; at <= count; at++)
        text = text "'\\''" piece[at]
    return "'" text "'"
}

function action(option) {
    if (value[option] ~ /^(FILE|DIR)$/)
        return value[option] == "DIR" ? "_files -/" : "_files"
    return choices(option) ? "(" choices(option) ")" : " "
}

# `joint` says how a value may follow the option.
function print_option(option, spelling, joint, text) {
    text = help[option]
    gsub(/\[/, "(", text)
    gsub(/\]/, ")", text)
    text = value[option] ? joint "[" text "]:" value[option] ":" action(option) : "[" text "]"
    printf "        %s \\\n", quoted((help[option] ~ /repeated/ ? "*" : "") spelling text)
}

function print_arguments(command, number, option) {
    printf "    %s) _arguments -s -S \\\n", name[command]
    for (number = 1; number <= option_count[command]; number++) {
        option = command SUBSEP number
        print_option(option, flag[option], "=")
        if (letter[option])
            print_option(option, "-" letter[option], "+")
    }
    printf "        %s ;;\n", quoted(runs_program(command) ? "*:::program:_normal" : "*:run:_files")
}

function expand(part, command) {
    for (command = 1; command <= command_count; command++)
        if (part == "COMMANDS")
            print "    " quoted(name[command] ":" summary[command])
        else
            print_arguments(command)
}
