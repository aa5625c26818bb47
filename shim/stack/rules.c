/* libunwind is never let loose on a real stack. It takes one step through its remote interface, in
 * which registers and loaded words are symbols, and the result is read back as a rule. So it takes
 * no loader lock, opens no pipe, keeps no cache to go stale, and cannot fault. */
#include "shim/stack/rules.h"

#include "shim/base/library.h"
#include "shim/base/memory.h"
#include "shim/stack/quirks.h"
#include "shim/stack/unwind_index.h"

#include <libunwind.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#define UNWIND_LIBRARY "libunwind-x86_64.so.8"
enum { PROGRAM_COUNTER = UNW_X86_64_RIP, FRAME_POINTER = UNW_X86_64_RBP, LINK_REGISTER = -1 };
#else
#define UNWIND_LIBRARY "libunwind-aarch64.so.8"
/* Here UNW_REG_IP means the link register, which after a step holds the return address. */
enum {
    PROGRAM_COUNTER = UNW_AARCH64_PC,
    FRAME_POINTER = UNW_AARCH64_X29,
    LINK_REGISTER = UNW_AARCH64_X30
};
#endif

#define QUOTE(name) #name
#define SYMBOL_NAME(name) QUOTE(name)

/* A symbolic value is its symbol's number times 2^SYMBOL_SHIFT plus a small offset. */
enum symbol {
    SYMBOL_STACK_POINTER = 1,
    SYMBOL_FRAME_POINTER,
    SYMBOL_LINK,
    SYMBOL_OTHER,
    SYMBOL_FIRST_LOAD
};
enum { SYMBOL_SHIFT = 54, MOST_LOADS = 64 };

enum { MOST_EXTRA_WORDS = 1 };
enum table_word { TABLE_NAME, TABLE_BASE, TABLE_LENGTH, TABLE_DATA, TABLE_WORDS };

/* unw_dyn_info_t for a table in another address space. libunwind 1.6 put one more word before the
 * table's own and kept its soname, so the installed library may differ from the build's headers. */
struct remote_table {
    uint64_t links[2];
    uint64_t start;
    uint64_t end;
    uint64_t global_pointer;
    int32_t format;
    int32_t padding;
    uint64_t words[MOST_EXTRA_WORDS + TABLE_WORDS];
};

struct trial {
    const struct module *module;
    uintptr_t address;
    const int32_t *entries; /* of the module's index, once that is found usable */
    uint32_t entry_count;
    uint64_t loads[MOST_LOADS]; /* the symbolic address of each */
    uint32_t load_count;
    struct unwind_rule rule;
};

static struct {
    struct library library;
    bool awaits_linking;
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_init_remote) *start;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    int (*search_table)(unw_addr_space_t space, unw_word_t address, struct remote_table *table,
                        unw_proc_info_t *info, int need_unwind_info, void *trial);
    unw_addr_space_t space;
    uint32_t extra_words; /* in its struct remote_table */
} libunwind;

static uint64_t value_of(uint64_t symbol)
{
    return symbol << SYMBOL_SHIFT;
}

static uint64_t symbol_of(uint64_t value)
{
    return (value + (UINT64_C(1) << 31)) >> SYMBOL_SHIFT;
}

