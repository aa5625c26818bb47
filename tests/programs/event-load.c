/* event-load STEP AMOUNT...: takes the steps in turn, for `detshim stat` to count.
 *
 *   touch PAGES   spin ROUNDS   sleep MILLISECONDS   exit STATUS
 *   thread PAGES, child PAGES: another thread or process touches them */
#include "tests/events/work.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

static void *touch_on_thread(void *pages)
{
    touch_pages((size_t)pages);
    return NULL;
}

static void take_step(const char *step, uint64_t amount)
{
    pthread_t thread;
    if (strcmp(step, "touch") == 0) {
        touch_pages(amount);
    } else if (strcmp(step, "spin") == 0) {
        spin(amount);
    } else if (strcmp(step, "sleep") == 0) {
        usleep((useconds_t)amount * 1000);
    } else if (strcmp(step, "thread") == 0) {
        if (pthread_create(&thread, NULL, touch_on_thread, (void *)amount) != 0)
            abort();
        pthread_join(thread, NULL);
    } else if (strcmp(step, "child") == 0) {
        if (fork() == 0) {
            touch_pages(amount);
            _exit(0);
        }
        wait(NULL);
    } else {
        exit((int)amount);
    }
}

int main(int count, char **words)
{
    for (int index = 1; index + 1 < count; index += 2)
        take_step(words[index], strtoull(words[index + 1], NULL, 10));
    return 0;
}
