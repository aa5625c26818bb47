/* JSON through jansson, with helpers for what it would refuse: invalid UTF-8 and 64-bit counts. */
#ifndef TOOLS_RENDER_JSON_H
#define TOOLS_RENDER_JSON_H

#include "tools/base/warnings.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Raised only when a field goes or changes its meaning. */
enum { JSON_SCHEMA = 1 };

/* An object that holds `schema`. */
json_t *json_document(void);

/* Any bytes, with \xNN for those that are not UTF-8. NULL gives null. */
json_t *json_text(const char *text);
/* Beyond INT64_MAX, the nearest floating-point number. */
json_t *json_count(uint64_t count);
/* An object of two counts. */
json_t *json_count_pair(const char *first_key, uint64_t first, const char *second_key,
                        uint64_t second);

void json_set_text(json_t *object, const char *key, const char *text);
void json_set_count(json_t *object, const char *key, uint64_t count);
void json_set_flag(json_t *object, const char *key, bool flag);
/* Each returns a new, empty value that its parent owns. */
json_t *json_add_array(json_t *object, const char *key);
json_t *json_add_object(json_t *object, const char *key);
json_t *json_append_object(json_t *array);

void json_set_texts(json_t *object, const char *key, const struct warnings *texts);

/* Prints the value and releases it. */
void json_print(json_t *value, FILE *stream);
/* Likewise for an object that is not empty, but ends in a comma, for more members and "}". */
void json_print_head(json_t *object, FILE *stream);

#endif
