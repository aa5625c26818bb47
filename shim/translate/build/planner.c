#include "shim/translate/build/planner.h"

#include "shim/common/system.h"
#include "shim/translate/build/binding.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/diversions.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/pages.h"
#include "shim/translate/thread.h"
#include "shim/x86/common_forms.h"

#include <linux/rseq.h>
#include <sys/mman.h>

enum {
    KINDS_ENDING_FRAGMENT = KINDS_NO_FALL_THROUGH | KINDS_EMULATED | 1 << INSTRUCTION_HALT,
    KINDS_ENDING_BLOCK = KINDS_ENDING_FRAGMENT | KINDS_BRANCH | 1 << INSTRUCTION_POP_FLAGS,
};

static struct {
    uintptr_t start;
    uintptr_t end;
} excluded[64];
static size_t excluded_count;

bool translate_exclude(uintptr_t start, uintptr_t end)
{
    if (excluded_count == ARRAY_LENGTH(excluded))
        return false;
    excluded[excluded_count].start = start;
    excluded[excluded_count].end = end;
    __atomic_store_n(&excluded_count, excluded_count + 1, __ATOMIC_RELEASE);
    return true;
}

bool translate_is_counted(uintptr_t pc)
{
    for (size_t i = 0; i < excluded_count; i++)
        if (pc >= excluded[i].start && pc < excluded[i].end)
            return false;
    return true;
}

/* What is needed only while a plan is made. */
struct planner {
    struct plan *plan;
    size_t available; /* bytes of the program's from the start */
    size_t copied;    /* of those, to the plan */
    bool ends_block;  /* the last step does */
    size_t jump_count;
    uint8_t jumps[FRAGMENT_MOST_STEPS]; /* the steps that are direct jumps */
};

static uint8_t step_at(const struct plan *plan, uintptr_t offset)
{
    size_t index = 0;
    for (size_t left = plan->step_count; left > 1; left -= left / 2)
        index += plan->steps[index + left / 2].offset <= offset ? left / 2 : 0;
    return plan->steps[index].offset == offset ? (uint8_t)index : NO_STEP;
}

static void start_blocks_at_targets(const struct planner *planner)
{
    struct plan *const plan = planner->plan;
    for (size_t i = 0; i < planner->jump_count; i++) {
        struct step *const jump = &plan->steps[planner->jumps[i]];
        if (jump->target - plan->start < plan->size)
            jump->target_step = step_at(plan, jump->target - plan->start);
        if (jump->target_step != NO_STEP)
            plan->steps[jump->target_step].starts_block = true;
    }
}

/* A piece at a time, since most fragments are short and the code is not in the CPU's caches. */
static void copy_more_bytes(struct planner *planner)
{
    enum { PIECE = 64 };
    struct plan *const plan = planner->plan;
    const uintptr_t from = plan->start + planner->copied;
    const size_t left = planner->available - planner->copied;
    const size_t size = left < PIECE ? left : PIECE;
    __builtin_prefetch((const void *)(from + 2 * (size_t)PIECE));
    keys_read(plan->bytes + planner->copied, from, size);
    planner->copied += size;
}

/* A restartable sequence begins by storing the address of its descriptor, which names the very next
 * instruction as the start. */
static bool follows_address(const struct plan *plan)
{
    return plan->step_count && plan->steps[plan->step_count - 1].shape.loads_address &&
           plan->steps[plan->step_count - 1].shape.rip_relative;
}

static bool arms_sequence(const struct plan *plan, const struct step *step)
{
    const struct step *const load = step - 1;
    if (!follows_address(plan) || !step->shape.writes_memory ||
        !(load->shape.written & step->shape.used))
        return false;
    const uintptr_t descriptor = decode_operand_address(&load->shape, plan->bytes + load->offset,
                                                        plan->start + load->offset);
    struct rseq_cs sequence;
    if (descriptor % _Alignof(struct rseq_cs) || !pages_are_resident(descriptor))
        return false;
    keys_read(&sequence, descriptor, sizeof sequence);
    return sequence.start_ip == plan->start + plan->size + step->shape.length;
}

static void find_target(struct plan *plan, struct step *step)
{
    const uint8_t *const bytes = plan->bytes + step->offset;
    const uintptr_t pc = plan->start + step->offset;
    const enum instruction_kind kind = step->shape.kind;
    if (shape_is_in(&step->shape, KINDS_DIRECT_JUMP) || kind == INSTRUCTION_CALL)
        step->target = decode_branch_target(&step->shape, bytes, pc);
    /* The target will be looked up soon, and may well be the next to be translated. */
    cache_prefetch(step->target);
    __builtin_prefetch((const void *)step->target);
    if (shape_is_in(&step->shape, KINDS_INDIRECT))
        binding_make_direct(plan, step);
}

