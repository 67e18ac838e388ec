#include "optimise/renaming.h"

ab_move ab_move_renamed(ab_move move, ab_renaming renaming)
{
    move.source.variable = renaming.name_of(renaming.context, move.source.variable);
    move.destination = renaming.name_of(renaming.context, move.destination);
    return move;
}

static void rename_view(ab_view *view, ab_renaming renaming, ab_arena *arena)
{
    ab_block *blocks = NULL;
    for (size_t b = 0; b < view->block_count; b++) {
        const uint32_t name = renaming.name_of(renaming.context, view->blocks[b].variable);
        if (name == view->blocks[b].variable)
            continue;
        blocks = blocks ? blocks : AB_ARENA_COPY(arena, view->blocks, view->block_count);
        blocks[b].variable = name;
    }
    view->blocks = blocks ? blocks : view->blocks;
}

static size_t rename_copy(ab_optimised *program, size_t number, ab_renaming renaming)
{
    const ab_step *step = ab_step_at(program, number);
    ab_move *moves = AB_NEW(ab_move, step->move_count);
    for (size_t m = 0; m < step->move_count; m++)
        moves[m] = ab_move_renamed(step->moves[m], renaming);
    const size_t renamed = ab_replace_by_copy(program, number, step->move_count, moves);
    free(moves);
    return renamed;
}

static size_t rename_kernel(ab_optimised *program, size_t number, ab_renaming renaming)
{
    ab_arena *arena = &program->executable.arena;
    ab_kernel_step kernel = *ab_step_at(program, number)->kernel;
    ab_kernel_operand *operands = AB_ARENA_COPY(arena, kernel.operands, kernel.operand_count);
    for (size_t o = 0; o < kernel.operand_count; o++)
        rename_view(&operands[o].view, renaming, arena);
    kernel.operands = operands;
    return ab_replace_by_kernel(program, 1, &number, kernel);
}

static size_t rename_set(ab_optimised *program, size_t number, ab_renaming renaming)
{
    ab_arena *arena = &program->executable.arena;
    const ab_compute_set set = program->executable.sets.items[ab_step_at(program, number)->index];
    ab_vertex *vertices = AB_ARENA_COPY(arena, set.vertices, set.vertex_count);
    for (ab_vertex *vertex = vertices; vertex < vertices + set.vertex_count; vertex++) {
        const size_t count = program->executable.vertex_types.items[vertex->type].field_count;
        ab_field *fields = AB_ARENA_COPY(arena, vertex->fields, count);
        for (size_t f = 0; f < count; f++)
            rename_view(&fields[f].view, renaming, arena);
        vertex->fields = fields;
    }
    return ab_replace_by_set(program, number, set.vertex_count, vertices);
}

size_t ab_step_renamed(ab_optimised *program, size_t step, ab_renaming renaming)
{
    const ab_variable_uses uses = ab_uses_of(program, step);
    bool changes = false;
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        changes |= renaming.name_of(renaming.context, use->variable) != use->variable;
    if (!changes)
        return step;
    const ab_step_kind kind = ab_step_at(program, step)->kind;
    return (kind == AB_STEP_COPY     ? rename_copy
            : kind == AB_STEP_KERNEL ? rename_kernel
                                     : rename_set)(program, step, renaming);
}
