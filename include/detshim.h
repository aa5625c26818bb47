/* Markers for detshim. Nothing needs to be linked, and without the shim they do nothing.
 *
 *     detshim_begin("parse");
 *     ...
 *     detshim_end("parse");
 *
 * Regions nest per thread. A name is copied during the call. In C++, DETSHIM_SCOPE("parse") makes a
 * region of the rest of the block. */
#ifndef DETSHIM_H
#define DETSHIM_H

#ifdef __cplusplus
extern "C" {
#endif

typedef void detshim_marker(const char *name);

/* The address of a marker in the preloaded library, or null. It is read from the global offset
 * table by hand: for a plain weak reference, the linker of a program that is not
 * position-independent would settle on null for good.
 *
 * Nothing is preloaded in a static or musl program. There detshim's launcher puts the address in a
 * variable, which a note tells it of. */
#if defined(__x86_64__)
#define DETSHIM_VARIABLE_(symbol)                                                                  \
    ".ifndef " #symbol "_address\n\t.local " #symbol "_address\n\t.comm " #symbol                  \
    "_address, 8, 8\n"                                                                             \
    "\t.pushsection .note.detshim, \"a\", @note\n\t.balign 4\n"                                    \
    "\t.long 8, 24, 1\n\t.asciz \"detshim\"\n\t.long " #symbol "_address - .\n"                    \
    ".L" #symbol "_name:\n\t.ascii \"" #symbol "\"\n\t.zero 20 - (. - .L" #symbol                  \
    "_name)\n\t.popsection\n.endif\n"
#define DETSHIM_LOAD_(symbol)                                                                      \
    DETSHIM_VARIABLE_(symbol)                                                                      \
    "\t.weak " #symbol "\n\t{movq " #symbol "@GOTPCREL(%%rip), %0"                                 \
    "|mov %0, QWORD PTR " #symbol "@GOTPCREL[rip]}\n\t{orq " #symbol "_address(%%rip), %0"         \
    "|or %0, QWORD PTR " #symbol "_address[rip]}"
#if defined(__GCC_ASM_FLAG_OUTPUTS__)
#define DETSHIM_FIND_(symbol, address)                                                             \
    do {                                                                                           \
        int absent;                                                                                \
        __asm__(DETSHIM_LOAD_(symbol) : "=r"(address), "=@ccz"(absent));                           \
        if (absent)                                                                                \
            return;                                                                                \
        if (!(address))                                                                            \
            __builtin_unreachable();                                                               \
    } while (0)
#else
#define DETSHIM_FIND_(symbol, address) __asm__(DETSHIM_LOAD_(symbol) : "=r"(address) : : "cc")
#endif
#elif defined(__aarch64__)
#define DETSHIM_FIND_(symbol, address)                                                             \
    __asm__(".weak " #symbol "\n\tadrp %0, :got:" #symbol "\n\tldr %0, [%0, :got_lo12:" #symbol    \
            "]"                                                                                    \
            : "=r"(address))
#else
#define DETSHIM_FIND_(symbol, address) ((address) = 0)
#endif

#define DETSHIM_DEFINE_(symbol)                                                                    \
    static __inline__                                                                              \
        __attribute__((always_inline, unused)) void symbol##_if_loaded(const char *name)           \
    {                                                                                              \
        detshim_marker *marker;                                                                    \
        DETSHIM_FIND_(symbol, marker);                                                             \
        if (marker)                                                                                \
            marker(name);                                                                          \
    }

DETSHIM_DEFINE_(detshim_begin)
DETSHIM_DEFINE_(detshim_end)
DETSHIM_DEFINE_(detshim_mark)

/* Opens a region. */
#define detshim_begin detshim_begin_if_loaded
/* Closes the innermost open region of that name. */
#define detshim_end detshim_end_if_loaded
/* Ends one interval and starts the next, so that the point can be named. */
#define detshim_mark detshim_mark_if_loaded

#ifdef __cplusplus
}

namespace detshim
{

/* A region that ends when the object does, also by an exception. The name must live as long. */
class scope
{
  public:
    __attribute__((always_inline)) explicit scope(const char *name) : region_name(name)
    {
        detshim_begin(region_name);
    }
    __attribute__((always_inline)) ~scope()
    {
        detshim_end(region_name);
    }

  private:
    /* Not copyable, in a way that C++98 accepts. */
    scope(const scope &);
    scope &operator=(const scope &);

    const char *region_name;
};

} /* namespace detshim */

#define DETSHIM_JOIN_(first, second) first##second
#define DETSHIM_UNIQUE_(number) DETSHIM_JOIN_(detshim_scope_, number)
#define DETSHIM_SCOPE(name) const ::detshim::scope DETSHIM_UNIQUE_(__COUNTER__)(name)
#endif

#endif
