/* A tile's memory as pva divides it, summed from a profile. docs/profile-format.md has the paths. */
#include "ops/common.h"

#include <abele/poplar.h>
#include <abele/profile.h>
#include <string.h>

enum { NOT_INTERLEAVED, INTERLEAVED, OVERFLOWED };

static bool read_count(const abele_profile *profile, ab_phrase path, size_t *count)
{
    double number = 0;
    const bool ok = abele_profile_number(profile, path.text, &number);
    *count = number >= 0 && number < 0x1p63 ? (size_t)number : SIZE_MAX;
    return ok;
}

static bool find_layout(const abele_profile *profile, size_t tile, size_t *layout)
{
    uint64_t *layouts = NULL;
    const ptrdiff_t tiles = abele_profile_series(profile, "memory/layout", &layouts);
    const bool ok =
        tiles >= 0 && (tile < (size_t)tiles ||
                       ab_fail(ABELE_ERROR_INDEX, "the profile has no tile %zu among %td", tile, tiles));
    *layout = ok ? (size_t)layouts[tile] : 0;
    abele_free(layouts);
    return ok;
}

bool abele_profile_tile_memory(const abele_profile *profile, size_t tile, const char *category,
                               uint64_t bytes[3][2])
{
    size_t layout, allocations, interleaved, base, size;
    if (!ab_given(category) || !ab_given(bytes) || !find_layout(profile, tile, &layout) ||
        !read_count(profile, ab_phrase_of("memory/layouts/%zu/owner", layout), &allocations) ||
        !read_count(profile, ab_phrase_of("target/interleavedBase"), &interleaved) ||
        !read_count(profile, ab_phrase_of("target/memoryBase"), &base) ||
        !read_count(profile, ab_phrase_of("target/bytesPerTile"), &size))
        return false;
    memset(bytes, 0, 3 * sizeof *bytes);
    for (size_t i = 0; i < allocations; i++) {
        size_t owner, address, taken, kind, is_always_live;
        if (!read_count(profile, ab_phrase_of("memory/layouts/%zu/owner/%zu", layout, i), &owner) ||
            !read_count(profile, ab_phrase_of("memory/layouts/%zu/address/%zu", layout, i), &address) ||
            !read_count(profile, ab_phrase_of("memory/layouts/%zu/bytes/%zu", layout, i), &taken) ||
            !read_count(profile, ab_phrase_of("memory/owners/%zu/category", owner), &kind) ||
            !read_count(profile, ab_phrase_of("memory/owners/%zu/alwaysLive", owner), &is_always_live))
            return false;
        const char *name =
            abele_profile_string(profile, ab_phrase_of("memory/categories/%zu/name", kind).text);
        if (!name)
            return false;
        const int region = address >= base + size   ? OVERFLOWED
                           : address >= interleaved ? INTERLEAVED
                                                    : NOT_INTERLEAVED;
        bytes[region][is_always_live != 0] += strcmp(name, category) == 0 ? taken : 0;
    }
    return true;
}
