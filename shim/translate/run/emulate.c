/* Instructions that the dispatcher carries out for the program: those that would take GS away, and
 * those whose results the client may want to choose. */
#include "shim/translate/run/dispatch.h"

#include "shim/common/system.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/probe_clients.h"
#include "shim/translate/run/probe_state.h"

#include <cpuid.h>
#include <string.h>

static uint64_t *operand_of(struct translated_thread *thread, const struct shape *shape,
                            const uint8_t *bytes)
{
    return &thread->registers[decode_rm_register(shape, bytes)];
}

static uint64_t truncated(uint64_t value, size_t size)
{
    return size == sizeof value ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

/* A 32-bit result clears the upper half of its register; a 16-bit one keeps the rest. */
static void store_result(uint64_t *target, uint64_t value, size_t size)
{
    *target = truncated(value, size) | (size == sizeof(uint16_t) ? *target & ~UINT64_C(0xffff) : 0);
}

static bool is_loadable(uint16_t selector)
{
    bool readable = false;
    __asm__("verr %1" : "=@ccz"(readable) : "r"(selector));
    return readable || selector <= 3;
}

/* What a selector does to the base differs between CPUs, so the selector is really loaded. */
static bool load_gs(struct translated_thread *thread, uint16_t selector)
{
    if (!is_loadable(selector))
        return false;
    signal_hold_all(&thread->base.signals);
    gs_base_write(thread->gs_base);
    __asm__ volatile("mov %0, %%gs" : : "r"((uint32_t)selector) : "memory");
    thread->gs_base = gs_base_read();
    gs_base_write((uintptr_t)thread);
    return true;
}

static bool pop_gs(struct translated_thread *thread, size_t size)
{
    const uintptr_t top = thread->registers[RSP];
    if (!system_is_readable(top, size) || !load_gs(thread, *(const uint16_t *)top))
        return false;
    thread->registers[RSP] += size;
    return true;
}

static void draw(struct translated_thread *thread, const struct shape *shape, uint64_t *target)
{
    const bool seed = shape->kind == INSTRUCTION_RDSEED;
    const struct translate_system_call place = {
        .pc = thread->pc,
        .stack_pointer = thread->registers[RSP],
        .frame_pointer = thread->registers[RBP],
    };
    uint64_t value = 0;
    bool ready = translate_client->draw(thread, seed ? "rdseed" : "rdrand", shape->operand_size,
                                        &place, &value);
    if (!ready && seed)
        __asm__ volatile("rdseed %0" : "=r"(value), "=@ccc"(ready));
    else if (!ready)
        __asm__ volatile("rdrand %0" : "=r"(value), "=@ccc"(ready));
    store_result(target, value, shape->operand_size);
    thread->flags = (thread->flags & ~(uint64_t)FLAGS_ARITHMETIC) | (ready ? FLAG_CARRY : 0);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the instructions write through it. */
static void ask_cpu(enum query_kind kind, uint32_t *values)
{
    if (kind == QUERY_CPUID)
        __cpuid_count(values[0], values[2], values[0], values[1], values[2], values[3]);
    else if (kind == QUERY_RDTSC)
        __asm__ volatile("rdtsc" : "=a"(values[0]), "=d"(values[3]));
    else
        __asm__ volatile("rdtscp" : "=a"(values[0]), "=c"(values[2]), "=d"(values[3]));
}

static void query(struct translated_thread *thread, enum query_kind kind, uint64_t *operand)
{
    uint64_t *const registers = thread->registers;
    struct translate_query asked = {
        .kind = kind,
        .registers = {(uint32_t)registers[RAX], 0, (uint32_t)registers[RCX]},
        .pc = thread->pc,
        .stack_pointer = registers[RSP],
        .frame_pointer = registers[RBP],
    };
    if (!translate_client->query(thread, &asked))
        ask_cpu(kind, asked.registers);
    *(kind == QUERY_RDPID ? operand : &registers[RAX]) = asked.registers[0];
    if (kind == QUERY_CPUID)
        registers[RBX] = asked.registers[1];
    if (kind == QUERY_CPUID || kind == QUERY_RDTSCP)
        registers[RCX] = asked.registers[2];
    if (kind != QUERY_RDPID)
        registers[RDX] = asked.registers[3];
}

/* A fragment that still ends at such an instruction is dropped when a thread next gets there. */
void translate_stop_asking(enum query_kind kind)
{
    translate_suspend();
    decode_as_plain((enum instruction_kind)(INSTRUCTION_CPUID + kind));
    lock_release(&translate_lock);
}

/* A request rotates rdi by 3, 13, 61 and 51 bits, which leaves it as it was, before the exchange.
 * rax points at the request, and rdx has the result that holds unless it is answered. */
static void answer_client_request(struct translated_thread *thread, uintptr_t exchange)
{
    static const uint8_t preamble[] = {0x48, 0xc1, 0xc7, 3,  0x48, 0xc1, 0xc7, 13,
                                       0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51};
    uint8_t before[sizeof preamble];
    const uintptr_t start = exchange - sizeof preamble;
    if ((exchange % memory_page_size < sizeof preamble && !system_is_readable(start, 1)) ||
        memcmp(keys_read(before, start, sizeof before), preamble, sizeof preamble) != 0)
        return;
    probes_hand_over_log(thread);
    thread->registers[RDX] =
        translate_client->client_request(thread, thread->registers[RAX], thread->registers[RDX]);
}

/* False if the instruction would fault. */
static bool carry_out(struct translated_thread *thread, const struct shape *shape,
                      const uint8_t *bytes)
{
    uint64_t *const operand = operand_of(thread, shape, bytes);
    const uint64_t value = truncated(*operand, shape->operand_size);
    switch (shape->kind) {
    case INSTRUCTION_READ_GS_BASE:
        if (segment_base_has_instructions())
            store_result(operand, thread->gs_base, shape->operand_size);
        return segment_base_has_instructions();
    case INSTRUCTION_WRITE_GS_BASE:
        if (!segment_base_has_instructions() || !is_canonical(value))
            return false;
        thread->gs_base = value;
        return true;
    case INSTRUCTION_LOAD_GS:
        return load_gs(thread, (uint16_t)value);
    case INSTRUCTION_POP_GS:
        return pop_gs(thread, shape->operand_size);
    case INSTRUCTION_PAUSE:
    case INSTRUCTION_CLIENT_REQUEST:
        return true;
    case INSTRUCTION_RDRAND:
    case INSTRUCTION_RDSEED:
        draw(thread, shape, operand);
        return true;
    default:
        query(thread, (enum query_kind)(shape->kind - INSTRUCTION_CPUID), operand);
        return true;
    }
}

void emulate_instruction(struct translated_thread *thread, const struct shape *shape,
                         const uint8_t *bytes, bool counted)
{
    if (shape->kind == INSTRUCTION_SYSTEM_CALL)
        system_calls_make(thread, shape->length, counted);
    if (!carry_out(thread, shape, bytes))
        dispatch_leave(thread, "the instruction would fault on the GS register");
    thread->pc += shape->length;
    thread->base.counter.count += counted;
    probes_confirm(thread);
    if (shape->kind == INSTRUCTION_PAUSE && counted)
        PROBE_CLIENTS_NOTIFY(reach_pause, thread);
    if (shape->kind == INSTRUCTION_CLIENT_REQUEST)
        answer_client_request(thread, thread->pc - shape->length);
    dispatch_continue(thread);
}
