/* Split DWARF that was gathered into a .dwp file, which libdw reads only from version 0.191. Each
 * unit's slices of the package are given to libdw as a small file of their own. */
#ifndef TOOLS_READER_SYMBOLS_DWARF_PACKAGE_H
#define TOOLS_READER_SYMBOLS_DWARF_PACKAGE_H

#include "shim/common/text.h"

#include <elfutils/libdw.h>

struct packaged_unit {
    Dwarf_Die die;
    uint64_t base_address; /* of its lists of ranges; only the skeleton has it */
    uint64_t ranges_start; /* what the offsets of those lists count from */
    struct span range_lists;
};

/* NULL if there is no such file, or it is not a package. */
struct dwarf_package *dwarf_package_open(const char *path);
void dwarf_package_close(struct dwarf_package *package);

/* The rest of a skeleton unit, or NULL. It lasts as long as the package. */
const struct packaged_unit *dwarf_package_find(struct dwarf_package *package, Dwarf_Die *skeleton);

/* dwarf_ranges, for an entry of the unit. */
ptrdiff_t packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, ptrdiff_t next,
                               Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);

#endif
