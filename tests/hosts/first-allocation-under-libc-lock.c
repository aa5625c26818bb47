/* Each thread's first allocation is made by libc while it holds a lock: the thread's own, the
 * environment's, the time zone's, the loader's, or that of the exit or fork handlers. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

static pthread_key_t late_key;

static void nothing(void)
{
}
static bool ask_for_own_stack(void)
{
    pthread_attr_t attributes;
    return !pthread_getattr_np(pthread_self(), &attributes);
}
static bool set_variable(void)
{
    return !setenv("TZ", "ABC-3", 1);
}
static bool read_time_zone(void)
{
    tzset();
    return !strcmp(tzname[0], "ABC");
}
static bool load_library(void)
{
    return dlopen("libresolv.so.2", RTLD_NOW) != NULL;
}
static bool add_exit_handlers(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(!atexit(nothing));
    return true;
}
static bool add_fork_handlers(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(!pthread_atfork(nothing, nothing, nothing));
    return true;
}
static bool set_late_key(void)
{
    return !pthread_setspecific(late_key, &late_key) && pthread_getspecific(late_key) == &late_key;
}

static void *body(void *action)
{
    return ((bool (*)(void))action)() ? action : NULL;
}

int main(void)
{
    bool (*const actions[])(void) = {ask_for_own_stack, set_variable,      read_time_zone,
                                     load_library,      add_exit_handlers, add_fork_handlers,
                                     set_late_key};
    /* Values of the first 32 keys need no allocation. */
    for (int i = 0; i < 40; i++)
        CHECK(!pthread_key_create(&late_key, NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(actions); i++) {
        pthread_t thread;
        void *result;
        CHECK(!pthread_create(&thread, NULL, body, (void *)actions[i]));
        CHECK(!pthread_join(thread, &result) && result);
    }
    puts("ok");
}
