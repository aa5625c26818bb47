/* Usage: write-trace FOLDER [RUN ID] < SCRIPT
 *
 * Writes trace files with chosen contents, so that the reader is tested on numbers known in
 * advance and without the shim. A line of the script, or a part of one up to `;`, is one of:
 *
 *   a record's name and its fields, as in the table below; %XX in a text stands for a byte
 *   process KEY CREATOR ORDINAL ORIGIN   start another file; the first has key 1
 *   thread KEY CREATOR ORDINAL           start another thread of the process
 *   last COUNT                           the thread's last interval
 *   ending ENDING STATUS [PATH]          by default, exit with status 0
 *   losses BITS
 *   counter SCOPE BLOCK COUNT            a table of the profile, with one row
 *   row ID SCOPE KIND SUBJECT LINK COUNT CALLS PRUNED   likewise
 *   chunk                                put what follows into new chunks
 *   repeat N ...                         do the rest of the line N times */
#include "include/detshim_profile.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_ROOM = 60000, LONGEST_RECORD = 2 * TRACE_MAX_TEXT, MOST_WORDS = 300 };

/* Fields: c a count, n a number, a an address, t a text, m a name that is defined on first use.
 * A number that is left out is 0. */
static const struct record_kind {
    const char *name;
    uint8_t tag;
    const char *fields;
} kinds[] = {
    {"free", TRACE_ROLE_RELEASE, "cca"},
    {"malloc", TRACE_ROLE_ALLOCATE, "ccann"},
    {"memalign", TRACE_ROLE_ALLOCATE_ALIGNED, "ccannn"},
    {"realloc", TRACE_ROLE_RESIZE, "ccanna"},
    {"begin", TRACE_BEGIN, "cm"},
    {"share", TRACE_BEGIN, "cmn"},
    {"end", TRACE_END, "cm"},
    {"mark", TRACE_MARK, "cm"},
    {"random", TRACE_RANDOM, "ccmnnnn"},
    {"note", TRACE_INTERVAL_NOTE, "nnnn"},
    {"order", TRACE_ORDER, "n"},
    {"untranslated", TRACE_UNTRANSLATED, "nt"},
    {"child", TRACE_CHILD, "nnnt"},
    {"future", 0xbf, "t"},
    {"fact", TRACE_FACT, "tt"},
    {"warning", TRACE_WARNING, "t"},
    {"module", TRACE_MODULE, "nttn"},
    {"frame", TRACE_FRAME, "nn"},
    {"stack", TRACE_STACK, "nnnnn"},
    {"thread-name", TRACE_THREAD_NAME, "nt"},
    {"match", TRACE_MARKER_MATCH, "tm"},
    {"input", TRACE_INPUT, "ttnnn"},
    {"reaped", TRACE_REAPED, "n"},
    {"rename", TRACE_RENAME, "mt"},
    {"block", TRACE_BLOCK, "ntn"},
    {"scope", TRACE_SCOPE, "nnm"},
};

struct bytes {
    uint8_t data[CHUNK_ROOM + LONGEST_RECORD];
    uint32_t size;
};

struct stream {
    struct trace_chunk chunk;
    struct bytes records;
    struct trace_address_history addresses;
};

static struct {
    const char *folder;
    uint64_t run_id;
    FILE *file;
    struct trace_header header;
    struct stream definitions;
    struct stream thread;
    char *names[1000];
    uint32_t name_count;
} writer;

static _Noreturn void fail(const char *problem, const char *subject)
{
    fprintf(stderr, "write-trace: %s %s\n", problem, subject);
    exit(EXIT_FAILURE);
}

static uint64_t number_of(const char *word)
{
    return word ? strtoull(word, NULL, 0) : 0;
}

static void put_number(struct bytes *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        bytes->data[bytes->size++] = (uint8_t)(number | 0x80);
    bytes->data[bytes->size++] = (uint8_t)number;
}

