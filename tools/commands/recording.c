#include "tools/commands/recording.h"

#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "tools/analysis/preloading.h"
#include "tools/base/message.h"
#include "tools/launch/folders.h"
#include "tools/launch/program.h"
#include "tools/reader/trace/kept_symbols.h"
#include "tools/reader/trace/saved_files.h"
#include "tools/render/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

enum { FOLDER_DIGITS = 4 };

/* Returns false, for the caller to pass on. */
static bool stop_with(struct recording *recording, int32_t status)
{
    if (recording->status == 0)
        recording->status = status;
    return false;
}

static char *keep_for_good(const char *text, size_t length)
{
    return xstrndup(text, length);
}

/* The shim checks the settings too, but only after --prepare and --overwrite have acted. */
static bool can_start(struct recording *recording)
{
    char buffer[1024];
    struct text problem = text_in(buffer, sizeof buffer);
    recording->program = program_find(recording->plan.words[0], &recording->status);
    if (!recording->program)
        return false;
    if (!settings_read(recording->plan.environment->variables, keep_for_good, &problem))
        message_error("%s", buffer);
    return (!problem.length && environment_preload_shim(recording->plan.environment)) ||
           stop_with(recording, STATUS_CANNOT_START);
}

/* NULL on failure. */
static char *create_top_folder(const struct recording *recording)
{
    if (recording->plan.folder)
        return folder_create(recording->plan.folder) ? xstrdup(recording->plan.folder) : NULL;
    const char *const name = path_last_part(recording->program);
    char *const prefix = string_format("%.200s.", name + strspn(name, "."));
    char *const folder = folder_create_numbered(DEFAULT_RUN_FOLDER, prefix, FOLDER_DIGITS);
    free(prefix);
    return folder;
}

/* The command gets none of the program's input, and writes nothing among the program's output. */
static bool prepare(struct recording *recording)
{
    if (!recording->plan.prepare)
        return true;
    char *const words[] = {(char[]){"sh"}, (char[]){"-c"}, (char *)recording->plan.prepare, NULL};
    const int32_t nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const struct outcome outcome = program_run(&(struct child_request){
        .path = "/bin/sh", .words = words, .input = nothing, .output = STDERR_FILENO});
    close(nothing);
    if (outcome.interrupted)
        return false;
    if (outcome.status != 0)
        message_error("the command of --prepare ended with status %d", outcome.status);
    return outcome.status == 0 || stop_with(recording, STATUS_CANNOT_START);
}

static void explain_outcome(const struct recording *recording, struct outcome outcome, bool traced,
                            bool launched)
{
    const char *const name = recording->plan.words[0];
    const char *const obstacle = launched ? NULL : preloading_obstacle(recording->program);
    if (outcome.signal)
        message_error("%s was killed by signal %d (%s)", name, outcome.signal,
                      strsignal(outcome.signal));
    if (obstacle && !traced)
        message_error("%s left no trace: it, or its interpreter, %s", name, obstacle);
    else if (!traced && outcome.status != STATUS_CANNOT_START) /* then the shim has said why */
        message_error("%s left no trace; `detshim doctor` checks this machine", name);
}

enum run_kind { RUN_WARMUP, RUN_KEPT };

static bool delegate_run(struct recording *recording, const char *folder)
{
    const size_t earlier_traces = run_folder_count_traces(folder);
    const int32_t status = recording->plan.make_run(recording, folder);
    if (run_folder_count_traces(folder) > earlier_traces)
        APPEND(recording->folders, recording->folder_count,
               (struct recorded_folder){xstrdup(folder)});
    return status == 0 || stop_with(recording, status);
}

/* Returns whether the run left a trace and the next may follow. */
static bool run_into(struct recording *recording, const char *folder, enum run_kind kind)
{
    if (recording->plan.make_run)
        return delegate_run(recording, folder);
    if (!input_begin_run(&recording->input))
        return stop_with(recording, STATUS_CANNOT_START);
    const size_t earlier_traces = run_folder_count_traces(folder);
    struct operands operands = operands_find(recording->program, recording->plan.words + 1);
    environment_set(recording->plan.environment, "DETSHIM_DIR", folder);
    char *const launcher =
        environment_use_launcher(recording->plan.environment, recording->program);
    const struct outcome outcome =
        program_run(&(struct child_request){.path = launcher ? launcher : recording->program,
                                            .words = recording->plan.words,
                                            .environment = recording->plan.environment->variables,
                                            .input = recording->input.descriptor});
    folder_remove_scratch(string_format("%s/" TRANSLATIONS_ENTRY, folder)); /* left by a kill */
    const bool traced = run_folder_count_traces(folder) > earlier_traces;
    if (outcome.started)
        explain_outcome(recording, outcome, traced, launcher != NULL);
    free(launcher);
    if (kind == RUN_KEPT || !traced)
        stop_with(recording, outcome.status);
    if (kind == RUN_KEPT && traced) {
        operands_keep_inputs(&operands);
        APPEND(recording->folders, recording->folder_count,
               (struct recorded_folder){xstrdup(folder), operands});
    } else {
        free(operands.items);
    }
    return input_end_run(&recording->input) ? traced : stop_with(recording, STATUS_CANNOT_START);
}

