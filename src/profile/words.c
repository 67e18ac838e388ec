#include "profile/words.h"

#include "profile/analysis.h"
#include "runtime/copy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_NAME = 120, LONGEST_INNER_NAME = 40 };

/* ---- Numbers ---- */

ab_phrase ab_grouped(uint64_t number)
{
    return number < 1000 ? ab_phrase_of("%" PRIu64, number)
                         : ab_phrase_of("%s,%03" PRIu64, ab_grouped(number / 1000).text, number % 1000);
}

ab_phrase ab_rounded(double number)
{
    return ab_grouped((uint64_t)round(fmin(fmax(number, 0), AB_LARGEST_COUNT)));
}

ab_phrase ab_counted(double number, const char *one, const char *many)
{
    return ab_phrase_of("%s %s", ab_rounded(number).text, round(number) == 1 ? one : many);
}

ab_phrase ab_each_run_phrase(double runs)
{
    return round(runs) == 1 ? ab_phrase_of("in one run")
                            : ab_phrase_of("on each of %s runs", ab_rounded(runs).text);
}

ab_phrase ab_duration_phrase(double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return ab_scaled_phrase(nanoseconds, 1000, AB_COUNT_OF(units), units);
}

/* ---- Names ---- */

static ab_phrase cut(const char *name, size_t longest)
{
    static const char mark[] = "...";
    if (strnlen(name, longest + 1) <= longest)
        return ab_phrase_of("%s", name);
    size_t length = longest - strlen(mark);
    while (length > 0 && (name[length] & 0xC0) == 0x80)
        length--;
    return ab_phrase_of("%.*s%s", (int)length, name, mark);
}

ab_phrase ab_short_name(const char *name)
{
    return cut(name, LONGEST_NAME);
}

ab_phrase ab_inner_name(const char *name)
{
    return cut(name, LONGEST_INNER_NAME);
}

ab_phrase ab_line_phrase(ab_code_line line)
{
    const char *slash = strrchr(line.file, '/');
    return line.number ? ab_phrase_of("%s:%u", ab_short_name(slash ? slash + 1 : line.file).text, line.number)
                       : (ab_phrase){"code without a line"};
}

ab_phrase ab_variable_name(const abele_executable *executable, size_t variable)
{
    const char *name = executable->variables.items[variable].name;
    return *name ? ab_short_name(name) : ab_phrase_of("variable %zu", variable);
}

/* "grid[3, 0:100]": the block as a slice from its lowest element to its highest; flat if that would not hold
 * all of it. */
static ab_phrase region_phrase(const abele_executable *executable, const ab_block *block)
{
    const ab_variable *variable = &executable->variables.items[block->variable];
    const ab_phrase name = ab_inner_name(ab_variable_name(executable, block->variable).text);
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    if ((size_t)(highest - lowest) + 1 == variable->count && (size_t)ab_block_count(block) >= variable->count)
        return name;

    ab_phrase ranges = {""};
    size_t low = (size_t)lowest, high = (size_t)highest, covered = 1;
    for (size_t d = variable->rank; d-- > 0; low /= variable->shape[d], high /= variable->shape[d]) {
        const size_t first = low % variable->shape[d], last = high % variable->shape[d];
        covered *= last < first ? 0 : last - first + 1;
        const ab_phrase range =
            first == last ? ab_phrase_of("%zu", first) : ab_phrase_of("%zu:%zu", first, last + 1);
        ranges = ab_phrase_of("%s%s%s", range.text, *ranges.text ? ", " : "", ranges.text);
    }
    size_t distinct = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        distinct *= block->axes[d].stride ? (size_t)block->axes[d].extent : 1;
    return covered < distinct
               ? ab_phrase_of("%s.flat[%" PRId64 ":%" PRId64 "]", name.text, lowest, highest + 1)
               : ab_phrase_of("%s[%s]", name.text, ranges.text);
}

