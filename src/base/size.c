#include "base/size.h"

#include "base/error.h"
#include "base/option.h"

#include <ctype.h>
#include <string.h>

static const char prefixes[] = "KMGTPE";

static bool read_size(const char *variable, const char *text, size_t *bytes)
{
    char *unit;
    const size_t number = strtoull(text, &unit, 10);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    const size_t shift = prefix ? 10 * (size_t)(prefix - prefixes + 1) : 0;
    unit += prefix != NULL;
    const bool has_unit = !*unit || strcasecmp(unit, "B") == 0 || (prefix && strcasecmp(unit, "iB") == 0);
    if (!isdigit((unsigned char)*text) || !has_unit || number > (size_t)PTRDIFF_MAX >> shift)
        return ab_fail(
            ABELE_ERROR_OPTION,
            "%s is '%s', which is not a size; give a whole number of bytes, or one such as 500M or 2G",
            variable, text);
    *bytes = number << shift;
    return true;
}

bool ab_size_from_environment(const char *variable, size_t *bytes)
{
    char *text = ab_environment(variable);
    const bool ok = !text || read_size(variable, text, bytes);
    free(text);
    return ok;
}

ab_phrase ab_size_phrase(size_t bytes)
{
    if (bytes < 1024)
        return ab_phrase_of("%zu bytes", bytes);
    const int power = (63 - __builtin_clzll(bytes)) / 10;
    const size_t tenths = (bytes >> 10 * (power - 1)) * 10 / 1024;
    return ab_phrase_of("%zu bytes (%zu.%zu %ciB)", bytes, tenths / 10, tenths % 10, prefixes[power - 1]);
}

ab_phrase ab_scaled_phrase(double number, double step, size_t unit_count, const char *const *units)
{
    size_t unit = 0;
    for (; unit + 1 < unit_count && number >= step; unit++)
        number /= step;
    const int decimals = unit == 0 || number >= 100 ? 0 : number >= 10 ? 1 : 2;
    return ab_phrase_of("%.*f %s", decimals, number, units[unit]);
}

ab_phrase ab_bytes_phrase(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    return bytes == 1 ? ab_phrase_of("1 byte") : ab_scaled_phrase(bytes, 1024, AB_COUNT_OF(units), units);
}
