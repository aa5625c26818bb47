/* A libFuzzer target for the readers of traces, packs and kept symbols, and for every analysis and
 * output behind them.
 *
 * Checksums and compression would stop nearly every mutation at the door. So an input is read as it
 * is, and then again with those made right around its contents. */
#include "tools/analysis/blame.h"
#include "tools/export/formats.h"
#include "tools/reader/pack/pack.h"
#include "tools/reader/symbols/symbol_file.h"
#include "tools/reader/trace/run_list.h"
#include "tools/views/aggregate.h"
#include "tools/views/annotate.h"
#include "tools/views/diff.h"
#include "tools/views/dump.h"
#include "tools/views/report.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct memory_file {
    int32_t descriptor;
    char path[32];
};

static struct memory_file file_with(const void *data, size_t size)
{
    struct memory_file file = {.descriptor = memfd_create("input", 0)};
    if (write(file.descriptor, data, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

static void export_everything(const struct totals *totals, FILE *sink)
{
    struct export_request request = {.totals = totals, .stream = sink};
    export_pprof(&request);
    export_callgrind(&request);
    export_folded(&request);
    export_chrome(&request);
    export_bencher(&request);
    export_github_benchmark(&request);
    for (request.table = CSV_RECORDS; request.table < CSV_TABLES; request.table++)
        export_csv(&request);
}

/* Pages go to stdout, which the fuzzer closes. */
static void print_everything(const struct run_list *list, FILE *sink)
{
    const struct filter all = {0};
    struct totals *const totals =
        totals_build(list->items[0], all, TOTALS_WITH_HEAP | TOTALS_WITH_PROFILE);
    const struct view_request requests[] = {
        {OUTPUT_TEXT, sink, 3, "-"}, {OUTPUT_MARKDOWN, sink, 3}, {OUTPUT_JSON, sink}};
    for (size_t index = 0; index < ARRAY_LENGTH(requests); index++)
        report_show(&(struct report){totals, .stacks = true}, requests[index]);
    export_everything(totals, sink);
    totals_free(totals);
    dump_print(list->items[0], (struct filter){.region = "*"}, true, sink);

    struct aggregate aggregate = aggregate_build(list->items, list->count, all, 3);
    aggregate_show(&aggregate, requests[0]);
    aggregate_show(&aggregate, requests[2]);
    aggregate_free(&aggregate);

    struct diff diff = diff_build(list->items, 1, list->count, all);
    struct gate gate = {0};
    gate_add_limit(&gate, "1%");
    gate_judge(&gate, &diff);
    blame_breaches(&gate, &diff);
    struct annotation annotation =
        annotation_of_diff(&diff.profile, (struct annotation_choice){.top = 3});
    annotate_show(
        &(struct annotate_view){
            &annotation, {list->items[0], list->items[1]}, &all, &diff.warnings, .context = 1},
        requests[0]);
    annotation_free(&annotation);
    for (size_t index = 0; index < ARRAY_LENGTH(requests); index++)
        diff_show(&diff, &gate, requests[index]);
    gate_free(&gate);
    diff_free(&diff);
}

/* The two are compared with each other, so that runs which differ are covered too. */
static void read_as_runs(struct buffer first, struct buffer second)
{
    const struct memory_file files[] = {file_with(first.data, first.size),
                                        file_with(second.data, second.size)};
    FILE *const sink = fopen("/dev/null", "w");
    struct run_list list = run_list_new();
    if (run_list_add(&list, files[0].path) &&
        (run_list_add(&list, files[1].path) || run_list_add(&list, files[0].path)))
        print_everything(&list, sink);
    run_list_free(&list);
    fclose(sink);
    close(files[0].descriptor);
    close(files[1].descriptor);
}

static struct buffer resealed(const uint8_t *data, size_t size)
{
    struct buffer trace = {0};
    struct trace_header header;
    buffer_put(&trace, data, size);
    memcpy(&header, data, sizeof header);
    header.checksum = trace_checksum(&header, offsetof(struct trace_header, checksum));
    memcpy(trace.data, &header, sizeof header);
    const uint32_t magic = TRACE_CHUNK_MAGIC;
    for (size_t at = 0; at + sizeof(struct trace_chunk) <= size; at += TRACE_CHUNK_ALIGNMENT)
        if (memcmp(data + at, &magic, sizeof magic) == 0)
            memset(trace.data + at + offsetof(struct trace_chunk, seal), 0, sizeof(uint64_t));
    return trace;
}

static void put_frame(struct buffer *pack, const void *data, size_t size)
{
    const size_t room = ZSTD_compressBound(size);
    const size_t used = ZSTD_compress(buffer_extend(pack, room), room, data, size, 1);
    pack->size -= room - used;
}

/* The input is a block's unpacked size, then its columns. */
static struct buffer pack_around(const uint8_t *data, size_t size)
{
    struct buffer pack = {0};
    struct buffer frame = {0};
    struct pack_block_header block = {ZSTD_MAGIC_SKIPPABLE_START, 2 * sizeof(uint32_t), 0, 0};
    memcpy(&block.unpacked_size, data, sizeof block.unpacked_size);
    put_frame(&frame, data + sizeof block.unpacked_size, size - sizeof block.unpacked_size);
    block.compressed_size = (uint32_t)frame.size;
    put_frame(&pack, &(struct pack_header){PACK_MAGIC, PACK_VERSION}, sizeof(struct pack_header));
    buffer_put(&pack, &block, sizeof block);
    buffer_put(&pack, frame.data, frame.size);
    free(frame.data);
    return pack;
}

static void read_as_symbols(const uint8_t *data, size_t size)
{
    struct buffer symbols = {0};
    buffer_put(&symbols, data, size);
    const uint32_t checksum = trace_checksum(data + 16, size - 16);
    memcpy(symbols.data + 12, &checksum, sizeof checksum);
    const struct memory_file file = file_with(symbols.data, size);
    struct run_list list = run_list_new();
    symbol_file_load(list.catalog, &(struct source){.path = file.path, .size = size});
    run_list_free(&list);
    close(file.descriptor);
    free(symbols.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct buffer raw = {(uint8_t *)data, size, size};
    struct buffer mended = {0};
    if (size >= sizeof(struct trace_header) && memcmp(data, TRACE_MAGIC, sizeof TRACE_MAGIC) == 0)
        mended = resealed(data, size);
    else if (size > 16 && memcmp(data, "DETSYMS", sizeof "DETSYMS") == 0)
        read_as_symbols(data, size);
    else if (size > 16 && data[3] == 0)
        mended = pack_around(data, size);
    read_as_runs(mended.data ? mended : raw, raw);
    free(mended.data);
    return 0;
}
