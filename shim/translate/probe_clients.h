/* The clients of probes, as the rest of the translator asks them. */
#ifndef SHIM_TRANSLATE_PROBE_CLIENTS_H
#define SHIM_TRANSLATE_PROBE_CLIENTS_H

#include "shim/translate/probes.h"

extern const struct probe_client *probe_clients[];
extern size_t probe_client_count;

#define PROBE_CLIENTS_NOTIFY(callback, ...)                                                        \
    do {                                                                                           \
        for (size_t each = 0; each < probe_client_count; each++)                                   \
            if (probe_clients[each]->callback)                                                     \
                probe_clients[each]->callback(__VA_ARGS__);                                        \
    } while (0)

bool probe_clients_allow_sharing(void);
struct block_probes probe_clients_at_block(const struct basic_block *block);
struct branch_probes probe_clients_at_branch(const struct branch_site *site);
struct address_range probe_clients_local_code(uintptr_t pc);
bool probe_clients_may_skip_stub(uintptr_t start);
uintptr_t probe_clients_boundary(uintptr_t pc);

#endif
