# Fills in man.in.

function roff(text, piece, count, at) {
    count = split(text, piece, /\\/)
    text = piece[1]
    for (at = 2; at <= count; at++)
        text = text "\\e" piece[at]
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/±/, "\\(+-", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return text
}

function print_option(option) {
    print ".TP"
    printf "%s\\fB%s\\fR", letter[option] ? "\\fB\\-" letter[option] "\\fR, " : "", roff(flag[option])
    print value[option] ? " \\fI" value[option] "\\fR" : ""
    print roff(help[option])
}

function print_command(command, number) {
    print ".SS " name[command]
    print "\\fBdetshim\\fR " roff(usage[command])
    print ".PP\n" roff(summary[command]) "."
    if (command in description)
        print roff(description[command])
    for (number = 1; number <= option_count[command]; number++)
        print_option(command SUBSEP number)
    print ".PP\nExamples:\n.RS\n.EX\n" roff(examples[command]) "\n.EE\n.RE"
}

function expand(part, command) {
    if (part == "EXAMPLES")
        print roff(examples[0])
    for (command = 1; part == "COMMANDS" && command <= command_count; command++)
        print_command(command)
}