static ab_phrase moves_phrase(const abele_executable *executable, const ab_step *copy)
{
    if (copy->move_count == 0)
        return ab_phrase_of("nothing");
    ab_axis axes[AB_MAX_AXES];
    const ab_block written = ab_block_turn_round(&copy->moves->source, copy->moves->destination, axes);
    const ab_phrase first = ab_phrase_of("%s to %s", region_phrase(executable, &copy->moves->source).text,
                                         region_phrase(executable, &written).text);
    return copy->move_count == 1
               ? first
               : ab_phrase_of("%s, and %s", first.text,
                              ab_counted((double)copy->move_count - 1, "more piece", "more pieces").text);
}

static ab_phrase copy_phrase(const abele_executable *executable, size_t step)
{
    const ab_step *copy = &executable->steps.items[step];
    const ab_phrase moves = moves_phrase(executable, copy);
    return *copy->name ? ab_phrase_of("'%s' (%s)", ab_inner_name(copy->name).text, moves.text) : moves;
}

/* A graph calls a set that has no name by its number, as "#3", which tells a reader little. */
static ab_phrase set_name(const abele_executable *executable, const ab_step *step)
{
    const ab_compute_set *set = &executable->sets.items[step->index];
    const bool is_named =
        *set->name && (*set->name != '#' || set->name[1 + strspn(set->name + 1, "0123456789")]);
    if (!is_named && *step->name)
        return ab_short_name(step->name);
    if (is_named || set->vertex_count == 0)
        return ab_short_name(set->name);
    const char *type = executable->vertex_types.items[set->vertices->type].name;
    return ab_short_name(ab_phrase_of("%s%s%s", set->name, *set->name ? " " : "", type).text);
}

static ab_phrase step_name(const abele_executable *executable, const ab_step *step)
{
    if (step->kind == AB_STEP_EXECUTE)
        return set_name(executable, step);
    if (step->kind == AB_STEP_RECEIVE || step->kind == AB_STEP_SEND)
        return ab_short_name(executable->streams.items[step->index].name);
    if (*step->name)
        return ab_short_name(step->name);
    if (step->kind == AB_STEP_KERNEL)
        return ab_short_name(step->kernel->name);
    if (step->kind == AB_STEP_COPY)
        return ab_short_name(moves_phrase(executable, step).text);
    if (step->kind == AB_STEP_CALL_HOST)
        return ab_short_name(executable->host_functions.items[step->index].name);
    if (step->kind == AB_STEP_LOAD_ROWS || step->kind == AB_STEP_STORE_ROWS)
        return ab_short_name(executable->remote_buffers.items[step->index].name);
    return step->view_count > 0 && step->views->block_count > 0
               ? ab_variable_name(executable, step->views->blocks->variable)
               : (ab_phrase){""};
}

ab_phrase ab_step_phrase(const abele_executable *executable, const ab_step *step)
{
    const ab_phrase name = step_name(executable, step);
    return *name.text ? ab_phrase_of("%s '%s'", ab_step_kind_name(step->kind), name.text)
                      : ab_phrase_of("%s", ab_step_kind_name(step->kind));
}

ab_phrase ab_stage_name(const ab_ipu_plan *plan, const ab_ipu_stage *stage)
{
    return step_name(plan->executable, &plan->executable->steps.items[*stage->steps]);
}

ab_phrase ab_stage_phrase(const ab_ipu_plan *plan, const ab_ipu_stage *stage)
{
    return ab_step_phrase(plan->executable, &plan->executable->steps.items[*stage->steps]);
}

ab_split_words ab_split_words_of(const abele_executable *executable, const ab_ipu_split *split)
{
    const ab_block element = {.variable = split->element.variable, .offset = split->element.offset};
    return (ab_split_words){.later = copy_phrase(executable, split->later),
                            .earlier = copy_phrase(executable, split->earlier),
                            .element = region_phrase(executable, &element),
                            .later_does = split->hazard == AB_HAZARD_READS_WRITTEN ? "reads" : "writes",
                            .earlier_does = split->hazard == AB_HAZARD_WRITES_READ ? "reads" : "writes"};
}
