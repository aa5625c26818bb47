/* The trace file format: all that the recorder and the reader share. docs/trace-format.md
 * explains it in prose.
 *
 *   file  = trace_header, then chunks up to trace_header.file_size
 *   chunk = trace_chunk, then `used` bytes of records, then unused bytes up to `size`
 *
 * Chunks with one `stream` number, in file order, form a stream. Stream 0 holds definitions and
 * every other stream is one thread. A record never spans chunks.
 *
 * Structures are little-endian. In records a number is an unsigned LEB128, and a text is a number
 * of bytes followed by those bytes, in no particular encoding. */
#ifndef DETSHIM_TRACE_H
#define DETSHIM_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raise it in each release. The loader searches the shim's symbols too, so a program that binds
 * symbols while it runs may count a little differently under another one, and `diff` must warn. */
#define DETSHIM_VERSION "0.2.0"
#define TRACE_MAGIC "DETSHIM"           /* 8 bytes with the terminator */
#define TRACE_FILE_STEM "%016lx-%016lx" /* the run's id and the image's key */
#define TRACE_FILE_SUFFIX ".trace"
/* An empty file, from just before an image's fork or exec until its trace is whole. */
#define TRACE_NOTICE_SUFFIX ".starting"
/* A copy of a plugin whose file is gone. Its stem has the file id of TRACE_MODULE for a key. */
#define TRACE_MODULE_SUFFIX ".module"
/* A copy of the file in which the image named its generated code for perf. */
#define TRACE_MAP_SUFFIX ".map"
#define TRACE_PERF_MAP_PATH "/tmp/perf-%u.map"

enum trace_limits {
    TRACE_VERSION = 1,
    TRACE_CHUNK_MAGIC = 0x4b4e4843, /* "CHNK" */
    TRACE_CHUNK_ALIGNMENT = 8,
    TRACE_MAX_CHUNK_SIZE = 1 << 20,
    TRACE_MAX_TEXT = 4096, /* longer texts are cut */
    TRACE_MAX_FRAMES = 256,
    TRACE_MAX_NUMBER_SIZE = 10,
    TRACE_MAX_FUNCTIONS = 128,
    TRACE_MAX_EVENTS = 64, /* values in one TRACE_EVENTS */
    TRACE_DEFINITION_STREAM = 0,
    TRACE_EXEC_PATH_SIZE = 256,
};

/* How a process image or a thread came to be. */
enum trace_origin {
    TRACE_ORIGIN_FIRST = 0,  /* the run's first process, or a benchmark's */
    TRACE_ORIGIN_FORK = 1,   /* a copy of its creator */
    TRACE_ORIGIN_EXEC = 2,   /* replaced its creator, in the same process */
    TRACE_ORIGIN_SPAWN = 3,  /* vfork or posix_spawn, then exec */
    TRACE_ORIGIN_THREAD = 4, /* a thread */
    TRACE_ORIGIN_VFORK = 5,  /* a child while it borrows its creator's memory; stored as a thread */
    TRACE_ORIGIN_UNSEEN = 6, /* its creation was not seen: `ordinal` is the order of arrival */
};

/* A logical id, which repeats from run to run. An image and its first thread share one. Siblings
 * are in order of creation when sorted by `ordinal`. */
struct trace_identity {
    uint64_t key;
    uint64_t creator_key; /* of the creating thread; 0 for the first process */
    uint32_t ordinal;     /* from 1, among everything that the creator started */
    uint32_t origin;      /* enum trace_origin */
};

enum trace_ending {
    TRACE_ENDING_NONE = 0,            /* killed, crashed or still running */
    TRACE_ENDING_EXIT = 1,            /* exit or return from main */
    TRACE_ENDING_IMMEDIATE_EXIT = 2,  /* _exit or the like: no exit handlers ran */
    TRACE_ENDING_EXEC = 3,            /* with LD_PRELOAD kept */
    TRACE_ENDING_EXEC_UNFOLLOWED = 4, /* with LD_PRELOAD dropped */
};

