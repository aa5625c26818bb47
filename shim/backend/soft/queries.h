/* The instructions that ask about the CPU. Under `cpu` the model answers them. */
#ifndef SHIM_BACKEND_SOFT_QUERIES_H
#define SHIM_BACKEND_SOFT_QUERIES_H

#include "shim/translate/translate.h"

/* Before the translator starts. */
void queries_start(void);

/* The translator's callback; see translate.h. The second also records the reading as an input. */
bool queries_answer(void *thread, struct translate_query *query);
bool queries_note_and_answer(void *thread, struct translate_query *query);

#endif
