#include "tools/analysis/runtime_blocks.h"

#include "tools/reader/symbols/symbols.h"

#include <fnmatch.h>

/* clang-format off */
/* The starts of modules' names. */
static const char *const loaders[] = {"ld-linux", "ld-2.", "ld-musl", NULL};
static const char *const c_libraries[] = {"libc.so", "libc-2.", "libpthread", NULL};
static const char *const language_libraries[] = {"libstdc++", "libc++", "libgcc_s", "libstd-", NULL};

/* The other lists hold globs of functions, without any leading underscores. */

/* The parts of a runtime that may be linked into the program. */
static const char *const linked_runtime[] = {
    "operator new*", "std::*", "<std::*", "alloc::*", "<alloc::*", "core::*", "<core::*",
    "rust_*alloc*", "rdl_*", "rustc::*", NULL};

/* These call the program, whose functions may be inlined into them. */
static const char *const gateways[] = {
    "*__rust_begin_short_backtrace*", "libc_start_*", "start_thread", NULL};

/* What is allocated under these belongs to the runtime. The first names are reserved, and so are
 * taken in any module. */
static const char *const keepers_anywhere[] = {
    "IO_*file_doallocate", "GLOBAL__sub_I_eh_alloc.cc", "dl_allocate_tls*", "dl_non_dynamic_init",
    "dl_init_paths", "dl_important_hwcaps", "new_exitfn", "cxa_thread_atexit*",
    /* glibc's, in a static program. */
    "dl_get_origin", "dl_new_object", "dl_find_object_init", "nl_load_locale*", "nl_make_l10nflist",
    "nl_intern_locale_data", "tzfile_*", "tzstring*", NULL};
static const char *const keepers[] = {
    /* Streams' buffers, locales, messages and character sets. */
    "IO_default_doallocate", "IO_*default_pbackfail", "setlocale", "nl_*", "*textdomain*",
    "*gettext", "strerror*", "strsignal", "wcsmbs_load_conv", "gconv_*conf*",
    "mb*towc*", "mb*len", "wc*tomb*", "btowc", "wctob",
    /* Time zones. */
    "tz*", "localtime*", "gmtime*", "mktime*", "timegm", "timelocal", "ctime*", "strftime*",
    /* Name services. */
    "nss_*", "getpw*", "getgr*", "getsp*", "gethostby*", "getservby*", "getprotoby*", "getlogin*",
    "resolv_co*", "res_vinit", "check_pf",
    /* The process's and threads' own state. */
    "*atexit", "on_exit", "register_atfork", "setenv", "putenv", "add_to_environ", "ttyname",
    "getmntent", "pthread_setspecific", "dlerror*", "dlopen*", "dlsym*", "register_printf_*",
    /* C++. */
    "std::ios_base::sync_with_stdio*", "std::ios_base::Init::*", "std::locale::_S_initialize*",
    "cxa_get_globals",
    /* Rust. */
    "std::rt::lang_start_internal*", "std::sys*::stack_overflow::*", "std::io::stdio::std*",
    "std::io::stdio::_print", "std::io::stdio::cleanup", "std::thread::current*",
    "std::sys*::thread_info::*", "std::sys*::thread_local*::register*",
    "std::sync::mpmc::context::Context::new", NULL};
/* clang-format on */

/* A function of libc that ends in a jump leaves no frame, and a stripped libc has no name for the
 * one that takes its place. Those that hand out a block, such as fopen and opendir, allocate it
 * within this many frames. Deeper ones, such as localtime, load tables. */
enum { DEEPEST_UNNAMED_GIFT = 2 };

static bool matches_any(const char *text, const char *const *globs)
{
    for (; text && *globs; globs++)
        if (fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

static bool is_among(const struct module *module, const char *const *starts)
{
    while (*starts && !string_after(module->name, *starts))
        starts++;
    return *starts;
}

bool module_is_runtime(const struct module *module)
{
    return is_among(module, c_libraries) || is_among(module, loaders) ||
           is_among(module, language_libraries);
}

/* Only the frames up to the program's first are looked at. The loader among them is allocating for
 * itself, or running a runtime's constructor. */
bool runtime_keeps_blocks_of(const struct stack *stack)
{
    bool entered_unnamed_libc = false;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        const struct module *const module = stack->frames[depth]->key.module;
        if (is_among(module, loaders))
            return true;
        const char *const symbol = frame_function(stack->frames[depth]);
        const char *const function = symbol ? symbol + strspn(symbol, "_") : NULL;
        if (function != symbol && matches_any(function, keepers_anywhere))
            return true;
        if (matches_any(function, gateways))
            return false;
        if (!module_is_runtime(module) && !matches_any(function, linked_runtime))
            return entered_unnamed_libc && depth > DEEPEST_UNNAMED_GIFT;
        if (matches_any(function, keepers))
            return true;
        entered_unnamed_libc = !function && is_among(module, c_libraries);
    }
    return false;
}
