/* Two profiles side by side; docs/commands.md lists the members of the JSON, from which the text is made.
 * Steps, vertex types and variables are matched by name, and those that share one are summed. */
#include "base/error.h"
#include "profile/budget.h"
#include "profile/document.h"
#include "profile/series.h"
#include "profile/words.h"

#include <math.h>
#include <string.h>

enum { DIFF_VERSION = 1, BEFORE = 0, AFTER = 1, LISTED = 10 };

static const char *const sides[] = {"before", "after"};

/* ---- Names ---- */

typedef struct operand {
    const json_t *root;
    ab_table variables; /* by their names as the description of a copy has them */
} operand;

static operand operand_of(const abele_profile *profile)
{
    operand made = {.root = profile->root};
    const json_t *variables = ab_find(made.root, "variables");
    for (size_t v = 0; v < json_array_size(variables); v++) {
        const ab_phrase name = ab_inner_name(ab_text_at(json_array_get(variables, v), "name"));
        *ab_table_slot(&made.variables, name.text, strlen(name.text)) = v;
    }
    return made;
}

/* Whether the text is a variable's name up to `end`, or up to where a slice or a count of pieces begins. */
static bool names_a_variable(const operand *self, const char *text, const char *end)
{
    for (const char *at = text + 1; at <= end; at++)
        if ((at == end || *at == '[' || strncmp(at, ".flat[", strlen(".flat[")) == 0 ||
             strncmp(at, ", and ", strlen(", and ")) == 0) &&
            ab_table_get(&self->variables, text, (size_t)(at - text)) != AB_ABSENT)
            return true;
    return false;
}

/* Whether a step is a copy that is called after its slices. If the profile does not say, that is when its
 * name reads "VARIABLE[...] to VARIABLE[...]". */
static bool is_described(const operand *self, const json_t *step)
{
    static const char joint[] = " to ";
    const json_t *stated = ab_find(step, "described");
    if (stated || strcmp(ab_text_at(step, "kind"), "copy") != 0)
        return json_is_true(stated);
    const ab_phrase name = ab_short_name(ab_text_at(step, "name"));
    for (const char *at = name.text; (at = strstr(at, joint)); at++)
        if (names_a_variable(self, name.text, at) &&
            names_a_variable(self, at + strlen(joint), at + strlen(at)))
            return true;
    return false;
}

/* Slices seldom survive a change, so the copies that are called after them go together. */
static const char *name_to_match(const operand *self, const json_t *item)
{
    return is_described(self, item) ? "" : ab_text_at(item, "name");
}

/* ---- Totals ---- */

static const struct total {
    const char *key, *label, *path; /* those without a path are worked out */
    ab_phrase (*phrase)(double);
} totals[] = {
    {"cycles", "modelled cycles", "time/cycles", ab_rounded},
    {"compute", "  mean tile: compute", "time/compute", ab_rounded},
    {"copy", "  mean tile: own copies", "time/copy", ab_rounded},
    {"exchange", "  mean tile: exchange", "time/exchange", ab_rounded},
    {"globalExchange", "  mean tile: between IPUs", "time/globalExchange", ab_rounded},
    {"host", "  mean tile: host IO", "time/host", ab_rounded},
    {"sync", "  mean tile: waiting", "time/sync", ab_rounded},
    {"exchanges", "exchanges in the program", "graph/exchanges", ab_rounded},
    {"vertices", "vertices", "graph/vertices", ab_rounded},
    {"tiles", "tiles", "target/tiles", ab_rounded},
    {"runs", "runs", NULL, ab_rounded},
    {"bytes", "memory of all tiles", NULL, ab_bytes_phrase},
    {"fullestTileBytes", "memory of the fullest tile", NULL, ab_bytes_phrase},
    {"overfullTiles", "tiles out of memory", "memory/overfullTiles", ab_rounded},
    {"hostNs", "measured host time", "host/elapsedNs", ab_duration_phrase},
};

static json_t *totals_of(const json_t *root)
{
    const json_t *programs = ab_find(root, "programs");
    const json_t *memory = ab_follow(root, "series", ab_find(root, "memory/bytes"));
    double runs = 0, bytes = 0;
    for (size_t p = 0; p < json_array_size(programs); p++)
        runs += ab_number_at(json_array_get(programs, p), "runs");
    for (size_t i = 1; i < json_array_size(memory); i += 2)
        bytes += (double)ab_item_count(memory, i) * (double)ab_item_count(memory, i + 1);
    const uint64_t fullest = ab_series_at(memory, (size_t)ab_number_at(root, "memory/fullestTile"));

    json_t *all = AB_OBJECT({"runs", ab_count(runs)}, {"bytes", ab_count(bytes)},
                            {"fullestTileBytes", ab_count((double)fullest)});
    for (size_t t = 0; t < AB_COUNT_OF(totals); t++)
        if (totals[t].path)
            json_object_set_new(all, totals[t].key, ab_count(ab_number_at(root, totals[t].path)));
    if (ab_number_at(root, "counted") == 0)
        json_object_set_new(all, "hostNs", json_null());
    return all;
}

