#ifndef TOOLS_ANALYSIS_PRELOADING_H
#define TOOLS_ANALYSIS_PRELOADING_H

/* Why LD_PRELOAD cannot reach the program, or a script's interpreter, in words that follow "it",
 * such as "is statically linked". NULL if nothing is seen in the way. */
const char *preloading_obstacle(const char *path);

#endif
