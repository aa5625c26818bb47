#include "shim/translate/probe_clients.h"

#include "shim/base/assert.h"

enum { MOST_CLIENTS = 4 };

const struct probe_client *probe_clients[MOST_CLIENTS];
size_t probe_client_count;

void probes_add_client(const struct probe_client *client)
{
    ASSERT(probe_client_count < MOST_CLIENTS);
    probe_clients[probe_client_count++] = client;
}

bool probe_clients_allow_sharing(void)
{
    for (size_t i = 0; i < probe_client_count; i++)
        if (!probe_clients[i]->allows_sharing)
            return false;
    return true;
}

struct block_probes probe_clients_at_block(const struct basic_block *block)
{
    struct block_probes all = {0};
    for (size_t i = 0; i < probe_client_count; i++) {
        if (!probe_clients[i]->at_block)
            continue;
        const struct block_probes wanted = probe_clients[i]->at_block(block);
        ASSERT(!all.counter || !wanted.counter);
        all.counter |= wanted.counter;
        all.stop |= wanted.stop;
    }
    return all;
}

struct branch_probes probe_clients_at_branch(const struct branch_site *site)
{
    struct branch_probes all = {0};
    for (size_t i = 0; i < probe_client_count; i++) {
        if (!probe_clients[i]->at_branch)
            continue;
        const struct branch_probes wanted = probe_clients[i]->at_branch(site);
        if (wanted.log)
            all.only_if_leaving = wanted.only_if_leaving && !all.log;
        all.log |= wanted.log;
        all.deadline |= wanted.deadline;
    }
    ASSERT(!all.log || site->kind != BRANCH_LOOP);
    return all;
}

struct address_range probe_clients_local_code(uintptr_t pc)
{
    for (size_t i = 0; i < probe_client_count; i++)
        if (probe_clients[i]->local_code)
            return probe_clients[i]->local_code(pc);
    return (struct address_range){0};
}

bool probes_skip_any_stub(uintptr_t start)
{
    (void)start;
    return true;
}

bool probe_clients_may_skip_stub(uintptr_t start)
{
    for (size_t i = 0; i < probe_client_count; i++)
        if (!probe_clients[i]->may_skip_stub || !probe_clients[i]->may_skip_stub(start))
            return false;
    return true;
}

uintptr_t probe_clients_boundary(uintptr_t pc)
{
    uintptr_t lowest = UINTPTR_MAX;
    for (size_t i = 0; i < probe_client_count; i++) {
        const uintptr_t boundary =
            probe_clients[i]->boundary ? probe_clients[i]->boundary(pc) : lowest;
        lowest = boundary < lowest ? boundary : lowest;
    }
    ASSERT(lowest > pc);
    return lowest;
}