/* Why records are missing. Any bit makes the run incomplete. */
enum trace_loss {
    TRACE_LOSS_DISK_FULL = 1 << 0,
    TRACE_LOSS_FILE_LIMIT = 1 << 1, /* RLIMIT_FSIZE */
    TRACE_LOSS_MEMORY = 1 << 2,
    TRACE_LOSS_FILE_ERROR = 1 << 3, /* the file was moved or became unwritable */
    TRACE_LOSS_CHILD = 1 << 4,      /* a forked descendant could not create its file */
    TRACE_LOSS_REENTRY = 1 << 5, /* a hook was called while the shim was at work on that thread */
    TRACE_LOSS_SANDBOX = 1 << 6, /* a seccomp filter forbids the shim's system calls */
    TRACE_LOSS_HOOK = 1 << 7,    /* the program has rewritten the start of a hooked function */
};

struct trace_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size; /* offset of the first chunk */
    uint64_t run_id;      /* random; the same in every file of one run */
    uint64_t start_time;  /* of this image, in nanoseconds since 1970 */
    struct trace_identity identity;
    uint32_t pid;
    uint32_t checksum; /* trace_checksum of the bytes before this field */

    /* The rest changes while the process runs. */
    uint64_t file_size; /* end of the last chunk; a shorter file was cut */
    uint32_t losses;    /* enum trace_loss */
    uint32_t ending;    /* enum trace_ending */
    uint32_t exit_status;
    uint32_t exit_check;                  /* trace_exit_check, for the two exit endings */
    char exec_path[TRACE_EXEC_PATH_SIZE]; /* for the two exec endings; terminated */
    uint64_t exec_key;                    /* for TRACE_ENDING_EXEC: the next image's */
};

/* Why an interval's count is not exact. */
enum trace_interval_flag {
    TRACE_FLAG_UNTRANSLATED = 1 << 0, /* the thread had left the translator */
    TRACE_FLAG_COUNTER_OFF = 1 << 1,  /* the counter was not running, or could not be read */
    TRACE_FLAG_RECORDS_LOST = 1 << 2, /* it spans calls that could not be recorded */
    TRACE_FLAG_LATE_START = 1 << 3,   /* the thread ran uncounted before the shim first saw it */
    /* Only for a thread's last interval: it has run on since its totals were stored. */
    TRACE_FLAG_CUT_OFF = 1 << 4,
};

struct trace_chunk {
    uint32_t magic;
    uint32_t stream;
    uint32_t size; /* with this structure; a multiple of TRACE_CHUNK_ALIGNMENT */
    uint32_t used; /* raised only after the records that it covers are whole */
    /* Low half: how many bytes of records are sealed. High half: their trace_checksum, or 0 when
     * none are. A process that is killed leaves its last records unsealed. */
    uint64_t seal;

    /* The thread's totals when last seen; only those of a stream's last chunk matter. What they
     * have beyond the sums of the records is the thread's last interval. They may lag behind the
     * records of a thread that was cut off, and then there is no such interval. */
    uint64_t final_count;
    uint64_t final_interrupts;
    uint32_t final_flags; /* enum trace_interval_flag, for the last interval */
    /* trace_totals_check once the thread has ended. 0: it was cut off by another thread's exit or
     * exec, or by a kill. */
    uint32_t thread_ended;
};

/* A record is a tag byte and fields. From TRACE_FIRST_SIZED_TAG up, a number that gives the size
 * of the fields comes between, so that a reader skips tags and trailing fields that it does not
 * know. Ids of each kind count from 1, in order of definition; 0 means none. An id is defined
 * before any record that uses it is written.
 *
 * `gap` is the count between the thread's previous call and this one, and `inner` the count
 * inside the call. Each is one interval. */
enum trace_tag {
    /* Below this, the tag is the number of an allocator function. See enum trace_role. */
    TRACE_FIRST_SIZED_TAG = 0x80,

