#include "shim/record/inputs/inputs.h"

#include "shim/common/settings.h"

static struct input *read_so_far;

COLD static void define_input(struct thread *thread, struct input *input,
                              const struct stack_place *place)
{
    const uint32_t stack = stacks_capture(&thread->stacks, place);
    /* A draw of randomness is noted only if it was not defused. */
    const bool defused = input->defusal != DEFUSE_RANDOM && settings.defuse & input->defusal;
    const char *const source = input->defusal ? settings_name_of_defusal(input->defusal) : "kernel";
    lock_take(&definitions_lock);
    STREAM_WRITE(&definitions, TRACE_INPUT, TEXT(source), TEXT(input->function),
                 NUMBER(input->differs_every_run), NUMBER(defused), NUMBER(stack));
    input->next = read_so_far;
    __atomic_store_n(&read_so_far, input, __ATOMIC_RELEASE);
    lock_release(&definitions_lock);
}

void input_note(struct thread *thread, struct input *input, const struct stack_place *place)
{
    if (UNLIKELY(__atomic_fetch_add(&input->calls, 1, __ATOMIC_RELAXED) == 0))
        define_input(thread, input, place);
}

/* A forked child has yet to read anything. */
static void forget(void)
{
    for (; read_so_far; read_so_far = read_so_far->next)
        read_so_far->calls = 0;
}

static void define_calls(enum trace_ending ending)
{
    (void)ending;
    for (const struct input *input = __atomic_load_n(&read_so_far, __ATOMIC_ACQUIRE); input;
         input = input->next)
        DEFINE(TRACE_INPUT_CALLS, TEXT(input->function),
               NUMBER(input->calls_unknown ? 0 : input->calls));
}

const struct lifecycle inputs_lifecycle = {.file_started = forget, .image_ending = define_calls};