static void put_sized(struct bytes *bytes, const void *data, uint32_t size)
{
    put_number(bytes, size);
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

static void put_text(struct bytes *bytes, const char *word)
{
    uint8_t text[TRACE_MAX_TEXT];
    uint32_t size = 0;
    for (; word && *word && size < sizeof text; word += *word == '%' ? 3 : 1)
        text[size++] = *word == '%' ? (uint8_t)strtoul((char[]){word[1], word[2], 0}, NULL, 16)
                                    : (uint8_t)*word;
    put_sized(bytes, text, size);
}

static void put_address(struct bytes *bytes, uint64_t address)
{
    struct trace_address_history *const history = &writer.thread.addresses;
    const int64_t distance = (int64_t)(address - history->previous);
    const int64_t steps = distance / TRACE_ADDRESS_STEP;
    if (history->recent[trace_recent_slot(address)] == address) {
        put_number(bytes, trace_recent_slot(address));
    } else if (distance % TRACE_ADDRESS_STEP == 0) {
        put_number(bytes,
                   TRACE_ADDRESS_FIRST_STEP + (uint64_t)(steps < 0 ? -2 * steps - 1 : 2 * steps));
    } else {
        put_number(bytes, TRACE_ADDRESS_VERBATIM);
        put_number(bytes, address);
    }
    trace_remember_address(history, address);
}

static void flush_chunk(struct stream *stream)
{
    struct trace_chunk *const chunk = &stream->chunk;
    const uint32_t used = stream->records.size;
    const uint32_t room = (used / TRACE_CHUNK_ALIGNMENT + 1) * TRACE_CHUNK_ALIGNMENT;
    memset(stream->records.data + used, 0, room - used);
    chunk->magic = TRACE_CHUNK_MAGIC;
    chunk->size = (uint32_t)sizeof *chunk + room;
    chunk->used = used;
    chunk->seal = used ? (uint64_t)trace_checksum(stream->records.data, used) << 32 | used : 0;
    fwrite(chunk, sizeof *chunk, 1, writer.file);
    fwrite(stream->records.data, 1, room, writer.file);
    stream->records.size = 0;
    stream->addresses = (struct trace_address_history){0};
}

static void flush_chunks(void)
{
    flush_chunk(&writer.definitions);
    flush_chunk(&writer.thread);
}

static void add_record(uint8_t tag, const struct bytes *fields)
{
    struct bytes *const records =
        tag >= TRACE_FACT ? &writer.definitions.records : &writer.thread.records;
    records->data[records->size++] = tag;
    if (tag >= TRACE_FIRST_SIZED_TAG) {
        put_sized(records, fields->data, fields->size);
    } else {
        memcpy(records->data + records->size, fields->data, fields->size);
        records->size += fields->size;
    }
    if (records->size > CHUNK_ROOM)
        flush_chunks();
}

/* Numbers, then a text if there is one. */
static void add_definition(uint8_t tag, const uint64_t *numbers, size_t count, const char *text)
{
    static struct bytes fields;
    fields.size = 0;
    for (size_t index = 0; index < count; index++)
        put_number(&fields, numbers[index]);
    if (text)
        put_text(&fields, text);
    add_record(tag, &fields);
}

static uint64_t name_id(const char *word)
{
    word = word ? word : "";
    for (uint32_t index = 0; index < writer.name_count; index++)
        if (strcmp(writer.names[index], word) == 0)
            return index + 1;
    if (writer.name_count == sizeof writer.names / sizeof *writer.names)
        fail("too many names at", word);
    add_definition(TRACE_NAME, NULL, 0, word);
    writer.names[writer.name_count++] = strdup(word);
    return writer.name_count;
}

static void write_record(const struct record_kind *kind, char *const *words)
{
    static struct bytes fields;
    fields.size = 0;
    for (const char *field = kind->fields; *field; field++, words += *words != NULL) {
        if (*field == 'c')
            writer.thread.chunk.final_count += number_of(*words);
        if (*field == 'a')
            put_address(&fields, number_of(*words));
        else if (*field == 't')
            put_text(&fields, *words);
        else
            put_number(&fields, *field == 'm' ? name_id(*words) : number_of(*words));
    }
    add_record(kind->tag, &fields);
}

static void write_table(struct trace_table table, const void *row)
{
    static struct stream stream = {.chunk.stream = TRACE_TABLE_STREAM};
    memcpy(stream.records.data, &table, sizeof table);
    memcpy(stream.records.data + sizeof table, row, table.row_size);
    stream.records.size = (uint32_t)sizeof table + table.row_size;
    flush_chunk(&stream);
}

static void write_counter(char *const *words)
{
    const uint64_t count = number_of(words[3]);
    write_table((struct trace_table){TRACE_TABLE_COUNTERS, sizeof count,
                                     (uint32_t)number_of(words[2]), (uint32_t)number_of(words[1])},
                &count);
}

static void write_row(char *const *words)
{
    const struct trace_profile_row row = {(uint32_t)number_of(words[2]),
                                          (uint32_t)number_of(words[3]),
                                          (uint32_t)number_of(words[4]),
                                          (uint32_t)number_of(words[5]),
                                          number_of(words[6]),
                                          number_of(words[7]),
                                          number_of(words[8])};
    write_table(
        (struct trace_table){TRACE_TABLE_ROWS, sizeof row, (uint32_t)number_of(words[1]), 0}, &row);
}

static void end_thread(void)
{
    writer.thread.chunk.thread_ended = trace_totals_check(&writer.thread.chunk);
    flush_chunks();
}

static void start_thread(struct trace_identity identity, uint32_t stream)
{
    writer.thread.chunk = (struct trace_chunk){.stream = stream};
    const uint64_t fields[] = {stream,           identity.key,    identity.creator_key,
                               identity.ordinal, identity.origin, 1000 + stream};
    add_definition(TRACE_THREAD, fields, sizeof fields / sizeof *fields, NULL);
}

static void end_process(void)
{
    end_thread();
    writer.header.file_size = (uint64_t)ftell(writer.file);
    writer.header.checksum =
        trace_checksum(&writer.header, offsetof(struct trace_header, checksum));
    writer.header.exit_check = trace_exit_check(writer.header.ending, writer.header.exit_status);
    fseek(writer.file, 0, SEEK_SET);
    fwrite(&writer.header, sizeof writer.header, 1, writer.file);
    if (fclose(writer.file) != 0)
        fail("cannot write into", writer.folder);
    while (writer.name_count > 0)
        free(writer.names[--writer.name_count]);
}

static void obey_line(const char *line);

static void start_process(struct trace_identity identity)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%016" PRIx64 "-%016" PRIx64 TRACE_FILE_SUFFIX, writer.folder,
             writer.run_id, identity.key);
    writer.file = fopen(path, "w");
    if (!writer.file)
        fail("cannot create", path);
    /* An exec keeps the first process's pid, which is all that the tests need of pids. */
    const uint32_t pid = 100 + (identity.origin == TRACE_ORIGIN_EXEC ? 1 : (uint32_t)identity.key);
    writer.header = (struct trace_header){
        TRACE_MAGIC, TRACE_VERSION, sizeof writer.header,       writer.run_id, writer.run_id,
        identity,    pid,           .ending = TRACE_ENDING_EXIT};
    fwrite(&writer.header, sizeof writer.header, 1, writer.file);
    start_thread(identity, 1);
    for (const struct record_kind *kind = kinds; kind->tag < TRACE_FIRST_SIZED_TAG; kind++)
        add_definition(TRACE_FUNCTION, (uint64_t[]){kind->tag, kind->tag}, 2, kind->name);
    obey_line("fact counter instructions:soft; fact unit instructions; fact exact 1; "
              "fact program /bin/sample; fact argument sample; fact aslr off; fact seed 0; "
              "fact defuse random,aslr,purge,thread-start");
}