/* Every seed is written with as many digits, so that the environment keeps its size. */
static void choose_seed(struct recording *recording, uint64_t seed)
{
    if (!recording->plan.vary_seed)
        return;
    const int32_t digits = snprintf(NULL, 0, "%" PRIu64, recording->plan.run_count - 1);
    char *const value = string_format("%0*" PRIu64, digits, seed);
    environment_set(recording->plan.environment, "DETSHIM_SEED", value);
    free(value);
}

/* A warm-up runs under the shim too, since what a program caches may depend on what is defused. */
static bool warm_up(struct recording *recording, const char *parent)
{
    char *const folder = string_format("%s/.warmup", parent);
    bool going = true;
    for (uint64_t index = 0; going && index < recording->plan.warmup_count; index++) {
        going =
            prepare(recording) && run_into(recording, folder, RUN_WARMUP) && !child_interruption();
        folder_delete_runs(folder);
        rmdir(folder);
    }
    free(folder);
    return going;
}

/* `auto` depends on a self-test and on who else uses the counters, so it might choose otherwise. */
static void keep_counter(struct recording *recording, const char *first_folder)
{
    struct run_list first = run_list_new();
    if (run_list_add(&first, first_folder))
        environment_set(recording->plan.environment, SERIES_COUNTER_VARIABLE,
                        run_fact(first.items[0], TRACE_FACT_COUNTER));
    run_list_free(&first);
}

/* The folders' names have one length, because a program's environment holds its folder's name. */
static bool record_series(struct recording *recording, const char *parent)
{
    const uint64_t count = recording->plan.run_count;
    const int32_t digits = MAX(FOLDER_DIGITS, snprintf(NULL, 0, "%" PRIu64, count));
    const bool has_earlier_runs = folder_holds_runs(parent);
    bool going = true;
    for (uint64_t index = 0; going && index < count; index++) {
        if (!prepare(recording))
            return false;
        char *const folder = folder_create_numbered(parent, "", digits);
        if (!folder)
            return stop_with(recording, STATUS_CANNOT_START);
        if (index == 0 && has_earlier_runs)
            message_warning("%s holds earlier runs, which stay unless --overwrite is given; the "
                            "new ones start at %s",
                            parent, folder);
        choose_seed(recording, index);
        going = run_into(recording, folder, RUN_KEPT) && !child_interruption();
        if (going && index == 0 && count > 1)
            keep_counter(recording, folder);
        rmdir(folder); /* if it is empty */
        free(folder);
    }
    return going;
}

static bool has_several_runs(const struct recording_plan *plan)
{
    return plan->warmup_count + MAX(plan->run_count, 1) > 1;
}

/* Returns whether every run of the plan was recorded. */
static bool record_into(struct recording *recording, const char *folder)
{
    const struct recording_plan *const plan = &recording->plan;
    if (has_several_runs(plan) && !plan->make_run && !input_open(&recording->input))
        return stop_with(recording, STATUS_CANNOT_START);
    choose_seed(recording, 0);
    if (!warm_up(recording, folder))
        return false;
    if (plan->overwrite && !folder_delete_runs(folder))
        return stop_with(recording, STATUS_CANNOT_START);
    if (plan->run_count > 0)
        return record_series(recording, folder);
    return prepare(recording) && run_into(recording, folder, RUN_KEPT);
}

/* Unless the user has a folder for them, the translations last as long as the plan. */
static bool record_sharing_translations(struct recording *recording, const char *folder)
{
    static const char variable[] = "DETSHIM_TRANSLATIONS";
    if (*settings.translations || !(has_several_runs(&recording->plan) || recording->plan.make_run))
        return record_into(recording, folder);
    char *const translations = string_format("%s/" TRANSLATIONS_ENTRY "-of-series", folder);
    environment_set(recording->plan.environment, variable, translations);
    const bool finished = record_into(recording, folder);
    environment_set(recording->plan.environment, variable, "");
    folder_remove_scratch(translations);
    return finished;
}

