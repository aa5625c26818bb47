/* One recorded run of a program. */
#ifndef TOOLS_READER_TRACE_RUN_H
#define TOOLS_READER_TRACE_RUN_H

#include "tools/reader/trace/image.h"
#include "tools/reader/trace/named_files.h"

/* One process and all that descended from it. */
struct run {
    uint64_t id;
    const char *path; /* the folder or file that it was found in */
    uint64_t start_time;
    struct catalog *catalog;
    struct image **images; /* at least one; in order of creation, each before its descendants */
    size_t image_count;
    uint64_t *unstarted; /* the keys of images that have only a notice; see notices.h */
    size_t unstarted_count;
    bool single_file; /* one trace file was asked for, so the others are not missing */
    /* Why more may belong with it: files that cannot be read, or an unfinished recording. */
    struct warnings unreadable;
    struct named_files files;
};

/* The size of its trace files. */
static inline uint64_t run_size(const struct run *run)
{
    uint64_t size = 0;
    for (size_t index = 0; index < run->image_count; index++)
        size += run->images[index]->source.size;
    return size;
}

/* A fact of the run's first process. */
static inline const char *run_fact(const struct run *run, const char *key)
{
    return image_fact(run->images[0], key);
}

/* The command line that the user gave. */
static inline const char *run_command_line(const struct run *run)
{
    const char *const suite = run_fact(run, TRACE_FACT_SUITE);
    return *suite ? suite : image_command(run->images[0]);
}

/* What to call the counter's unit. */
static inline const char *run_unit(const struct run *run)
{
    const char *const unit = run_fact(run, TRACE_FACT_UNIT);
    return *unit ? unit : "counts";
}

/* "instructions:soft, exact" and the like. */
static inline const char *run_counter_text(const struct run *run, bool exact, bool complete)
{
    const char *const counter = run_fact(run, TRACE_FACT_COUNTER);
    return catalog_format(run->catalog, "%s, %s%s", *counter ? counter : "unknown",
                          exact ? "exact" : "not exact",
                          complete ? "" : ", INCOMPLETE: records are missing");
}

#endif
