#include "shim/translate/share/dormant.h"

#include "shim/common/system.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/known_targets.h"
#include "shim/translate/share/origins.h"

enum { MOST_MODULES = 256, PREFETCH_DISTANCE = 8 };

struct module {
    struct address_range extent; /* empty if the place is free */
    uint32_t newest;             /* fragment, from which `next_in_module` leads to older ones */
    uint32_t fragment_count;
    bool dormant;
    bool early; /* it was mapped before the snapshot was loaded */
};

struct area dormant_modules = {.moves = true};

static uintptr_t early_starts[MOST_MODULES];
static size_t early_count;

static struct module *module_at(size_t number)
{
    return (struct module *)dormant_modules.base + number;
}

static uint16_t module_count(void)
{
    return (uint16_t)(dormant_modules.used / sizeof(struct module));
}

static bool holds(const struct module *module, uintptr_t address)
{
    return address >= module->extent.start && address < module->extent.end;
}

static void note_early(struct address_range extent, void *unused)
{
    (void)unused;
    if (early_count < MOST_MODULES)
        early_starts[early_count++] = extent.start;
}

static bool is_early(struct address_range extent)
{
    for (size_t i = 0; i < early_count; i++)
        if (early_starts[i] == extent.start)
            return true;
    return false;
}

void dormant_start(void)
{
    early_count = 0;
    code_map_visit(note_early, NULL);
    dormant_modules.used = 0;
}

/* The program's code is scattered and not yet in the CPU's caches, so it is fetched ahead. */
static void wake(struct module *module)
{
    struct address_range extent = {0};
    uint32_t number = module->newest;
    for (uint32_t left = module->fragment_count; left; left--) {
        if (number >= PREFETCH_DISTANCE) {
            const struct fragment *const later = cache_fragment(number - PREFETCH_DISTANCE);
            cache_prefetch(later->start);
            for (size_t offset = 0; offset < later->size + (size_t)CACHE_LINE; offset += CACHE_LINE)
                __builtin_prefetch((const void *)(later->start + offset));
        }
        cache_revive(cache_fragment(number), origins_check(cache_fragment(number), &extent));
        number = origin_of(number)->next_in_module;
    }
    module->dormant = false;
    known_targets_offer_again();
}

void dormant_take_over(void)
{
    for (uint32_t number = 0; number < cache_fragment_count(); number++) {
        cache_fragment(number)->dropped = true;
        cache_fragment(number)->in_tables = false;
    }
    for (struct module *module = module_at(0); module < module_at(module_count()); module++) {
        module->dormant = module->fragment_count;
        if (module->early)
            wake(module);
    }
}

bool dormant_wake(uintptr_t address)
{
    bool woken = false;
    for (struct module *module = module_at(0); module < module_at(module_count()); module++) {
        size_t size = 1;
        if (module->dormant && holds(module, address) &&
            code_is_readable(code_map_look_up(address, &size))) {
            wake(module);
            woken = true;
        }
    }
    return woken;
}

/* Finds or adds the module that is awake at the address. */
static uint16_t module_for(uintptr_t address)
{
    uint16_t unused = module_count();
    for (uint16_t number = module_count(); number--;) {
        if (!module_at(number)->dormant && holds(module_at(number), address))
            return number;
        unused = module_at(number)->extent.end ? unused : number;
    }
    const struct address_range extent = code_map_constant_code(address);
    if (!extent.end || unused == MOST_MODULES ||
        (unused == module_count() && !area_take(&dormant_modules, sizeof(struct module))))
        return NO_MODULE;
    *module_at(unused) = (struct module){.extent = extent, .early = is_early(extent)};
    return unused;
}

static void assign_module(uint32_t number)
{
    const struct fragment *const fragment = cache_fragment(number);
    struct origin *const origin = origin_of(number);
    if (origin->module != NO_MODULE && module_at(origin->module)->dormant)
        return;
    origin->module =
        origin->shareable && !fragment->dropped ? module_for(fragment->start) : NO_MODULE;
    if (origin->module == NO_MODULE)
        return;
    struct module *const module = module_at(origin->module);
    origin->next_in_module = module->newest;
    module->newest = number;
    module->fragment_count++;
}

static void cut_links_from_outside(struct fragment *fragment)
{
    const uint16_t module = origin_of(cache_number_of(fragment))->module;
    if (module != NO_MODULE && module_at(module)->early)
        return;
    for (uint32_t *link = &fragment->incoming; *link;) {
        struct fragment_exit *const branch = cache_exit(*link);
        if (module != NO_MODULE && origin_of(branch->fragment)->module == module) {
            link = &branch->next_incoming;
        } else {
            cache_unlink(*link);
            *link = branch->next_incoming;
        }
    }
}

uint32_t dormant_group(void)
{
    uint32_t shared = 0;
    for (struct module *module = module_at(0); module < module_at(module_count()); module++)
        if (!module->dormant)
            *module = (struct module){0};
    for (uint32_t number = 0; number < cache_fragment_count(); number++) {
        assign_module(number);
        shared += origin_of(number)->module != NO_MODULE;
        if (cache.recalled && !cache_fragment(number)->dropped)
            cache_link_exits(cache_fragment(number));
    }
    for (uint32_t number = 0; number < cache_fragment_count(); number++)
        if (!cache_fragment(number)->dropped)
            cut_links_from_outside(cache_fragment(number));
    return shared;
}