/* Any error but "no information", after which libunwind would guess. */
static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct trial *const trial = argument;
    const struct module *const module = trial->module;
    const struct unwind_index *const index = module->unwind_index;
    if (!index || index->version != 1 || !index->count ||
        (index->section_encoding & ENCODED_SIZE_MASK) != ENCODED_UNSIGNED_32 ||
        index->count_encoding != ENCODED_UNSIGNED_32 ||
        index->table_encoding != ENCODED_SIGNED_32_FROM_INDEX || address < module->start ||
        address >= module->end)
        return -UNW_EINVAL;
    trial->entries = index->table;
    trial->entry_count = index->count;
    struct remote_table table = {
        .start = module->start, .end = module->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    uint64_t *const words = table.words + libunwind.extra_words;
    words[TABLE_BASE] = (uintptr_t)index;
    words[TABLE_LENGTH] = index->count;
    words[TABLE_DATA] = (uintptr_t)index->table;
    return libunwind.search_table(space, address, &table, info, need_unwind_info, argument) < 0
               ? -UNW_EINVAL
               : 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the type. */
static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    struct trial *const trial = argument;
    (void)space, (void)write;
    if (!symbol_of(address)) {
        /* Outside the module and its index it only follows pointers to personality routines. */
        *value = 0;
        if ((address >= trial->module->start && address < trial->module->end) ||
            address - (uintptr_t)trial->entries < trial->entry_count * sizeof(uint64_t))
            memcpy(value, (const void *)address, sizeof *value);
        *value = quirks_hide_signing(trial->module, trial->entries, trial->entry_count,
                                     trial->address, address, *value);
        return 0;
    }
    uint32_t load = 0;
    while (load < trial->load_count && trial->loads[load] != address)
        load++;
    if (load == MOST_LOADS)
        return -UNW_ENOMEM;
    trial->loads[load] = address;
    trial->load_count += load == trial->load_count;
    *value = value_of(SYMBOL_FIRST_LOAD + load);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t name, unw_word_t *value, int write,
                           void *argument)
{
    (void)space, (void)write;
    *value = name == PROGRAM_COUNTER ? ((const struct trial *)argument)->address
             : name == UNW_REG_SP    ? value_of(SYMBOL_STACK_POINTER)
             : name == FRAME_POINTER ? value_of(SYMBOL_FRAME_POINTER)
             : name == LINK_REGISTER ? value_of(SYMBOL_LINK)
                                     : value_of(SYMBOL_OTHER);
    return 0;
}

/* `loaded` is the one load that a rule can make, or 0. */
static struct rule_operand operand_for(uint64_t value, uint64_t loaded)
{
    const uint64_t symbol = symbol_of(value);
    const int64_t offset = (int64_t)(value - value_of(symbol));
    const enum rule_base base = offset != (int32_t)offset        ? BASE_NONE
                                : symbol == SYMBOL_STACK_POINTER ? BASE_STACK_POINTER
                                : symbol == SYMBOL_FRAME_POINTER ? BASE_FRAME_POINTER
                                : loaded && symbol == loaded     ? BASE_LOADED
                                                                 : BASE_NONE;
    return (struct rule_operand){(int32_t)offset, (uint8_t)base};
}

/* Where a value was loaded from. */
static struct rule_operand slot_of(const struct trial *trial, uint64_t value, uint64_t loaded)
{
    const uint64_t load = symbol_of(value) - SYMBOL_FIRST_LOAD;
    if (load >= trial->load_count || value != value_of(symbol_of(value)))
        return (struct rule_operand){0};
    return operand_for(trial->loads[load], loaded);
}

static void try_step(void *argument)
{
    struct trial *const trial = argument;
    unw_cursor_t cursor;
    unw_word_t stack_pointer = 0;
    unw_word_t return_address = 0;
    unw_word_t frame_pointer = 0;
    if (libunwind.start(&cursor, libunwind.space, trial) < 0 || libunwind.step(&cursor) <= 0 ||
        libunwind.get_register(&cursor, UNW_REG_SP, &stack_pointer) < 0 ||
        libunwind.get_register(&cursor, UNW_REG_IP, &return_address) < 0)
        return;
    libunwind.get_register(&cursor, FRAME_POINTER, &frame_pointer);
    struct unwind_rule rule = {0};
    rule.loaded_from = slot_of(trial, value_of(symbol_of(stack_pointer)), 0);
    const uint64_t loaded = rule.loaded_from.base ? symbol_of(stack_pointer) : 0;
    rule.stack_pointer = operand_for(stack_pointer, loaded);
    rule.return_slot = return_address == value_of(SYMBOL_LINK)
                           ? (struct rule_operand){.base = BASE_UNCHANGED}
                           : slot_of(trial, return_address, loaded);
    rule.frame_pointer_slot = frame_pointer == value_of(SYMBOL_FRAME_POINTER)
                                  ? (struct rule_operand){.base = BASE_UNCHANGED}
                                  : slot_of(trial, frame_pointer, loaded);
    if (rule.return_slot.base)
        trial->rule = rule;
}

