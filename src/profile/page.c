#include "profile/page.h"

#include "base/text.h"

#include <assert.h>
#include <string.h>

/* Inside a script element only "</" and "<!" mean anything to HTML, and in JSON they can only be in strings.
 */
static void write_script_data(FILE *out, const char *json)
{
    for (const char *angle; (angle = strchr(json, '<')); json = angle + 1) {
        fwrite(json, 1, (size_t)(angle - json), out);
        fputs(angle[1] == '/' || angle[1] == '!' ? "\\u003c" : "<", out);
    }
    fputs(json, out);
}

char *ab_profile_page(const char *json)
{
    static const char placeholder[] = "@PROFILE@";
    const char *place = strstr(ab_page_template, placeholder);
    assert(place);
    ab_text page;
    FILE *out = ab_text_open(&page);
    fwrite(ab_page_template, 1, (size_t)(place - ab_page_template), out);
    write_script_data(out, json);
    fputs(place + strlen(placeholder), out);
    return ab_text_close(&page);
}