    /* In a thread's stream. */
    TRACE_BEGIN = 0x80, /* gap, name id, and optionally enum trace_sharing */
    TRACE_END = 0x81,   /* gap, name id */
    TRACE_MARK = 0x82,  /* gap, name id */
    /* gap, inner, name id of the source, bytes, defused (0 or 1), id of the module that it was
     * drawn for, stack id */
    TRACE_RANDOM = 0x83,
    /* About the next record that has a gap: flags of the gap, flags of the inner interval,
     * interrupts in the gap, interrupts in the inner interval. */
    TRACE_INTERVAL_NOTE = 0x84,
    /* stamp, which holds for the records that follow; 0 before the first. Stamps rise within a
     * thread. Merging threads by stamp keeps the true order of the calls on any one address, with
     * one exception: another thread may be given a block before the resize that released it. With
     * the defusal `schedule` that order holds among all addresses. */
    TRACE_ORDER = 0x85,
    /* frame id, text of the reason. The thread left the translator at that instruction. */
    TRACE_UNTRANSLATED = 0x86,
    /* key, origin (fork or spawn), LD_PRELOAD kept (0 or 1), text of the path (empty for a fork) */
    TRACE_CHILD = 0x87,
    /* About the next marker: how many values, then the values. See enum trace_event_value. */
    TRACE_EVENTS = 0x88,
    /* About the next record, an allocator call: the count that was spent inside it but is in the
     * gaps of the markers before it, as when the allocator's own functions are marked. */
    TRACE_MARKED_PART = 0x98,

    /* In the definition stream. */
    TRACE_FACT = 0xc0,     /* text of the key, text of the value */
    TRACE_WARNING = 0xc1,  /* text */
    TRACE_FUNCTION = 0xc2, /* number, role, text of the symbol */
    TRACE_NAME = 0xc3,     /* text; defines the next name id */
    /* load bias, text of the path, text of the raw build id, loaded by dlopen (0 or 1), and
     * optionally a file id, which is 0 if no copy can have been saved; defines the next module id
     */
    TRACE_MODULE = 0xc4,
    /* module id, address less the load bias; defines the next frame id. The address lies within
     * the instruction meant: for a caller it is the return address less one. */
    TRACE_FRAME = 0xc5,
    /* how many frames, then their ids from the innermost, which is the hooked function's caller;
     * defines the next stack id. Two ids may stand for equal stacks. */
    TRACE_STACK = 0xc6,
    TRACE_THREAD = 0xc7,      /* stream, key, creator key, ordinal, origin, kernel thread id */
    TRACE_THREAD_NAME = 0xc8, /* stream, text; the last one holds */
    /* text of a pattern of DETSHIM_MARKERS, name id of a function that it matched */
    TRACE_MARKER_MATCH = 0xc9,
    /* zigzag of its address less the end of the block before, text with the length of each
     * instruction, and the module id unless it is that of the block before; defines the next id of
     * a basic block */
    TRACE_BLOCK = 0xca,
    /* stream, id of the outer scope, name id of the region that it adds; defines the next scope id
     */
    TRACE_SCOPE = 0xcb,
    /* name id, text. The last one holds for every use of the id, earlier ones too. An empty text
     * withdraws the name: its markers count as never made. */
    TRACE_RENAME = 0xcc,
    /* text of the source, text of the function or instruction, differs in every run (0 or 1),
     * defused (0 or 1), stack id. The image's first reading of an input by that function. */
    TRACE_INPUT = 0xd0,
    /* text of the function, how often it was called (0 if that is not known). Written as the image
       ends; the last holds. */
    TRACE_INPUT_CALLS = 0xd1,
    TRACE_REAPED = 0xd2, /* pid of a child that has been waited for, and so has ended */
    /* turns, instructions spent spinning, events from outside the run: the image's totals. The last
     * holds. */
    TRACE_SCHEDULE = 0xd8,
    /* enum trace_schedule_note, key of the thread, its count, text */
    TRACE_SCHEDULE_NOTE = 0xd9,
};

