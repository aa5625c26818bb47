#include "shim/translated.h"

const char *translated_prepare(void)
{
    return "the translator is for x86-64 only";
}

bool translated_start(struct thread *thread)
{
    thread->translated = false;
    return false;
}

void translated_after_fork(const struct thread *thread)
{
    (void)thread;
}

void translated_exclude(uintptr_t start, uintptr_t end)
{
    (void)start, (void)end;
}
