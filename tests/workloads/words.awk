# Fields, arrays and regular expressions for awk.
{
    total[$2 % 1000] += length($1)
    if ($1 ~ /7.*3$/)
        matches += gsub(/[0-4]/, "x", $1)
}
END {
    for (key in total)
        sum += total[key]
    print sum, matches
}
