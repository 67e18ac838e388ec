/* Holds a profile to schema.h, and to the few rules that tables cannot state. Whatever passes may be read
 * with no more checks, here and in the page. */
#include "base/error.h"
#include "base/text.h"
#include "executable/executable.h"
#include "profile/analysis.h"
#include "profile/schema.h"

#include <string.h>

/* Far more than any target has, and few enough for a value of each to fit in memory. */
enum { MOST_TILES = 1 << 22 };

/* A sequence may lie between any two levels of steps. */
enum { MOST_DEPTH = 2 * AB_MAX_STEP_DEPTH };

/* ---- By the tables ---- */

/* After a fault, `where` is built from the inside out as the calls return. */
typedef struct validator {
    const json_t *root;
    uint64_t tiles;
    ab_phrase where, fault;
} validator;

static bool expect(validator *self, bool holds, const char *wanted)
{
    if (!holds)
        self->fault = ab_phrase_of("should be %s", wanted);
    return holds;
}

static bool blame(validator *self, ab_phrase part)
{
    self->where = ab_phrase_of("%s%s%s", part.text, *self->where.text ? "/" : "", self->where.text);
    return false;
}

static bool is_below(const json_t *value, uint64_t limit)
{
    return json_is_integer(value) && (uint64_t)json_integer_value(value) < limit;
}

static bool is_count(const json_t *value)
{
    return is_below(value, (uint64_t)AB_LARGEST_COUNT + 1);
}

static bool is_series(const json_t *series, uint64_t tiles)
{
    bool is_valid = json_array_size(series) % 2 == 1 && is_count(json_array_get(series, 0)) &&
                    ab_item_count(series, 0) > 0;
    for (size_t i = 1; is_valid && i < json_array_size(series); i += 2) {
        is_valid = is_below(json_array_get(series, i), tiles + 1) && is_count(json_array_get(series, i + 1));
        tiles -= ab_item_count(series, i);
    }
    return is_valid;
}

static bool is_block(const json_t *block, uint64_t tiles)
{
    const size_t size = json_array_size(block);
    bool is_valid = size % 2 == 0 && size <= 2 + 2 * AB_MAX_AXES &&
                    is_below(json_array_get(block, 0), tiles) && is_count(json_array_get(block, 1));
    for (size_t i = 2; is_valid && i < size; i += 2)
        is_valid = is_count(json_array_get(block, i)) && json_is_integer(json_array_get(block, i + 1));
    return is_valid;
}

static bool check_members(validator *self, const json_t *object, const ab_rule *rules);

/* `indices` is the length of the list that the rule refers to. */
static bool check_value(validator *self, const json_t *value, const ab_rule *of, size_t indices)
{
    if (json_is_null(value) && of->form & AB_OR_NULL)
        return true;
    switch (of->kind) {
    case AB_VALUE_COUNT:
        return expect(self, is_count(value), "a whole number from 0 to 2^53");
    case AB_VALUE_REAL:
        return expect(self, json_is_number(value), "a number");
    case AB_VALUE_TEXT:
        return expect(self, json_is_string(value), "a string");
    case AB_VALUE_FLAG:
        return expect(self, json_is_boolean(value), "true or false");
    case AB_VALUE_TILE:
        return expect(self, is_below(value, self->tiles), "one of the target's tiles");
    case AB_VALUE_INDEX:
        return is_below(value, indices) ||
               expect(self, false, ab_phrase_of("an index into the %zu of '%s'", indices, of->list).text);
    case AB_VALUE_SERIES:
        return expect(self, is_series(value, self->tiles),
                      "a grain and then runs that fit the target's tiles");
    case AB_VALUE_BLOCK:
        return expect(self, is_block(value, self->tiles),
                      "a tile, an offset, and pairs of extent and stride");
    default:
        return expect(self, json_is_object(value), "an object") && check_members(self, value, of->members);
    }
}

/* `*rows` is the length of the object's columns, or AB_ABSENT before the first. */
static bool check_member(validator *self, const json_t *value, const ab_rule *of, size_t *rows)
{
    const size_t indices = of->list ? json_array_size(ab_find(self->root, of->list)) : 0;
    if (!value && of->form & AB_OPTIONAL)
        return true;
    if (!value) {
        self->fault = ab_phrase_of("is missing");
        return false;
    }
    if (!(of->form & AB_AS_LIST))
        return check_value(self, value, of, indices);
    if (!expect(self, json_is_array(value), "a list"))
        return false;
    if ((of->form & AB_AS_COLUMN) == AB_AS_COLUMN) {
        *rows = *rows == AB_ABSENT ? json_array_size(value) : *rows;
        if (!expect(self, json_array_size(value) == *rows, "as long as the columns beside it"))
            return false;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_value(self, json_array_get(value, i), of, indices))
            return blame(self, ab_phrase_of("%zu", i));
    return true;
}

static bool check_members(validator *self, const json_t *object, const ab_rule *rules)
{
    size_t rows = AB_ABSENT;
    for (; rules->key; rules++)
        if (!check_member(self, json_object_get(object, rules->key), rules, &rows))
            return blame(self, ab_phrase_of("%s", rules->key));
    return true;
}

/* ---- The other rules ---- */