static struct trace_identity identity_of(char *const *words, uint64_t origin)
{
    return (struct trace_identity){number_of(words[1]), number_of(words[2]),
                                   (uint32_t)number_of(words[3]), (uint32_t)origin};
}

static void obey(char *const *words)
{
    for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++) {
        if (strcmp(words[0], kinds[index].name) == 0) {
            write_record(&kinds[index], words + 1);
            return;
        }
    }
    if (strcmp(words[0], "process") == 0) {
        end_process();
        start_process(identity_of(words, number_of(words[4])));
    } else if (strcmp(words[0], "thread") == 0) {
        end_thread();
        start_thread(identity_of(words, TRACE_ORIGIN_THREAD), writer.thread.chunk.stream + 1);
    } else if (strcmp(words[0], "last") == 0) {
        writer.thread.chunk.final_count += number_of(words[1]);
    } else if (strcmp(words[0], "ending") == 0) {
        writer.header.ending = (uint32_t)number_of(words[1]);
        writer.header.exit_status = (uint32_t)number_of(words[2]);
        snprintf(writer.header.exec_path, TRACE_EXEC_PATH_SIZE, "%s", words[3] ? words[3] : "");
    } else if (strcmp(words[0], "losses") == 0) {
        writer.header.losses = (uint32_t)number_of(words[1]);
    } else if (strcmp(words[0], "counter") == 0) {
        write_counter(words);
    } else if (strcmp(words[0], "row") == 0) {
        write_row(words);
    } else if (strcmp(words[0], "chunk") == 0) {
        flush_chunks();
    } else {
        fail("unknown command", words[0]);
    }
}

static void obey_line(const char *line)
{
    line += strspn(line, " ");
    if (strncmp(line, "repeat ", strlen("repeat ")) == 0) {
        char *rest;
        for (uint64_t count = strtoull(line + strlen("repeat "), &rest, 0); count > 0; count--)
            obey_line(rest);
        return;
    }
    const size_t length = strcspn(line, ";");
    char *const command = strndup(line, length);
    char *words[MOST_WORDS] = {0};
    char *state;
    words[0] = strtok_r(command, " \n", &state);
    for (size_t index = 1; index < MOST_WORDS - 1 && words[index - 1]; index++)
        words[index] = strtok_r(NULL, " \n", &state);
    if (words[0])
        obey(words);
    free(command);
    if (line[length] == ';')
        obey_line(line + length + 1);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        fail("usage:", "write-trace FOLDER [RUN ID] < SCRIPT");
    writer.folder = argv[1];
    writer.run_id = argc > 2 ? number_of(argv[2]) : 1;
    mkdir(writer.folder, S_IRWXU);
    start_process((struct trace_identity){.key = 1});
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;)
        obey_line(line);
    free(line);
    end_process();
    return EXIT_SUCCESS;
}
