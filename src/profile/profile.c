/* See abele/profile.h. */
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/document.h"
#include "profile/page.h"
#include "profile/series.h"
#include "profile/write.h"

#include <string.h>

abele_profile *abele_executable_profile(const abele_executable *executable)
{
    if (!ab_given(executable) || !ab_ipu_can_plan(executable))
        return NULL;
    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    abele_profile *profile = plan ? ab_profile_create(plan, &(ab_records){0}) : NULL;
    ab_ipu_plan_destroy(plan);
    return profile;
}

void abele_profile_destroy(abele_profile *profile)
{
    if (!profile)
        return;
    json_decref(profile->root);
    free(profile);
}

/* ---- Showing ---- */

static void write_json(FILE *out, const json_t *root)
{
    json_dumpf(root, out, JSON_COMPACT);
    fputc('\n', out);
}

char *abele_profile_render(const abele_profile *profile, abele_profile_format format)
{
    static void (*const writers[])(FILE *, const json_t *) = {[ABELE_PROFILE_TEXT] = ab_write_findings,
                                                              [ABELE_PROFILE_JSON] = write_json,
                                                              [ABELE_PROFILE_TRACE] = ab_write_trace,
                                                              [ABELE_PROFILE_PAGE] = write_json,
                                                              [ABELE_PROFILE_STEPS] = ab_write_steps};
    if (!ab_given(profile))
        return NULL;
    if ((size_t)format >= AB_COUNT_OF(writers))
        return ab_fail(ABELE_ERROR_ARGUMENT, "%d is not a format of a profile", (int)format);
    ab_text text;
    writers[format](ab_text_open(&text), profile->root);
    char *written = ab_text_close(&text);
    if (format != ABELE_PROFILE_PAGE)
        return written;
    char *page = ab_profile_page(written);
    free(written);
    return page;
}

bool abele_profile_save(const abele_profile *profile, abele_profile_format format, const char *path)
{
    char *text = ab_given(path) ? abele_profile_render(profile, format) : NULL;
    const bool is_saved = text && ab_file_write(path, text, strlen(text));
    free(text);
    return is_saved;
}

/* ---- Members ---- */

static void *fail_lacking(const char *noun, const char *path)
{
    return ab_fail(ABELE_ERROR_INDEX, "the profile has no %s at '%s'", noun, path);
}

bool abele_profile_number(const abele_profile *profile, const char *path, double *number)
{
    if (!ab_given(profile) || !ab_given(path) || !ab_given(number))
        return false;
    const json_t *found = ab_find(profile->root, path);
    if (!json_is_array(found) && !json_is_number(found) && !json_is_boolean(found))
        return fail_lacking("number", path);
    *number = json_is_array(found) ? (double)json_array_size(found) : ab_number_at(found, "");
    return true;
}

const char *abele_profile_string(const abele_profile *profile, const char *path)
{
    if (!ab_given(profile) || !ab_given(path))
        return NULL;
    const char *text = json_string_value(ab_find(profile->root, path));
    return text ? text : fail_lacking("string", path);
}

ptrdiff_t abele_profile_series(const abele_profile *profile, const char *path, uint64_t **values)
{
    if (!ab_given(profile) || !ab_given(path) || !ab_given(values))
        return -1;
    const json_t *series =
        ab_profile_is_series(path) ? ab_follow(profile->root, "series", ab_find(profile->root, path)) : NULL;
    if (!series) {
        fail_lacking("series", path);
        return -1;
    }
    const size_t tiles = (size_t)ab_number_at(profile->root, "target/tiles");
    *values = AB_NEW(uint64_t, tiles);
    ab_series_expand(series, *values);
    return (ptrdiff_t)tiles;
}