/* One call of a shared region may be open on several threads, and several times on each. It has no
 * other region within it, and may last until its thread ends. */
enum trace_sharing {
    TRACE_NOT_SHARED = 0,
    TRACE_SHARED_CALL = 1,    /* the call begins */
    TRACE_SHARED_RESUMED = 2, /* it goes on, after a pause or on another thread */
};

enum trace_schedule_note {
    TRACE_SCHEDULE_OUTSIDE = 0,  /* the image's first event from outside by the way that it names */
    TRACE_SCHEDULE_GIVEN_UP = 1, /* for the reason that it gives */
};

/* The fields of an allocator call, by its function's role. A size is what was asked for, UINT64_MAX
 * if that overflows. A call that failed has address 0. A resize that gives address 0 released the
 * old block if the size is 0, and kept it otherwise. */
enum trace_role {
    TRACE_ROLE_RELEASE = 0,          /* gap, inner, address */
    TRACE_ROLE_ALLOCATE = 1,         /* gap, inner, address, size, stack id */
    TRACE_ROLE_ALLOCATE_ALIGNED = 2, /* gap, inner, address, size, stack id, alignment */
    TRACE_ROLE_RESIZE = 3,           /* gap, inner, address, size, stack id, old address */
};

/* The values of TRACE_EVENTS are a thread's running totals, modulo 2^64. A stretch runs from one of
 * its markers to the next. The number of stretches comes first, and then two values for each
 * TRACE_FACT_EVENT, in their order. */
enum trace_event_value {
    TRACE_EVENT_STRETCHES = 0,
    TRACE_EVENT_COUNT = 1,   /* over the stretches that were not dropped */
    TRACE_EVENT_DROPPED = 2, /* stretches for which the count is not known */
    TRACE_EVENT_STRIDE = 2,  /* from one event's values to the next one's */
};

/* An address is stored as a number that refers to earlier ones in the same chunk:
 *
 *   0 to 63   the address is recent[number]
 *   64        the address follows as a second number
 *   65 up     the address is previous + 16 * unzigzag(number - 65)
 *
 * Both sides start each chunk with zeros and call trace_remember_address after every address. */
enum trace_address_code {
    TRACE_RECENT_ADDRESSES = 64,
    TRACE_ADDRESS_VERBATIM = 64,
    TRACE_ADDRESS_FIRST_STEP = 65,
    TRACE_ADDRESS_STEP = 16,
};

struct trace_address_history {
    uint64_t previous;
    uint64_t recent[TRACE_RECENT_ADDRESSES];
};

static inline uint32_t trace_recent_slot(uint64_t address)
{
    return (uint32_t)((address * UINT64_C(0x9e3779b97f4a7c15)) >> 58);
}

static inline void trace_remember_address(struct trace_address_history *history, uint64_t address)
{
    history->previous = address;
    history->recent[trace_recent_slot(address)] = address;
}

/* Reads 8 bytes at a time, the last word padded with zeros. */
static inline uint32_t trace_checksum(const void *data, size_t size)
{
    const uint8_t *const bytes = data;
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            __builtin_memcpy(&word, bytes + at, sizeof word);
        else
            __builtin_memcpy(&word, bytes + at, size - at);
        sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return (uint32_t)sum;
}

/* Never 0. */
static inline uint32_t trace_totals_check(const struct trace_chunk *chunk)
{
    const size_t start = offsetof(struct trace_chunk, final_count);
    return trace_checksum((const uint8_t *)chunk + start,
                          offsetof(struct trace_chunk, thread_ended) - start) |
           1;
}

static inline uint32_t trace_exit_check(uint32_t ending, uint32_t exit_status)
{
    const uint32_t fields[] = {ending, exit_status};
    return trace_checksum(fields, sizeof fields);
}

