#include "shim/launch/standalone.h"

#include "shim/base/auxiliary.h"
#include "shim/base/library.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/hook/hooks.h"
#include "shim/launch/entry.h"
#include "shim/record/regions/marking.h"
#include "shim/syscalls/rules.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#include <asm/prctl.h>
#endif

extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const Elf64_Dyn shim_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

enum { MARKER_NOTE = 1 };

static struct r_debug objects;
static char **no_environment;
static struct lock list_lock;

/* A loader maps a library's segments one by one, and closes the file once all are in place. */
static struct {
    int64_t descriptor; /* of the file whose code was mapped last, or -1 */
    uintptr_t address;
    uint64_t offset;
} mapped_code = {.descriptor = -1};

/* Nothing here may read a pointer in the shim's data before library_relocate has adjusted it. */
void standalone_relocate(void)
{
    const struct library_import imports[] = {
        {"_r_debug", (void (*)(void))(uintptr_t)&objects},
        {"environ", (void (*)(void))(uintptr_t)&no_environment},
        {"__environ", (void (*)(void))(uintptr_t)&no_environment},
        {NULL, NULL},
    };
    char buffer[128];
    struct text problem = text_in(buffer, sizeof buffer);
    library_relocate(&(struct elf_object){(uintptr_t)shim_start, shim_dynamic},
                     &(struct library_needs){imports, "*", .has_unused_tls = true}, &problem);
#if defined(__x86_64__)
    /* The shim's libraries read their stack guard there, until the program sets its own. */
    static uintptr_t thread_block[8];
    SYSTEM_CALL(SYS_arch_prctl, ARCH_SET_FS, thread_block);
#endif
}

/* The list is read without a lock, so an entry is whole before it is linked, and is never freed. */
static const struct link_map *append(const char *path, uintptr_t bias, uintptr_t dynamic)
{
    struct link_map *const object = memory_keep(sizeof *object);
    char *const name = memory_keep_string(path, strlen(path));
    struct link_map *last = objects.r_map;
    if (!object || !name)
        return NULL;
    while (last && last->l_next)
        last = last->l_next;
    *object = (struct link_map){bias, name, dynamic ? (Elf64_Dyn *)(bias + dynamic) : NULL,
                                .l_prev = last};
    __atomic_store_n(last ? &last->l_next : &objects.r_map, object, __ATOMIC_RELEASE);
    return object;
}

void standalone_list_objects(const struct launch *launch)
{
    const Elf64_Ehdr *const vdso = (const Elf64_Ehdr *)auxiliary_value(AT_SYSINFO_EHDR);
    append(launch->program.path, launch->program.bias, launch->program.dynamic);
    if (launch->loader.descriptor >= 0)
        append(launch->loader.path, launch->loader.bias, launch->loader.dynamic);
    if (vdso)
        append("linux-vdso.so.1", (uintptr_t)vdso, elf_find_segment(vdso, PT_DYNAMIC)->p_vaddr);
}

/* The note holds the distance to a variable, and then the name of the marker that it is for. */
static bool connect_marker(uint32_t type, struct span contents, void *unused)
{
    (void)unused;
    int32_t distance = 0;
    if (type != MARKER_NOTE || contents.length <= sizeof distance)
        return true;
    memcpy(&distance, contents.data, sizeof distance);
    const char *const name = contents.data + sizeof distance;
    for (struct hook *const *hook = hooks_begin; hook < hooks_end; hook++)
        if ((*hook)->symbol && strncmp((*hook)->symbol, name, contents.length - 4) == 0)
            *(void (**)(void))(contents.data + distance) = (*hook)->stub;
    return true;
}

static void connect_markers(const struct link_map *object)
{
    const Elf64_Ehdr *const header = object ? module_header(object) : NULL;
    if (header)
        elf_visit_notes(header, object->l_addr, "detshim", connect_marker, NULL);
}

static void before_mmap(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    const uint64_t *const arguments = request->arguments;
    if (arguments[2] & PROT_EXEC && (arguments[3] & (MAP_FIXED | MAP_ANONYMOUS)) == MAP_FIXED)
        mapped_code = (__typeof__(mapped_code)){(int32_t)arguments[4], arguments[0], arguments[5]};
}

static void before_close(struct thread *thread, struct syscall_request *request)
{
    (void)thread;
    static struct elf_file file SPARSE;
    const int64_t descriptor = (int32_t)request->arguments[0];
    if (descriptor != mapped_code.descriptor || descriptor < 0)
        return;
    lock_take(&list_lock);
    mapped_code.descriptor = -1;
    if (segments_read(descriptor, &file) && file.dynamic &&
        file.code_offset == mapped_code.offset) {
        connect_markers(append(file.path, mapped_code.address - file.code, file.dynamic));
        marking_notice_objects();
    }
    lock_release(&list_lock);
}

void standalone_watch_objects(void)
{
    static const struct syscall_rule rules[] = {
        {SYS_mmap, .before = before_mmap},
        {SYS_close, .before = before_close},
        {0},
    };
    syscall_rules_add(rules);
    connect_markers(objects.r_map);
}
