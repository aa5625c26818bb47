# Functions, arithmetic, expansions and an associative array for bash, with no child process.
declare -A table

note() {
    table[key$(($1 % 500))]+=${1: -1}
}

for ((number = 0; number < 120000; number++)); do
    note $number
    [[ $number == *7 ]] && text=${table[key7]//7/seven}
done
echo "${#table[@]} ${#text}"
