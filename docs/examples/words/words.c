/* Counts how often each word of a file occurs, ignoring case. The manual uses it as its example. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUCKETS = 256 };

struct entry {
    char *word;
    long count;
    struct entry *next_in_bucket;
    struct entry *next;
};

static struct entry *buckets[BUCKETS];
static struct entry *entries;
static uint32_t seed;

static uint32_t hash(const char *word)
{
    uint32_t value = seed;
    for (; *word; word++)
        value = (value ^ (unsigned char)*word) * 16777619;
    return value ^ (value >> 16);
}

static char *lower_case(const char *text)
{
    char *copy = strdup(text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

static struct entry *add_entry(const char *word)
{
    struct entry *entry = calloc(1, sizeof *entry);
    entry->word = strdup(word);
    entry->next = entries;
    entries = entry;
    return entry;
}

static struct entry *find_entry(const char *word)
{
    struct entry **link = &buckets[hash(word) % BUCKETS];
    while (*link && strcmp((*link)->word, word) != 0)
        link = &(*link)->next_in_bucket;
    if (!*link)
        *link = add_entry(word);
    return *link;
}

static void count_words(FILE *file)
{
    char text[100];
    while (fscanf(file, "%99s", text) == 1) {
        char *word = lower_case(text);
        find_entry(word)->count++;
        free(word);
    }
}

static void print_and_free(void)
{
    long distinct = 0, total = 0;
    while (entries) {
        struct entry *entry = entries;
        entries = entry->next;
        distinct++;
        total += entry->count;
        free(entry->word);
        free(entry);
    }
    printf("%ld words, %ld distinct\n", total, distinct);
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: words FILE\n", stderr);
        return 2;
    }
    /* Like many runtimes, it seeds its hash table from the clock. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    seed = (uint32_t)now.tv_nsec;
    count_words(file);
    fclose(file);
    print_and_free();
    return 0;
}