struct unwind_rule rule_at(const struct module *module, uintptr_t address)
{
    struct trial trial = {.module = module, .address = address};
    if (quirks_signal_rule(module, address, &trial.rule) || !module)
        return trial.rule;
    rules_prepare();
    if (libunwind.space)
        library_call(try_step, &trial);
    return trial.rule;
}

static void *map_memory(void *address, size_t size)
{
    (void)address;
    void *const memory = memory_map(size, PROT_READ | PROT_WRITE);
    return memory ? memory : MAP_FAILED;
}

/* Later versions map their memory through syscall(). */
static void *make_system_call(int64_t number, void *address, size_t size)
{
    return number == SYS_mmap ? map_memory(address, size) : MAP_FAILED;
}

/* Also stands for sysconf, which is asked nothing else. */
static size_t page_size(void)
{
    return memory_page_size;
}

static int64_t do_nothing(void)
{
    return 0;
}

static void create_space(void *unused)
{
    (void)unused;
    /* A later libunwind copies more accessors than these headers know. */
    struct {
        unw_accessors_t known;
        uintptr_t later[8];
    } accessors = {.known = {
                       .find_proc_info = find_procedure,
                       .put_unwind_info = release_procedure,
                       .get_dyn_info_list_addr = find_dynamic_list,
                       .access_mem = access_memory,
                       .access_reg = access_register,
                   }};
    libunwind.space = libunwind.create_space(&accessors.known, 0);
}

#define FIND(member, function)                                                                     \
    (libunwind.member = (__typeof__(libunwind.member))elf_find_address(&libunwind.library.object,  \
                                                                       SYMBOL_NAME(function)))

/* Finds the layout of the table by stepping from the start of one of the shim's own functions. With
 * the wrong one libunwind finds nothing, and it reads memory only through access_memory. */
static bool find_table_layout(void)
{
    const struct module shim = module_of_shim();
    for (uint32_t words = MOST_EXTRA_WORDS + 1; words--;) {
        libunwind.extra_words = words;
        if (rule_at(&shim, (uintptr_t)do_nothing).stack_pointer.base == BASE_STACK_POINTER)
            return true;
    }
    return false;
}

const char *rules_start(void)
{
    const char *const problem = library_map(&libunwind.library, UNWIND_LIBRARY);
    libunwind.space = NULL;
    libunwind.awaits_linking = !problem;
    return problem;
}

const char *rules_prepare(void)
{
    static const struct library_import imports[] = {
        LIBRARY_IMPORT("mmap", map_memory),
        LIBRARY_IMPORT("mmap64", map_memory),
        LIBRARY_IMPORT("syscall", make_system_call),
        LIBRARY_IMPORT("getpagesize", page_size),
        LIBRARY_IMPORT("sysconf", page_size),
        LIBRARY_IMPORT("getenv", do_nothing),
        LIBRARY_IMPORT("__getauxval", do_nothing),
        LIBRARY_IMPORT("getauxval", do_nothing),
        {NULL, NULL},
    };
    /* They serve its local interface, files and symbol names, locks, and giving memory back. */
    static const struct library_needs needs = {
        imports,
        "_U* __tls_get_addr dl_iterate_phdr dl*sym mincore msync pipe* getpid getcontext "
        "setcontext sigreturn "
        "open* __open*_2 close read __read_chk write fcntl* *stat *stat64 lzma_* uncompress "
        "inflate* crc32 "
        "st[rp]cpy strncpy strcat strdup strerror __st[rp]*_chk *printf *printf_chk "
        "sig*set sigprocmask pthread_* free munmap",
        .has_unused_tls = true,
    };
    if (!libunwind.awaits_linking)
        return NULL;
    libunwind.awaits_linking = false;
    const char *const problem = library_link(&libunwind.library, &needs);
    if (problem)
        return problem;
    if (FIND(create_space, unw_create_addr_space) && FIND(start, unw_init_remote) &&
        FIND(step, unw_step) && FIND(get_register, unw_get_reg) &&
        FIND(search_table, UNW_OBJ(dwarf_search_unwind_table)))
        library_call(create_space, NULL);
    if (libunwind.space && find_table_layout())
        return NULL;
    libunwind.space = NULL;
    return UNWIND_LIBRARY " cannot step through a known function; install libunwind 1.2 to 1.8";
}
