#include "tools/reader/trace/recorded_profile.h"

/* No trace holds a profile yet. */
struct recorded_profile recorded_profile_read(struct image *image)
{
    (void)image;
    return (struct recorded_profile){0};
}

void recorded_profile_free(struct recorded_profile *profile)
{
    free(profile->scopes);
}
