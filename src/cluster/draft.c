#include "cluster/draft.h"

#include "executable/tree.h"
#include "tensor/tensor.h"

void ab_part_free(ab_part *part)
{
    abele_executable_release(part->executable);
    free(part->works.items);
    free(part->ports.items);
    free(part->origins.items);
    *part = (ab_part){0};
}

void ab_set_replica_count(abele_executable *executable, size_t replicas)
{
    uint64_t *values = executable->target.values;
    values[ABELE_TARGET_IPUS] = values[ABELE_TARGET_IPUS] / executable->replica_count * replicas;
    values[ABELE_TARGET_TILES] = ab_executable_tiles(executable) * replicas;
    executable->replica_count = replicas;
}

ab_draft ab_draft_of(const abele_executable *whole)
{
    ab_draft draft = {.executable = ab_executable_create()};
    draft.executable->target = whole->target;
    draft.executable->replica_count = whole->replica_count;
    draft.executable->vertex_types = whole->vertex_types;
    draft.executable->random_state = whole->random_state;
    return draft;
}

void ab_draft_free(ab_draft *draft)
{
    draft->executable->vertex_types.items = NULL;
    draft->executable->vertex_types.count = 0;
    ab_part_free(draft);
}

size_t ab_draft_add(ab_draft *draft, size_t origin, ab_step step)
{
    step.name = step.name ? step.name : "";
    AB_PUSH(&draft->origins, origin);
    return ab_step_add(draft->executable, step);
}

size_t ab_draft_add_copy(ab_draft *draft, size_t origin, const char *name, abele_type type, size_t count,
                         const ab_move *moves)
{
    AB_PUSH(&draft->origins, origin);
    return ab_step_add_copy(draft->executable, name, type, count, moves);
}

size_t ab_draft_add_set(ab_draft *draft, size_t origin, const char *name, const char *set_name, size_t count,
                        const ab_vertex *vertices)
{
    abele_executable *own = draft->executable;
    AB_PUSH(&own->sets, (ab_compute_set){set_name, count, AB_ARENA_COPY(&own->arena, vertices, count)});
    return ab_draft_add(
        draft, origin,
        (ab_step){.kind = AB_STEP_EXECUTE, .name = name, .index = (uint32_t)own->sets.count - 1});
}

size_t ab_draft_add_view(ab_draft *draft, size_t origin, ab_step_kind kind, uint64_t number, ab_view view)
{
    return ab_draft_add(draft, origin,
                        (ab_step){.kind = kind,
                                  .number = number,
                                  .view_count = 1,
                                  .views = AB_ARENA_COPY(&draft->executable->arena, &view, 1)});
}

static size_t add_parent(ab_draft *draft, ab_step step, const size_t *children)
{
    step.children = AB_ARENA_COPY(&draft->executable->arena, children, step.child_count);
    return ab_draft_add(draft, AB_ABSENT, step);
}

size_t ab_draft_add_sequence(ab_draft *draft, ab_part_role role, uint64_t number, const ab_numbers *children)
{
    return add_parent(draft,
                      (ab_step){AB_STEP_SEQUENCE, role, .number = number, .child_count = children->count},
                      children->items);
}

size_t ab_draft_add_repeat(ab_draft *draft, ab_part_role role, uint64_t repeats, const ab_numbers *body)
{
    const size_t sequence = ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, body);
    return add_parent(draft, (ab_step){AB_STEP_REPEAT, role, .number = repeats, .child_count = 1}, &sequence);
}

/* The view is added when the part is finished. */
size_t ab_draft_add_control(ab_draft *draft, ab_step step, const size_t *children)
{
    step.view_count = 0;
    step.shapes = NULL;
    return add_parent(draft, step, children);
}

/* A loop that does nothing follows, so that the outline joins the stretch to nothing else. */
void ab_draft_end_stretch(ab_draft *draft, ab_part_role role, uint64_t repeats, ab_numbers *work,
                          ab_numbers *steps)
{
    if (work->count == 0 || repeats == 0)
        return;
    AB_PUSH(steps, ab_draft_add_repeat(draft, role, repeats, work));
    work->count = 0;
    const size_t nothing = ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, work);
    AB_PUSH(steps, ab_draft_add_control(draft, (ab_step){AB_STEP_WHILE, .child_count = 2},
                                        (size_t[]){nothing, nothing}));
}

ab_block ab_packet_add(ab_packet *packet, const ab_block *block, ab_arena *arena)
{
    ab_block placed = *block;
    ab_axis *axes = AB_ARENA_COPY(arena, block->axes, block->rank);
    int64_t count = 1;
    for (uint32_t d = block->rank; d-- > 0; count *= axes[d].extent)
        axes[d].place_stride = count;
    placed.axes = axes;
    placed.place = (int64_t)packet->count;
    packet->count += (size_t)count;
    AB_PUSH(&packet->blocks, placed);
    return placed;
}

ab_block ab_packet_origins(const ab_block *given, const ab_block *packed, ab_axis axes[AB_MAX_AXES])
{
    for (uint32_t d = 0; d < given->rank; d++)
        axes[d] = (ab_axis){given->axes[d].extent, given->axes[d].place_stride, packed->axes[d].place_stride};
    return (ab_block){0, given->rank, given->place, packed->place, axes};
}

ab_view ab_packet_finish(ab_packet *packet, abele_type type, ab_arena *arena)
{
    const size_t count = ab_blocks_coalesce(packet->blocks.items, packet->blocks.count, arena);
    const ab_view view = {type, packet->count, count, AB_ARENA_COPY(arena, packet->blocks.items, count)};
    free(packet->blocks.items);
    *packet = (ab_packet){0};
    return view;
}