/* Whether a file with that time of change was written after the image began. Files are dated by a
 * clock that may lag by a tick. */
static inline bool trace_began_before(const struct trace_header *header, uint64_t seconds,
                                      uint64_t nanoseconds)
{
    const uint64_t longest_tick = 10000000;
    return seconds * 1000000000 + nanoseconds + longest_tick >= header->start_time;
}

/* Keys of TRACE_FACT. Values are text. */
#define TRACE_FACT_VERSION "version"
#define TRACE_FACT_COUNTER "counter"
#define TRACE_FACT_UNIT "unit"   /* "instructions", "nanoseconds" or "events" */
#define TRACE_FACT_EXACT "exact" /* "1" if the counter is good to ±1 an interval, else "0" */
#define TRACE_FACT_SERIALIZER "serializer" /* only for counters that are read from a register */
/* For instructions that x86-64 hardware counts, where a page fault may add one: "subtracted",
 * "included", or "free" if the self-test found that one adds nothing. */
#define TRACE_FACT_PAGE_FAULTS "page_faults"
#define TRACE_FACT_CPU "cpu"
#define TRACE_FACT_PROGRAM "program"   /* the path that was executed */
#define TRACE_FACT_ARGUMENT "argument" /* one for each, from argv[0] */
#define TRACE_FACT_CWD "cwd"
#define TRACE_FACT_AFFINITY "affinity" /* such as "0-3,8" */
#define TRACE_FACT_STACK_LIMIT "stack_limit"
#define TRACE_FACT_ENVIRONMENT_SIZE "environment_size"
#define TRACE_FACT_ENVIRONMENT_DIGEST "environment_digest" /* without the DETSHIM_ variables */
/* NAME=XX for each variable of the first process, with 8 bits of a digest of its value. */
#define TRACE_FACT_VARIABLE "variable"
/* What the first process's standard descriptors lead to: "a terminal", "a pipe" and so on. */
#define TRACE_FACT_USER "user" /* "root" or "ordinary" */
#define TRACE_FACT_STDIN "stdin"
#define TRACE_FACT_STDOUT "stdout"
#define TRACE_FACT_STDERR "stderr"
#define TRACE_FACT_STARTED_BY                                                                      \
    "started_by"                 /* "run" if the first process is a child of `detshim`             \
                                  */
#define TRACE_FACT_ASLR "aslr"   /* "off", "on", or "forbidden": on, and it could not be changed */
#define TRACE_FACT_EVENT "event" /* the name of each event of TRACE_EVENTS */
/* The number of the TopDown method, whose events are the last ones; see docs/events.md. */
#define TRACE_FACT_TOPDOWN "topdown"
/* In each image of a run that `detshim bench` made. */
#define TRACE_FACT_HARNESS "harness"
#define TRACE_FACT_SUITE "suite" /* the command that it was given */
#define TRACE_FACT_CAVEAT                                                                          \
    "caveat" /* what the benchmark's region holds beyond the measured part                         \
              */
/* The name of the region that is the image's benchmark. Without it, every region is one. */
#define TRACE_FACT_BENCHMARK "benchmark"
#define TRACE_FACT_ITERATIONS "iterations" /* one for each measured pass of that benchmark */
/* The settings in force, in the syntax of their variables. */
#define TRACE_FACT_HOOKS "hooks"
#define TRACE_FACT_STACK "stack"
#define TRACE_FACT_PROFILE "profile" /* "lines" or "paths"; absent without a profile */
/* "1" once a thread has gone on in the middle of a stack whose outer calls it did not know. */
#define TRACE_FACT_CALLERS_LOST "callers_lost"
#define TRACE_FACT_MARKERS "markers"
#define TRACE_FACT_CALLGRIND "callgrind"
#define TRACE_FACT_SEED "seed"
#define TRACE_FACT_DEFUSE "defuse"
#define TRACE_FACT_RANDOM_FROM "random_from"
#define TRACE_FACT_EVENTS "events"

#endif