/* The mark is set beforehand, so that it stands even if this process is killed. */
static void mark_unfinished(const char *folder, bool unfinished)
{
    char *const path = string_format("%s/" UNFINISHED_MARK, folder);
    if (unfinished)
        close(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
    else
        unlink(path);
    free(path);
}

static void write_into_mark(const char *folder, const char *reason)
{
    char *const path = string_format("%s/" UNFINISHED_MARK, folder);
    FILE *const mark = fopen(path, "we");
    if (mark) {
        fputs(reason, mark);
        fclose(mark);
    }
    free(path);
}

/* Earlier runs in the folder, or part of a series, must not pass for what was asked. */
static void explain_stop(struct recording *recording, const char *folder, bool had_runs)
{
    const int32_t interruption = child_interruption();
    /* A delegate keeps only whole traces, while a program's own may be empty files. */
    const bool has_partial_run = recording->plan.make_run && recording->folder_count > 0;
    if (recording->plan.run_count > 0 && (interruption || recording->folder_count > 0))
        message_error("the series was %s after starting %zu of %" PRIu64 " runs",
                      interruption ? "interrupted" : "stopped", recording->folder_count,
                      recording->plan.run_count);
    else if (had_runs && folder_holds_runs(folder) && !has_partial_run)
        message_error("no run was recorded; those in %s are from earlier", folder);
    else if (!interruption)
        return;
    stop_with(recording, interruption ? STATUS_SIGNALLED + interruption : STATUS_BAD_INPUT);
}

static void record(struct recording *recording)
{
    const struct recording_plan *const plan = &recording->plan;
    const bool had_runs = plan->folder && folder_holds_runs(plan->folder);
    if (had_runs)
        mark_unfinished(plan->folder, true);
    if (!can_start(recording))
        return;
    if (plan->get_ready && !plan->get_ready(recording)) {
        stop_with(recording, child_interruption() ? STATUS_SIGNALLED + child_interruption()
                                                  : STATUS_BAD_INPUT);
        return;
    }
    char *const folder = create_top_folder(recording);
    if (!folder && plan->make_run) {
        stop_with(recording, STATUS_CANNOT_START);
        return;
    }
    if (!folder) {
        const struct child_request plain = {.path = recording->program, .words = plan->words};
        if (prepare(recording))
            recording->status = program_run(&plain).status;
        if (had_runs)
            explain_stop(recording, plan->folder, true);
        return;
    }
    if (plan->run_count > 0 || plan->make_run)
        mark_unfinished(folder, true);
    const bool finished = record_sharing_translations(recording, folder);
    if (!finished)
        explain_stop(recording, folder, had_runs);
    if (recording->shortfall)
        write_into_mark(folder, recording->shortfall);
    if (finished || !folder_holds_runs(folder))
        mark_unfinished(folder, false);
    if (!plan->folder)
        rmdir(folder); /* if it is empty */
    free(folder);
}

/* Frees the path and the bytes. */
static void write_beside_traces(char *path, struct buffer bytes)
{
    struct output_file file;
    if (bytes.size > 0 && output_file_open(&file, path, FILE_OF_RUN)) {
        fwrite(bytes.data, 1, bytes.size, file.stream);
        output_file_close(&file);
    }
    free(bytes.data);
    free(path);
}

/* The binaries and the inputs may change before anyone looks at the run. */
static void keep_context(struct run *run, const struct operands *inputs)
{
    struct buffer lines = {0};
    for (size_t index = 0; index < inputs->count; index++) {
        const struct named_file file = {run->id, inputs->items[index].digest,
                                        inputs->items[index].path};
        char *const line = named_file_line(&file);
        const size_t length = strlen(line);
        line[length] = '\n';
        memcpy(buffer_extend(&lines, length + 1), line, length + 1);
        APPEND(run->files.items, run->files.count, file);
        free(line);
    }
    write_beside_traces(string_format("%s/%016" PRIx64 NAMED_FILES_SUFFIX, run->path, run->id),
                        lines);
    write_beside_traces(kept_symbols_path(span_of(run->path), run->id),
                        kept_symbols_encode(&run, 1));
}

static void read_back(struct recording *recording, uint64_t start_time)
{
    struct run_list *const list = &recording->list;
    for (size_t folder = 0, index = 0; folder < recording->folder_count; folder++) {
        saved_files_rescue_maps(recording->folders[folder].path, start_time);
        /* A command such as `git clean` may have deleted it. */
        if (!run_list_add(list, recording->folders[folder].path) && recording->plan.run_count > 0)
            stop_with(recording, STATUS_BAD_INPUT);
        for (; index < list->count; index++) {
            if (list->items[index]->start_time < start_time)
                continue;
            keep_context(list->items[index], &recording->folders[folder].inputs);
            APPEND(recording->runs, recording->run_count, list->items[index]);
        }
    }
    if (recording->run_count == 0 && list->count > 0) {
        mark_unfinished(recording->folders[0].path, true);
        explain_stop(recording, recording->folders[0].path, true);
    } else if (recording->run_count < list->count) {
        warnings_add(&list->catalog->warnings,
                     "%s holds earlier runs too, and `aggregate` and `diff` take them all; "
                     "--overwrite replaces them",
                     recording->folders[0].path);
    }
}

struct recording recording_make(struct recording_plan plan)
{
    struct recording recording = {.plan = plan, .list = run_list_new()};
    const uint64_t start_time = (uint64_t)system_clock(CLOCK_REALTIME);
    child_hold_signals();
    record(&recording);
    child_release_signals();
    input_close(&recording.input);
    read_back(&recording, start_time);
    return recording;
}

void recording_free(struct recording *recording)
{
    for (size_t index = 0; index < recording->folder_count; index++) {
        free(recording->folders[index].path);
        free(recording->folders[index].inputs.items);
    }
    free(recording->folders);
    free(recording->runs);
    free(recording->shortfall);
    free(recording->program);
    run_list_free(&recording->list);
}
