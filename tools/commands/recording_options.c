#include "tools/commands/recording_options.h"

#include "shim/common/settings.h"
#include "tools/base/memory.h"

const struct command_option *recording_options_after(const struct command_option *own, size_t count)
{
    struct command_option *options = NULL;
    size_t total = 0;
    while (total < count)
        APPEND(options, total, own[total]);
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (setting->flag)
            APPEND(options, total,
                   (struct command_option){setting->flag, setting->letter, setting->value,
                                           setting->help});
    APPEND(options, total, (struct command_option){0});
    return options;
}

/* A list that is given several times adds up. Of any other setting, the last value holds. */
void recording_options_apply(const struct arguments *arguments, struct environment *environment)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        if (!setting->flag)
            continue;
        const bool adds_up = setting->type == SETTING_LIST || setting->type == SETTING_SET;
        const char *const value = adds_up ? arguments_list(arguments, setting->flag)
                                          : arguments_text(arguments, setting->flag);
        if (value)
            environment_set(environment, setting->variable, setting->value ? value : "1");
    }
}

const char *recording_options_folder(const struct arguments *arguments)
{
    const char *folder = arguments_text(arguments, "output");
    folder = folder ? folder : arguments_text(arguments, "dir");
    if (folder && *folder == '\0')
        usage_error(arguments, "the folder's name is empty");
    folder = folder ? folder : getenv("DETSHIM_DIR");
    return folder && *folder ? folder : NULL;
}