static enum branch_kind branch_kind_of(const struct shape *shape)
{
    return shape_is_in(shape, KINDS_CALL)      ? BRANCH_CALL
           : shape->kind == INSTRUCTION_RETURN ? BRANCH_RETURN
           : shape->kind == INSTRUCTION_LOOP   ? BRANCH_LOOP
                                               : BRANCH_JUMP;
}

static struct branch_probes probes_of(const struct plan *plan, const struct step *step)
{
    /* The served function returns without a return instruction. */
    if (!probe_client_count || !shape_is_in(&step->shape, KINDS_BRANCH) ||
        step->target == translate_client->served_function)
        return (struct branch_probes){0};
    const uintptr_t pc = plan->start + step->offset;
    return probe_clients_at_branch(&(struct branch_site){branch_kind_of(&step->shape), pc,
                                                         pc + step->shape.length, step->target,
                                                         step->indirect, plan->counted});
}

static bool logs_fall_through(uintptr_t pc, uintptr_t target)
{
    return probe_clients_at_branch(
               &(struct branch_site){.kind = BRANCH_FALL_THROUGH, .pc = pc, .target = target})
        .log;
}

static enum obstacle obstacle_of(enum code_kind kind)
{
    return kind == CODE_NONE         ? OBSTACLE_NOT_CODE
           : kind == CODE_UNREADABLE ? OBSTACLE_UNREADABLE
                                     : OBSTACLE_PAGE_AWAY;
}

/* For an instruction that goes on at `address`. Only the first is sure to be needed. */
static enum obstacle obstacle_at(struct plan *plan, uintptr_t address)
{
    size_t size = 1;
    plan->away = address;
    return plan->step_count ? OBSTACLE_PAGE_AWAY : obstacle_of(code_map_look_up(address, &size));
}

static enum obstacle decode_in_full(const struct planner *planner, struct step *step)
{
    struct plan *const plan = planner->plan;
    const enum decode_result result =
        decode(plan->bytes + plan->size, planner->copied - plan->size, &step->shape);
    if (result != DECODE_DONE)
        return result == DECODE_CUT_SHORT  ? obstacle_at(plan, plan->start + planner->available)
               : result == DECODE_TOO_LONG ? OBSTACLE_NOT_CODE
                                           : OBSTACLE_UNKNOWN_INSTRUCTION;
    /* The vDSO's own rdtsc is no question of the program's. */
    if (!plan->counted && shape_is_in(&step->shape, KINDS_QUERY))
        step->shape.kind = INSTRUCTION_PLAIN;
    step->indirect = shape_is_in(&step->shape, KINDS_INDIRECT);
    if (step->shape.kind == INSTRUCTION_UNSUPPORTED ||
        (step->indirect && step->shape.uses_gs && step->shape.used & STOLEN_REGISTERS))
        return OBSTACLE_UNSUPPORTED_INSTRUCTION;
    if (arms_sequence(plan, step)) {
        plan->size = plan->steps[--plan->step_count].offset;
        return OBSTACLE_RESTARTABLE_SEQUENCE;
    }
    const bool names_stolen_register = step->shape.used & STOLEN_REGISTERS;
    plan->names_stolen_register |= names_stolen_register;
    step->verbatim = step->shape.kind == INSTRUCTION_PLAIN && !names_stolen_register &&
                     !step->shape.rip_relative && !step->shape.uses_gs;
    return OBSTACLE_NONE;
}

static void start_step(struct step *step, size_t offset, struct skimmed skimmed, bool starts_block)
{
    *step = (struct step){
        .shape = {.length = (uint8_t)skimmed.length,
                  .kind = skimmed.kind,
                  .immediate_at = (uint8_t)(skimmed.length - skimmed.immediate_size),
                  .immediate_size = skimmed.immediate_size,
                  .writes_memory = skimmed.writes_memory},
        .offset = (uint16_t)offset,
        .target_step = NO_STEP,
        .starts_block = starts_block,
        .verbatim = skimmed.kind == INSTRUCTION_PLAIN,
    };
}

/* Takes the verbatim steps that come next, short of `limit` and `last`, and returns what is known
 * of the instruction after them. Two in three steps are taken here. */
static struct skimmed skim_steps(struct planner *planner, size_t limit, const struct step *last)
{
    struct plan *const plan = planner->plan;
    struct step *step = &plan->steps[plan->step_count];
    size_t size = plan->size;
    bool starts_block = planner->ends_block;
    struct skimmed skimmed;
    for (;; size += skimmed.length, starts_block = false) {
        if (UNLIKELY(planner->copied - size < LONGEST_INSTRUCTION))
            copy_more_bytes(planner);
        skimmed = planner->copied - size < LONGEST_INSTRUCTION
                      ? (struct skimmed){0}
                      : common_forms_skim(plan->bytes + size);
        if (!skimmed.length || skimmed.kind != INSTRUCTION_PLAIN ||
            size + skimmed.length >= limit || step == last)
            break;
        start_step(step++, size, skimmed, starts_block);
    }
    plan->size = size;
    plan->step_count = (size_t)(step - plan->steps);
    planner->ends_block = starts_block;
    return skimmed;
}

