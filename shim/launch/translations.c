#include "shim/launch/translations.h"

#include "shim/base/message.h"
#include "shim/common/listing.h"
#include "shim/common/settings.h"
#include "shim/common/system.h"
#include "shim/core/process.h"
#include "shim/launch/folder.h"
#include "shim/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static char entry[PATH_MAX] SPARSE;
static bool usable;

static bool name_entry(const char *run_folder)
{
    struct text text = text_in(entry, sizeof entry);
    text_format(&text, "%s/" TRANSLATIONS_ENTRY, run_folder);
    if (!*run_folder || text.overflowed)
        entry[0] = '\0';
    return *entry;
}

/* A link's folder stays. */
static void remove_entry(void)
{
    if (SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, entry, 0) != -EISDIR)
        return;
    struct folder_listing folder;
    listing_open(&folder, entry);
    for (const char *name; (name = listing_next(&folder));)
        SYSTEM_CALL(SYS_unlinkat, folder.descriptor, name, 0);
    listing_close(&folder);
    SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, entry, AT_REMOVEDIR);
}

/* Each user has a folder within the named one, and so nothing else there is ever deleted. */
static void make_named_folder(struct text *folder)
{
    folder_make_absolute(folder, settings.translations);
    int64_t result = folder->overflowed ? -ENAMETOOLONG : folder_create(folder, NULL);
    text_format(folder, "/detshim-%ld", SYSTEM_CALL(SYS_geteuid));
    if (result == 0)
        result = SYSTEM_CALL(SYS_mkdirat, AT_FDCWD, folder->data, S_IRWXU);
    if (result == 0 || result == -EEXIST)
        return;
    char buffer[MESSAGE_SIZE];
    struct text problem = text_in(buffer, sizeof buffer);
    text_format(&problem,
                "cannot keep translations in %s: %s; name another folder in DETSHIM_TRANSLATIONS",
                settings.translations, system_error_text(result));
    message_refuse(buffer);
}

/* For `none` the link leads nowhere. */
void translations_link(const char *run_folder)
{
    char buffer[PATH_MAX];
    struct text target = text_in(buffer, sizeof buffer);
    if (span_equals_ignoring_case(span_of(settings.translations), "none"))
        text_append(&target, "/dev/null/none");
    else if (*settings.translations)
        make_named_folder(&target);
    if (!name_entry(run_folder))
        return;
    remove_entry(); /* of a run that was killed */
    if (target.length)
        SYSTEM_CALL(SYS_symlinkat, buffer, AT_FDCWD, entry);
}

void translations_start(bool first_image, bool repeatable_addresses)
{
    usable = name_entry(trace_run.folder) && repeatable_addresses && process.counter->translated;
    if (usable && first_image)
        SYSTEM_CALL(SYS_mkdirat, AT_FDCWD, entry, S_IRWXU);
}

const char *translations_folder(void)
{
    return usable ? entry : NULL;
}

bool translations_outlast_run(void)
{
    char start = 0;
    return SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, entry, &start, 1) > 0;
}

/* Processes that live on find no folder, and do not make it again. */
static void end_with_first_process(enum trace_ending ending)
{
    if (*entry && process.first && ending != TRACE_ENDING_EXEC)
        remove_entry();
}

const struct lifecycle translations_lifecycle = {.image_ending = end_with_first_process};
