#include "shim/x86/decode.h"

#include "shim/common/system.h"
#include "shim/x86/common_forms.h"
#include "shim/x86/zydis.h"

#include <string.h>

/* Zydis sees each shape once. A trie over the bytes before the displacement and immediate
 * remembers it. Its edges are hashed, and a node is named by the place of the edge that leads to
 * it.
 */
enum {
    EDGE_BITS = 12,
    EDGE_PLACES = 1 << EDGE_BITS,
    MOST_EDGES = EDGE_PLACES / 4 * 3,
    ROOT = EDGE_PLACES
};

struct edge {
    uint32_t key;   /* the node that it leaves, and a byte; 0 for a free place */
    uint32_t shape; /* at a leaf, its number from 1 */
};

static struct {
    uint32_t edge_count;
    uint32_t shape_count;
    struct edge edges[EDGE_PLACES];
    struct shape shapes[MOST_EDGES];
} trie SPARSE;

static uint32_t plain_kinds = 1U << INSTRUCTION_PAUSE | 1U << INSTRUCTION_CLIENT_REQUEST;

const char *decode_start(void)
{
    common_forms_start();
    return zydis_map();
}

const char *decode_check(void)
{
    return zydis_load();
}

static uint32_t edge_key(size_t node, uint8_t byte)
{
    return (uint32_t)(node + 1) << 8 | byte;
}

/* The edge, or the free place for it. */
static struct edge *find_edge(uint32_t key)
{
    uint32_t place = key * UINT32_C(0x9e3779b1) >> (32 - EDGE_BITS);
    while (trie.edges[place].key && trie.edges[place].key != key)
        place = (place + 1) % EDGE_PLACES;
    return &trie.edges[place];
}

static void remember(const uint8_t *bytes, size_t length, const struct shape *shape)
{
    if (trie.edge_count + length > MOST_EDGES) {
        trie.edge_count = trie.shape_count = 0;
        memset(trie.edges, 0, sizeof trie.edges);
    }
    size_t node = ROOT;
    for (size_t i = 0; i < length; i++) {
        struct edge *const edge = find_edge(edge_key(node, bytes[i]));
        trie.edge_count += !edge->key;
        edge->key = edge_key(node, bytes[i]);
        node = (size_t)(edge - trie.edges);
    }
    trie.shapes[trie.shape_count++] = *shape;
    trie.edges[node].shape = trie.shape_count;
}

static bool recall(const uint8_t *bytes, size_t available, struct shape *shape)
{
    size_t node = ROOT;
    for (size_t i = 0; i < available; i++) {
        const struct edge *const edge = find_edge(edge_key(node, bytes[i]));
        if (edge->shape)
            *shape = trie.shapes[edge->shape - 1];
        if (edge->shape || !edge->key)
            return edge->shape;
        node = (size_t)(edge - trie.edges);
    }
    return false;
}

enum decode_result decode(const uint8_t *bytes, size_t available, struct shape *shape)
{
    if (!recall(bytes, available, shape)) {
        /* A copy, so that what is remembered is what was decoded, whatever other threads write. */
        uint8_t copy[LONGEST_INSTRUCTION];
        available = available < sizeof copy ? available : sizeof copy;
        struct decoding decoding = {.bytes = memcpy(copy, bytes, available),
                                    .available = available};
        zydis_decode(&decoding);
        if (decoding.result != DECODE_DONE)
            return decoding.result;
        *shape = decoding.shape;
        if (decoding.key_length)
            remember(copy, decoding.key_length, shape);
    }
    if (shape_is_in(shape, plain_kinds))
        shape->kind = INSTRUCTION_PLAIN;
    return shape->length <= available ? DECODE_DONE : DECODE_CUT_SHORT;
}

void decode_as_plain(enum instruction_kind kind)
{
    plain_kinds |= 1U << kind;
}

void decode_as_special(enum instruction_kind kind)
{
    plain_kinds &= ~(1U << kind);
}

uint32_t decode_plain_kinds(void)
{
    return plain_kinds;
}

static int32_t read_signed(const uint8_t *bytes, size_t size)
{
    int32_t value = 0;
    if (size == 1)
        return (int8_t)*bytes;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

uintptr_t decode_branch_target(const struct shape *shape, const uint8_t *bytes, uintptr_t pc)
{
    return pc + shape->length +
           (uintptr_t)read_signed(bytes + shape->immediate_at, shape->immediate_size);
}

uintptr_t decode_operand_address(const struct shape *shape, const uint8_t *bytes, uintptr_t pc)
{
    return pc + shape->length + (uintptr_t)read_signed(bytes + shape->modrm_at + 1, 4);
}

uint32_t decode_bytes_popped(const struct shape *shape, const uint8_t *bytes)
{
    uint16_t released = 0;
    memcpy(&released, bytes + shape->immediate_at, shape->immediate_size);
    return released + (uint32_t)sizeof(uintptr_t);
}

uint32_t decode_rm_register(const struct shape *shape, const uint8_t *bytes)
{
    const bool extended = shape->encoding == ENCODING_REX && bytes[shape->encoding_at] & 1;
    return (bytes[shape->modrm_at] & 7U) | (extended ? 8 : 0);
}
