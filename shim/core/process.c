#include "shim/core/process.h"

static const bool not_yet;

struct process process = {.recording = &not_yet};
