# Reads the version, the overview and each command's help. Then copies the template, with what
# expand(NAME) prints in the place of each line @NAME@.
#
# Commands are numbered from 1, and 0 is the overview. Options are indexed by [command, number].

function join(text, more, separator) {
    return text == "" ? more : text separator more
}

function read_option(line, option, word) {
    option = command SUBSEP (++option_count[command])
    letter[option] = line ~ /^  -/ ? substr(line, 4, 1) : ""
    match(line, /--[a-z-]+( [^ ]+)?/)
    split(substr(line, RSTART, RLENGTH), word, " ")
    flag[option] = word[1]
    value[option] = word[2]
    read_option_help(substr(line, RSTART + RLENGTH))
}

function read_option_help(line, option) {
    option = command SUBSEP option_count[command]
    sub(/^ +/, "", line)
    help[option] = join(help[option], line, " ")
}

# The words of a help text that ends in "a, b (default) or c".
function choices(option, text) {
    text = help[option]
    gsub(/ \(default\)/, "", text)
    if (!match(text, /[a-z]+(, [a-z]+)+ or [a-z]+$/))
        return ""
    text = substr(text, RSTART)
    gsub(/,| or/, "", text)
    return text
}

function runs_program(command) {
    return usage[command] ~ /PROGRAM/
}

NR == 1 { version = $2; command = -1; next }
/^Usage: / {
    sub(/ $/, "")
    name[++command] = $3
    usage[command] = substr($0, length("Usage: detshim ") + 1)
    section = "Summary:"
    next
}
/^(Commands|Options|Examples):$/ { section = $0; next }
/^$/ { if (section != "Summary:" || command in summary) section = "Description:"; next }

section == "Summary:" { sub(/\.$/, ""); summary[command] = $0 }
section == "Description:" { description[command] = join(description[command], $0, "\n") }
section == "Examples:" { examples[command] = join(examples[command], substr($0, 3), "\n") }
section == "Options:" { if (/^(  -., |      )--/) read_option($0); else read_option_help($0) }

END {
    command_count = command
    while ((getline line <template) > 0) {
        sub(/@VERSION@/, version, line)
        if (line ~ /^@[A-Z]+@$/)
            expand(substr(line, 2, length(line) - 2))
        else
            print line
    }
}