static json_t *compare_totals(const operand *both)
{
    json_t *before = totals_of(both[BEFORE].root), *after = totals_of(both[AFTER].root),
           *pairs = json_object();
    for (size_t t = 0; t < AB_COUNT_OF(totals); t++)
        json_object_set_new(pairs, totals[t].key,
                            AB_OBJECT({"before", json_incref(json_object_get(before, totals[t].key))},
                                      {"after", json_incref(json_object_get(after, totals[t].key))}));
    json_decref(before);
    json_decref(after);
    return pairs;
}

/* ---- Lists ---- */

static const struct comparison {
    const char *key, *heading, *list, *measure;
    bool is_per_run, is_measured;
    ab_phrase (*phrase)(double);
} comparisons[] = {
    {"stepCycles", "Modelled cycles by step", "steps", "cycles", true, false, ab_rounded},
    {"variableBytes", "Memory by variable", "variables", "bytes", false, false, ab_bytes_phrase},
    {"stepHostNs", "Measured host time by step", "steps", "hostNs", false, true, ab_duration_phrase},
    {"vertexTypeHostNs", "Measured host time by vertex type", "vertexTypes", "hostNs", false, true,
     ab_duration_phrase},
};

typedef struct match {
    const char *kind, *name;
    bool is_present[2];
    double values[2];
} match;

typedef struct matches {
    AB_ARRAY(match) all;
    ab_table numbers;
} matches;

/* Returns whether any item has the measure. */
static bool add_side(matches *self, const struct comparison *how, const operand *both, int side)
{
    const json_t *list = ab_find(both[side].root, how->list);
    bool has_any = false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_null(ab_find(item, how->measure)))
            continue;
        const match named = {.kind = ab_text_at(item, "kind"), .name = name_to_match(&both[side], item)};
        char *key = ab_format("%zu %s%s", strlen(named.kind), named.kind, named.name);
        size_t *number = ab_table_slot(&self->numbers, key, strlen(key));
        free(key);
        if (*number == AB_ABSENT) {
            *number = self->all.count;
            AB_PUSH(&self->all, named);
        }
        match *found = &self->all.items[*number];
        has_any = found->is_present[side] = true;
        found->values[side] +=
            ab_number_at(item, how->measure) * (how->is_per_run ? ab_number_at(item, "runs") : 1);
    }
    return has_any;
}

static json_t *value_json(const match *of, int side)
{
    return of->is_present[side] ? ab_count(of->values[side]) : json_null();
}

/* What changed, the most first. Times are compared only if both sides measured some. */
static json_t *compare_list(const struct comparison *how, const operand *both)
{
    matches self = {0};
    const bool had_any = add_side(&self, how, both, BEFORE);
    const bool has_any = add_side(&self, how, both, AFTER);
    const size_t count = how->is_measured && !(had_any && has_any) ? 0 : self.all.count;
    double *changes = AB_NEW(double, count);
    for (size_t m = 0; m < count; m++)
        changes[m] = fabs(self.all.items[m].values[AFTER] - self.all.items[m].values[BEFORE]);
    size_t *order = ab_rank(count, changes);

    json_t *list = json_array();
    for (size_t i = 0; i < count && changes[order[i]] > 0; i++) {
        const match *next = &self.all.items[order[i]];
        json_array_append_new(
            list, AB_OBJECT({"kind", json_string(next->kind)}, {"name", json_string(next->name)},
                            {"before", value_json(next, BEFORE)}, {"after", value_json(next, AFTER)}));
    }
    free(order);
    free(changes);
    free(self.all.items);
    ab_table_free(&self.numbers);
    return list;
}

/* ---- Findings ---- */

/* A finding stays the same one while its numbers change, if it is of the same kind and about the same step.
 */
static size_t *slot_of(ab_table *table, const operand *of, const json_t *finding)
{
    const json_t *step = ab_follow(of->root, "steps", ab_find(finding, "step"));
    const ab_phrase key = ab_phrase_of("%.64s %s", ab_text_at(finding, "kind"), name_to_match(of, step));
    return ab_table_slot(table, key.text, strlen(key.text));
}

static json_t *findings_only_in(const operand *one, const operand *other)
{
    const json_t *findings = ab_find(one->root, "findings"), *others = ab_find(other->root, "findings");
    ab_table known = {0};
    for (size_t f = 0; f < json_array_size(others); f++)
        *slot_of(&known, other, json_array_get(others, f)) = f;
    json_t *list = json_array();
    for (size_t f = 0; f < json_array_size(findings); f++) {
        const json_t *finding = json_array_get(findings, f);
        if (*slot_of(&known, one, finding) == AB_ABSENT)
            json_array_append_new(list, AB_OBJECT({"kind", json_string(ab_text_at(finding, "kind"))},
                                                  {"severity", json_string(ab_text_at(finding, "severity"))},
                                                  {"title", json_string(ab_text_at(finding, "title"))}));
    }
    ab_table_free(&known);
    return list;
}

