/* The fixed, minimal environment that a run starts with under `environment`. */
#ifndef SHIM_DEFUSE_VARIABLES_H
#define SHIM_DEFUSE_VARIABLES_H

/* Leaves only the entries that are let through and the shim's own, and sorts them. */
void variables_keep_chosen(char **environment);

#endif
