#ifndef TOOLS_VIEWS_TOPDOWN_JSON_H
#define TOOLS_VIEWS_TOPDOWN_JSON_H

#include "tools/analysis/topdown.h"
#include "tools/render/json.h"

/* Sets `slots`, and a field from 0 to 1 for each category that the method has. */
static inline void shares_to_json(json_t *object, enum topdown_method method,
                                  const struct topdown_shares *shares)
{
    json_set_count(object, "slots",
                   shares->slots < (double)UINT64_MAX ? (uint64_t)shares->slots : UINT64_MAX);
    for (uint32_t category = 0; category < CATEGORY_COUNT; category++)
        if (shares_has_category(method, category))
            json_object_set_new(object, category_names[category].key,
                                json_real(shares->share[category]));
}

#endif
