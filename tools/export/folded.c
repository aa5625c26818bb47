/* Folded stacks, as flamegraph.pl and speedscope read them: "outer;inner;innermost NUMBER". */
#include "tools/export/formats.h"

#include "tools/base/message.h"

#include <inttypes.h>

/* Readers take "name 1 500" for a line of a differential graph, with two numbers. */
static bool is_space_before_final_number(const char *letter)
{
    return *letter == ' ' && letter[1 + strspn(letter + 1, "0123456789.")] == '\0';
}

static void print_label(FILE *stream, const struct label *label)
{
    char *const text = label_text(label);
    for (const char *letter = text; *letter; letter++) {
        if (*letter == ';' || is_space_before_final_number(letter))
            fprintf(stream, "\\x%02x", *letter);
        else
            fputc_unlocked(*letter, stream);
    }
    free(text);
}

static void print_sample(FILE *stream, const struct sample *sample, uint64_t weight)
{
    struct path path = {.sample = sample};
    struct label label;
    for (const char *separator = ""; path_next(&path, PATH_FROM_OUTERMOST, &label);
         separator = ";") {
        fputs(separator, stream);
        print_label(stream, &label);
    }
    fprintf(stream, " %" PRIu64 "\n", weight);
}

void export_folded(const struct export_request *request)
{
    struct samples samples =
        samples_of(request->totals->run, request->totals->filter, &request->totals->profile);
    for (size_t index = 0; index < samples.count; index++) {
        const struct sample *const sample = samples.items[index];
        progress_show("Finding names", index, samples.count);
        if (sample->weights[request->weight] > 0)
            print_sample(request->stream, sample, sample->weights[request->weight]);
    }
    samples_free(&samples);
}