static json_t *compare(const abele_profile *before, const abele_profile *after)
{
    operand both[] = {operand_of(before), operand_of(after)};
    const bool is_coarse = json_array_size(ab_find(before->root, "coarsened")) > 0 ||
                           json_array_size(ab_find(after->root, "coarsened")) > 0;
    json_t *diff = AB_OBJECT({"version", json_integer(DIFF_VERSION)}, {"coarsened", json_boolean(is_coarse)},
                             {"totals", compare_totals(both)},
                             {"goneFindings", findings_only_in(&both[BEFORE], &both[AFTER])},
                             {"newFindings", findings_only_in(&both[AFTER], &both[BEFORE])});
    for (size_t c = 0; c < AB_COUNT_OF(comparisons); c++)
        json_object_set_new(diff, comparisons[c].key, compare_list(&comparisons[c], both));
    ab_table_free(&both[BEFORE].variables);
    ab_table_free(&both[AFTER].variables);
    return diff;
}

/* ---- As text ---- */

static ab_phrase change_phrase(const json_t *pair)
{
    const double before = ab_number_at(pair, "before"), after = ab_number_at(pair, "after");
    if (before == after || before == 0 || json_is_null(ab_find(pair, "after")))
        return (ab_phrase){""};
    return after >= 2 * before ? ab_phrase_of("x%.1f", after / before)
                               : ab_phrase_of("%+.1f%%", 100 * (after - before) / before);
}

static void write_pair(FILE *out, const json_t *pair, ab_phrase (*phrase)(double), const char *label)
{
    for (size_t s = 0; s < AB_COUNT_OF(sides); s++)
        fprintf(out, "%16s ",
                json_is_null(ab_find(pair, sides[s])) ? "-" : phrase(ab_number_at(pair, sides[s])).text);
    fprintf(out, "%9s  %s\n", change_phrase(pair).text, ab_plain_phrase(label).text);
}

static void write_list(FILE *out, const struct comparison *how, const json_t *list)
{
    const size_t count = json_array_size(list);
    if (count > 0)
        fprintf(out, "\n%s\n", how->heading);
    for (size_t i = 0; i < AB_MIN(count, LISTED); i++) {
        const json_t *pair = json_array_get(list, i);
        const char *kind = ab_text_at(pair, "kind"), *name = ab_text_at(pair, "name");
        write_pair(out, pair, how->phrase,
                   (*name ? ab_phrase_of("%s%s'%s'", kind, *kind ? " " : "", name)
                          : ab_phrase_of("each %s without a name", kind))
                       .text);
    }
    if (count > LISTED)
        fprintf(out, "%45sand %s\n", "",
                ab_counted((double)(count - LISTED), "smaller change", "smaller changes").text);
}

static void write_findings(FILE *out, const char *heading, const json_t *list)
{
    if (json_array_size(list) > 0)
        fprintf(out, "\n%s\n", heading);
    for (size_t f = 0; f < json_array_size(list); f++) {
        char *title = ab_plain_text(ab_text_at(json_array_get(list, f), "title"), false);
        fprintf(out, "  %s\n", title);
        free(title);
    }
}

static void write_text(FILE *out, const json_t *diff)
{
    fprintf(out, "%16s %16s %9s\n", sides[BEFORE], sides[AFTER], "change");
    for (size_t t = 0; t < AB_COUNT_OF(totals); t++) {
        const json_t *pair = json_object_get(ab_find(diff, "totals"), totals[t].key);
        if (t == 0 || ab_number_at(pair, "before") > 0 || ab_number_at(pair, "after") > 0)
            write_pair(out, pair, totals[t].phrase, totals[t].label);
    }
    write_findings(out, "Findings that have gone", ab_find(diff, "goneFindings"));
    write_findings(out, "New findings", ab_find(diff, "newFindings"));
    for (size_t c = 0; c < AB_COUNT_OF(comparisons); c++)
        write_list(out, &comparisons[c], ab_find(diff, comparisons[c].key));
    if (ab_number_at(diff, "coarsened") != 0)
        fputs("\nA profile was cut to size, so small steps and variables may be missing. The totals are "
              "whole.\n",
              out);
}

char *abele_profile_diff(const abele_profile *before, const abele_profile *after, abele_profile_format format)
{
    if (!ab_given(before) || !ab_given(after))
        return NULL;
    if (format != ABELE_PROFILE_TEXT && format != ABELE_PROFILE_JSON)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "a diff is ABELE_PROFILE_TEXT or ABELE_PROFILE_JSON, not format %d", (int)format);
    json_t *diff = compare(before, after);
    ab_text text;
    FILE *out = ab_text_open(&text);
    if (format == ABELE_PROFILE_TEXT) {
        write_text(out, diff);
    } else {
        json_dumpf(diff, out, JSON_INDENT(1));
        fputc('\n', out);
    }
    json_decref(diff);
    return ab_text_close(&text);
}
