#include "check/origins.h"

#include "base/error.h"
#include "check/phrases.h"

bool ab_origins_create(ab_origins *origins, const abele_executable *executable, unsigned ignored_faults)
{
    const size_t types = executable->vertex_types.count;
    *origins = (ab_origins){executable, ignored_faults, .first_fields = AB_NEW(size_t, types + 1)};
    for (size_t t = 0; t < types; t++)
        origins->first_fields[t + 1] =
            origins->first_fields[t] + executable->vertex_types.items[t].field_count;
    if (2 * executable->variables.count + executable->sets.count * origins->first_fields[types] >= UINT32_MAX)
        return ab_fail(
            ABELE_ERROR_OVERFLOW,
            "the checker cannot tell %zu compute sets of types with %zu fields apart; check a part of "
            "the program",
            executable->sets.count, origins->first_fields[types]);
    return ab_marks_create(&origins->marks, executable, executable->replica_count);
}

void ab_origins_free(ab_origins *origins)
{
    ab_marks_free(&origins->marks);
    free(origins->first_fields);
}

static bool is_ignored(const ab_origins *origins, ab_fault kind)
{
    return origins->ignored_faults >> kind & 1;
}

void ab_origins_define(const ab_origins *origins, const ab_view *view, size_t replica)
{
    for (size_t b = 0; b < view->block_count; b++)
        ab_marks_fill(&origins->marks, replica, &view->blocks[b], 0);
}

void ab_origins_reset(const ab_origins *origins)
{
    const abele_executable *executable = origins->executable;
    for (size_t replica = 0; replica < executable->replica_count; replica++) {
        for (uint32_t v = 0; v < executable->variables.count; v++) {
            const ab_variable *variable = &executable->variables.items[v];
            const bool is_defined =
                variable->kind != AB_VARIABLE_PLAIN || is_ignored(origins, AB_FAULT_UNINITIALISED);
            const ab_block whole = {v, variable->count > 1, 0, 0, &(ab_axis){(int64_t)variable->count, 1, 1}};
            if (variable->count > 0)
                ab_marks_fill(&origins->marks, replica, &whole, is_defined ? 0 : 1 + v);
        }
        for (size_t i = 0; i < executable->initialisers.count; i++)
            ab_origins_define(origins, &executable->initialisers.items[i].view, replica);
    }
}

void ab_origins_follow(const ab_origins *origins, const ab_step *step, size_t replica)
{
    if (step->kind == AB_STEP_COPY)
        for (size_t m = 0; m < step->move_count; m++)
            ab_marks_move(&origins->marks, replica, &step->moves[m]);
    if (step->kind != AB_STEP_WRITE_UNDEF)
        return;
    const ab_mark first = 1 + (ab_mark)origins->executable->variables.count;
    for (size_t b = 0; b < step->views->block_count; b++) {
        const ab_block *block = &step->views->blocks[b];
        ab_marks_fill(&origins->marks, replica, block,
                      is_ignored(origins, AB_FAULT_DISCARDED) ? 0 : first + block->variable);
    }
}

static size_t field_total(const ab_origins *origins)
{
    return origins->first_fields[origins->executable->vertex_types.count];
}

ab_mark ab_origin_of_skipped(const ab_origins *origins, size_t set, size_t type, size_t field)
{
    return (ab_mark)(1 + 2 * origins->executable->variables.count + set * field_total(origins) +
                     origins->first_fields[type] + field);
}

ab_fault ab_origin_fault(const ab_origins *origins, ab_mark origin)
{
    const size_t variables = origins->executable->variables.count;
    return origin <= variables       ? AB_FAULT_UNINITIALISED
           : origin <= 2 * variables ? AB_FAULT_DISCARDED
                                     : AB_FAULT_UNWRITTEN_OUTPUT;
}

static char *describe_skipped(const ab_origins *origins, size_t number)
{
    const abele_executable *executable = origins->executable;
    const size_t set = number / field_total(origins), field = number % field_total(origins);
    size_t index = 0;
    while (origins->first_fields[index + 1] <= field)
        index++;
    const ab_vertex_type *type = &executable->vertex_types.items[index];
    return ab_format("its value is from an element of the Output '%s' that a vertex %s%s did not write",
                     type->fields[field - origins->first_fields[index]].name, type->name,
                     ab_set_phrase(&executable->sets.items[set]).text);
}

char *ab_origin_describe(const ab_origins *origins, ab_mark origin, uint32_t variable)
{
    const size_t variables = origins->executable->variables.count;
    const ab_fault kind = ab_origin_fault(origins, origin);
    if (kind == AB_FAULT_UNWRITTEN_OUTPUT)
        return describe_skipped(origins, origin - 1 - 2 * variables);
    const uint32_t source = (uint32_t)(origin - 1 - (kind == AB_FAULT_DISCARDED ? variables : 0));
    const char *cause = kind == AB_FAULT_DISCARDED ? "WriteUndef discarded" : "nothing wrote";
    if (source == variable)
        return ab_format("%s its value", cause);
    return ab_format("its value is from an element of '%s' that %s",
                     ab_variable_phrase(origins->executable, source).text, cause);
}

const char *ab_origin_hint(const ab_origins *origins, ab_mark origin)
{
    switch (ab_origin_fault(origins, origin)) {
    case AB_FAULT_UNINITIALISED:
        return "Write it first, give it an initial value, or run the program that initialises it; "
               "an IPU does not clear variables";
    case AB_FAULT_DISCARDED:
        return "Write it again after the WriteUndef, or move the WriteUndef after its last use";
    default:
        return "Write every element of the Output, connect only the part that is written, or make the field "
               "InOut; an IPU need not keep what is skipped";
    }
}
