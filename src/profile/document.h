/* A profile in memory: the tree of docs/profile-format.md, known to be valid. Everything that shows a profile
 * reads this tree, so it does the same for one that was just made and for one from a file. */
#ifndef AB_PROFILE_DOCUMENT_H
#define AB_PROFILE_DOCUMENT_H

#include "base/json.h"

#include <abele/profile.h>
#include <stdio.h>

#define AB_PROFILE_FORMAT "abele-profile"
#define AB_PROFILE_VERSION 1

struct abele_profile {
    json_t *root;
};

/* Takes over `root`. */
abele_profile *ab_profile_of(json_t *root);

/* Reads and validates the text of a profile. Fails with ABELE_ERROR_FILE. */
abele_profile *ab_profile_parse(const char *text, size_t size);

/* Fails with ABELE_ERROR_FILE, naming the member, unless all that the format promises holds. */
bool ab_profile_validate(const json_t *root);

/* Whether the format has a series at this path. */
bool ab_profile_is_series(const char *path);

/* ---- Building ---- */

/* Rounded, and kept from 0 to AB_LARGEST_COUNT. */
json_t *ab_count(double number);
void ab_append_count(json_t *list, double number);

/* Null for AB_ABSENT. */
json_t *ab_index(size_t index);

/* A user's name, cut short. */
json_t *ab_name(const char *name);

typedef struct ab_member {
    const char *key;
    json_t *value;
} ab_member;

/* AB_OBJECT({"key", value}, ...) takes over the values. They are made in no certain order. */
#define AB_OBJECT(...) ab_object(ABELE_LIST(const ab_member, __VA_ARGS__))
json_t *ab_object(size_t count, const ab_member *members);

/* ---- Reading. A path is "a/b/0". What is missing or null reads as NULL, 0, false or "". ---- */

json_t *ab_find(const json_t *from, const char *path);
double ab_number_at(const json_t *from, const char *path);
const char *ab_text_at(const json_t *from, const char *path);

/* The item of the list at `list_path` in `root` that `index` refers to, or NULL if it is null. */
json_t *ab_follow(const json_t *root, const char *list_path, const json_t *index);

static inline uint64_t ab_item_count(const json_t *list, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(list, index));
}

/* ---- Showing ---- */

void ab_write_findings(FILE *out, const json_t *root);
void ab_write_steps(FILE *out, const json_t *root);
void ab_write_trace(FILE *out, const json_t *root);

#endif
