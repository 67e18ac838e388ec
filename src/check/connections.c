#include "check/connections.h"

#include "check/phrases.h"
#include "executable/field_layout.h"

const ab_view *ab_snapshot_source(const ab_checker *checker, const ab_field *field)
{
    if (field->view.block_count == 0 || checker->snapshots[field->view.blocks->variable].block_count == 0)
        return NULL;
    const size_t part = ab_table_get(&checker->part_numbers, &field, sizeof field);
    return part == AB_ABSENT ? &checker->snapshots[field->view.blocks->variable]
                             : &checker->parts.items[part];
}

const ab_view *ab_connected_view(const ab_checker *checker, const ab_field *field)
{
    const ab_view *source = ab_snapshot_source(checker, field);
    return source ? source : &field->view;
}

/* A snapshot is a temporary that a field reads, and the moves that fill it are the blocks of its source. */
void ab_find_snapshots(ab_checker *checker)
{
    const abele_executable *executable = checker->executable;
    checker->snapshots = AB_ARENA_NEW(&checker->arena, ab_view, executable->variables.count);
    for (size_t s = 0; s < executable->steps.count; s++) {
        const ab_step *step = &executable->steps.items[s];
        for (size_t first = 0, end = 0; step->kind == AB_STEP_COPY && first < step->move_count; first = end) {
            const uint32_t destination = step->moves[first].destination;
            while (end < step->move_count && step->moves[end].destination == destination)
                end++;
            const ab_variable *variable = &executable->variables.items[destination];
            if (variable->kind != AB_VARIABLE_TEMPORARY)
                continue;
            ab_block *blocks = AB_ARENA_NEW(&checker->arena, ab_block, end - first);
            for (size_t m = first; m < end; m++)
                blocks[m - first] = step->moves[m].source;
            checker->snapshots[destination] = (ab_view){variable->type, variable->count, end - first, blocks};
        }
    }
}

/* A field that is not simply all of a snapshot is a view of shared ones, each a copy of a whole variable. */
void ab_find_snapshot_part(ab_checker *checker, const ab_field *field)
{
    const ab_view *snapshot = ab_snapshot_source(checker, field);
    if (!snapshot || (field->view.count == snapshot->count && ab_view_is_contiguous(&field->view)))
        return;
    ab_view source = field->view;
    ab_block *blocks = AB_ARENA_COPY(&checker->arena, source.blocks, source.block_count);
    for (size_t b = 0; b < source.block_count; b++) {
        const ab_view *whole = &checker->snapshots[blocks[b].variable];
        if (whole->block_count == 1 && whole->blocks->offset == 0 && ab_block_is_contiguous(whole->blocks))
            blocks[b].variable = whole->blocks->variable;
    }
    source.blocks = blocks;
    *ab_table_slot(&checker->part_numbers, &field, sizeof field) = checker->parts.count;
    AB_PUSH(&checker->parts, source);
}

char *ab_vertex_describe(const ab_checker *checker, const ab_vertex *vertex)
{
    return ab_format("%s on tile %u%s%s", checker->executable->vertex_types.items[vertex->type].name,
                     vertex->tile, ab_replica_phrase(checker->executable, checker->replica).text,
                     ab_set_phrase(&checker->executable->sets.items[checker->set]).text);
}

char *ab_field_place_describe(const ab_checker *checker, const ab_vertex *vertex, size_t field, size_t place)
{
    const abele_field *described = &checker->executable->vertex_types.items[vertex->type].fields[field];
    const ab_field *connected = &vertex->fields[field];
    ab_phrase indices = {""};
    if (described->form == ABELE_FORM_VECTOR)
        indices = ab_phrase_of("[%zu]", place);
    if (described->form == ABELE_FORM_ROWS) {
        const size_t row = ab_field_row_at(connected, place);
        indices = ab_phrase_of("[%zu][%zu]", row, place - ab_field_row_begin(connected, row));
    }
    if (described->role == ABELE_STATE)
        return ab_format("%s%s", described->name, indices.text);
    return ab_format("%s%s, which is %s", described->name, indices.text,
                     ab_place_phrase(checker->executable, ab_connected_view(checker, connected), place).text);
}
