/* The markers of include/detshim.h. */
#include "shim/hook/hooks.h"
#include "shim/record/regions/markers.h"

#define MARKER(name, edge)                                                                         \
    static void enter_##name(struct thread *thread, struct call *call)                             \
    {                                                                                              \
        markers_record_text(thread, edge, (const char *)call->arguments[0]);                       \
    }                                                                                              \
    HOOK(name, .enter = enter_##name)

MARKER(detshim_begin, TRACE_BEGIN);
MARKER(detshim_end, TRACE_END);
MARKER(detshim_mark, TRACE_MARK);
