#include "tools/reader/trace/kept_symbols.h"

#include "tools/base/message.h"
#include "tools/reader/symbols/symbol_file.h"
#include "tools/reader/trace/recorded_profile.h"

#include <inttypes.h>

char *kept_symbols_path(struct span folder, uint64_t run_id)
{
    return string_format("%.*s/%016" PRIx64 ".symbols", (int32_t)folder.length, folder.data,
                         run_id);
}

static void add_address(struct symbol_writer *writer, struct code_address address)
{
    symbol_writer_add_place(writer, address.module, address.offset);
}

static void add_profile(struct symbol_writer *writer, struct image *image)
{
    struct recorded_profile profile = recorded_profile_read(image);
    for (size_t number = 0; number < profile.scope_count; number++) {
        const struct profile_scope *const scope = &profile.scopes[number];
        for (size_t index = 0; index < scope->instruction_count; index++) {
            progress_show("Finding names", index, scope->instruction_count);
            add_address(writer, scope->instructions[index].address);
        }
        for (size_t index = 0; index < scope->path_count; index++)
            add_address(writer, scope->paths[index].entry);
        for (size_t index = 0; index < scope->pruned_count; index++)
            add_address(writer, scope->pruned[index].entry);
    }
    recorded_profile_free(&profile);
}

struct buffer kept_symbols_encode(struct run *const *runs, size_t run_count)
{
    struct symbol_writer *const writer = symbol_writer_new();
    for (size_t run = 0; run < run_count; run++) {
        for (size_t index = 0; index < runs[run]->image_count; index++) {
            struct image *const image = runs[run]->images[index];
            for (size_t frame = 1; frame < image->frame_count; frame++) {
                progress_show("Finding names", frame, image->frame_count);
                symbol_writer_add_frame(writer, image->frames[frame]);
            }
            add_profile(writer, image);
        }
    }
    return symbol_writer_finish(writer);
}