static bool require(validator *self, bool holds, const char *where, const char *wanted)
{
    return expect(self, holds, wanted) || blame(self, ab_phrase_of("%s", where));
}

static bool check_divisors(validator *self)
{
    static const char *const divisors[] = {"target/tilesPerIpu",    "target/clockHz",
                                           "target/bytesPerTile",   "target/elementBytes/0",
                                           "target/elementBytes/1", "traffic/grain"};
    for (size_t d = 0; d < AB_COUNT_OF(divisors); d++)
        if (!require(self, ab_number_at(self->root, divisors[d]) >= 1, divisors[d], "at least 1"))
            return false;
    const json_t *exchanges = ab_find(self->root, "exchanges");
    for (size_t e = 0; e < json_array_size(exchanges); e++)
        if (ab_number_at(json_array_get(exchanges, e), "grain") < 1)
            return require(self, false, ab_phrase_of("exchanges/%zu/grain", e).text, "at least 1");
    return true;
}

static bool check_tree(validator *self)
{
    const json_t *nodes = ab_find(self->root, "nodes");
    size_t *depths = AB_NEW(size_t, json_array_size(nodes)), n = 0;
    for (; n < json_array_size(nodes); n++) {
        const json_t *children = ab_find(json_array_get(nodes, n), "children");
        for (size_t c = 0; c < json_array_size(children); c++) {
            const uint64_t child = ab_item_count(children, c);
            if (!json_is_null(json_array_get(children, c)))
                depths[n] = AB_MAX(depths[n], child < n ? depths[child] + 1 : SIZE_MAX);
        }
        if (depths[n] > MOST_DEPTH)
            break;
    }
    free(depths);
    return require(self, n == json_array_size(nodes), ab_phrase_of("nodes/%zu/children", n).text,
                   ab_phrase_of("lower nodes, at most %d deep", MOST_DEPTH).text);
}

/* Whether no row of the table ends before it begins. */
static bool is_forwards(const json_t *table)
{
    const json_t *begins = ab_find(table, "begin"), *ends = ab_find(table, "end");
    for (size_t r = 0; r < json_array_size(begins); r++)
        if (ab_item_count(ends, r) < ab_item_count(begins, r))
            return false;
    return true;
}

static bool has_its_phases(const json_t *root, const json_t *table)
{
    const json_t *steps = ab_find(table, "step"), *phases = ab_find(table, "phase");
    for (size_t r = 0; r < json_array_size(steps); r++) {
        const json_t *of = ab_follow(root, "steps", json_array_get(steps, r));
        if (of && ab_item_count(phases, r) >= json_array_size(ab_find(of, "phases")))
            return false;
    }
    return true;
}

static bool check_timelines(validator *self)
{
    const json_t *timelines = ab_find(self->root, "timelines");
    for (size_t t = 0; t < json_array_size(timelines); t++)
        if (!is_forwards(json_array_get(timelines, t)) ||
            !has_its_phases(self->root, json_array_get(timelines, t)))
            return require(self, false, ab_phrase_of("timelines/%zu", t).text,
                           "rows of phases that their steps have, and that end no sooner than they begin");
    return require(self, json_array_size(timelines) == json_array_size(ab_find(self->root, "programs")),
                   "timelines", "as long as 'programs'") &&
           require(self, is_forwards(ab_find(self->root, "host/spans")), "host/spans",
                   "spans that end no sooner than they begin");
}

static bool check_layouts(validator *self)
{
    const json_t *numbers = ab_follow(self->root, "series", ab_find(self->root, "memory/layout"));
    uint64_t highest = 0;
    for (size_t i = 2; i < json_array_size(numbers); i += 2)
        highest = AB_MAX(highest, ab_item_count(numbers, i));
    return require(self, highest < json_array_size(ab_find(self->root, "memory/layouts")), "memory/layout",
                   "a series of indices into 'memory/layouts'");
}

bool ab_profile_validate(const json_t *root)
{
    if (!json_is_object(root) || strcmp(ab_text_at(root, "format"), AB_PROFILE_FORMAT) != 0)
        return ab_fail(ABELE_ERROR_FILE, "it is JSON, but not a profile: its \"format\" is not \"%s\"",
                       AB_PROFILE_FORMAT);
    const json_t *version = ab_find(root, "version"), *tiles = ab_find(root, "target/tiles");
    if (json_integer_value(version) > AB_PROFILE_VERSION)
        return ab_fail(ABELE_ERROR_FILE,
                       "it is a profile of version %" JSON_INTEGER_FORMAT
                       ", and this Abele reads up to %d; use a newer one",
                       json_integer_value(version), AB_PROFILE_VERSION);

    validator self = {.root = root, .tiles = (uint64_t)json_integer_value(tiles)};
    return (require(&self, json_integer_value(version) >= 1, "version", "a whole number from 1 on") &&
            require(&self, self.tiles >= 1 && self.tiles <= MOST_TILES, "target/tiles",
                    ab_phrase_of("from 1 to %d", MOST_TILES).text) &&
            check_members(&self, root, ab_profile_schema) && check_divisors(&self) && check_tree(&self) &&
            check_timelines(&self) && check_layouts(&self)) ||
           ab_fail(ABELE_ERROR_FILE, "the profile is damaged: '%s' %s", self.where.text, self.fault.text);
}