/* In changeable code a store may rewrite the very next instruction, so it ends its block. */
static enum obstacle take_step(struct planner *planner, struct skimmed skimmed)
{
    struct plan *const plan = planner->plan;
    struct step *const step = &plan->steps[plan->step_count];
    start_step(step, plan->size, skimmed, planner->ends_block);
    if (UNLIKELY(!skimmed.length || (follows_address(plan) && skimmed.writes_memory))) {
        const enum obstacle obstacle = decode_in_full(planner, step);
        if (obstacle != OBSTACLE_NONE)
            return obstacle;
    }
    planner->ends_block = plan->changeable && step->shape.writes_memory;
    if (!step->verbatim) {
        find_target(plan, step);
        step->probes = probes_of(plan, step);
        if (step->shape.kind == INSTRUCTION_CALL && !step->indirect && plan->counted)
            binding_skip_stub(plan, step);
        planner->ends_block |= shape_is_in(&step->shape, KINDS_ENDING_BLOCK);
        planner->jumps[planner->jump_count] = (uint8_t)plan->step_count;
        planner->jump_count += shape_is_in(&step->shape, KINDS_DIRECT_JUMP);
    }
    plan->size += step->shape.length;
    plan->step_count++;
    return OBSTACLE_NONE;
}

/* An obstacle further on only ends the fragment: the program may never get there. */
static enum obstacle take_steps(struct planner *planner, uintptr_t boundary)
{
    struct plan *const plan = planner->plan;
    const uintptr_t end = plan->start + planner->available;
    bool covered = false;
    const size_t limit =
        cache_next_start(plan->start, end < boundary ? end : boundary, &covered) - plan->start;
    const size_t extra_steps = probe_client_count ? PROBED_BLOCK_EXTRA_STEPS : 0;
    size_t most_steps = FRAGMENT_MOST_STEPS - extra_steps;
    while (plan->size < limit && plan->step_count < most_steps) {
        if (covered && cache_find_instruction(plan->start + plan->size).code)
            break;
        const bool step_by_step = covered || plan->changeable || follows_address(plan);
        const enum obstacle obstacle = take_step(
            planner, skim_steps(planner, step_by_step ? 0 : limit, &plan->steps[most_steps - 1]));
        if (obstacle != OBSTACLE_NONE)
            return plan->step_count ? OBSTACLE_NONE : obstacle;
        if (shape_is_in(&plan->steps[plan->step_count - 1].shape, KINDS_ENDING_FRAGMENT))
            break;
        most_steps -= planner->ends_block ? extra_steps : 0;
    }
    return OBSTACLE_NONE;
}

enum obstacle plan_fragment(struct plan *plan, uintptr_t pc)
{
    plan->start = pc;
    plan->size = plan->step_count = plan->constant_count = 0;
    plan->changeable = plan->names_stolen_register = false;
    plan->guarding_keys = 0;
    plan->counted = translate_is_counted(pc);
    plan->away = pc;
    size_t available = FRAGMENT_MOST_BYTES;
    const enum code_kind kind = code_map_look_up(pc, &available);
    if (!code_is_readable(kind))
        return obstacle_of(kind);
    struct planner planner = {.plan = plan, .available = available, .ends_block = true};
    copy_more_bytes(&planner);

    const uintptr_t detour = diversions_find(pc, plan->bytes, planner.copied);
    plan->continuation = detour ? detour : plan->counted ? pc : translate_client->redirect(pc);
    plan->logs_continuation = plan->continuation != pc && logs_fall_through(pc, plan->continuation);
    if (plan->continuation != pc || pc == translate_client->served_function)
        return OBSTACLE_NONE;

    plan->changeable = kind == CODE_CHANGEABLE;
    plan->guarding_keys = plan->changeable ? keys_guarding(pc, available) : 0;
    const uintptr_t diverted = diversions_next(pc + 1);
    const uintptr_t boundary = probe_clients_boundary(pc);
    const enum obstacle obstacle = take_steps(&planner, diverted < boundary ? diverted : boundary);
    plan->continuation = pc + plan->size;
    if (plan->continuation == boundary)
        plan->logs_continuation = logs_fall_through(pc, boundary);
    start_blocks_at_targets(&planner);
    return obstacle;
}
