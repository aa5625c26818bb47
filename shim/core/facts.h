/* What makes two runs comparable, written at the start of each file. */
#ifndef SHIM_CORE_FACTS_H
#define SHIM_CORE_FACTS_H

/* Notes what the image started with, before the program can change it. */
void facts_gather(const char *program, char *const *arguments, char *const *environment,
                  const char *aslr);

void facts_write(void);

#endif
