#include "host/items.h"

#include "executable/footprint.h"
#include "tensor/nest.h"

typedef struct move_cutter {
    ab_items *items;
    ab_host *host;
    ab_arena *arena; /* for the moves, or NULL if nothing will ask what they touch */
    size_t largest;  /* bytes in one item */
    size_t size, step;
    enum { TO_VARIABLE, TO_OTHER_MEMORY, FROM_OTHER_MEMORY } way;
    uint32_t destination; /* if that is a variable */
} move_cutter;

/* For a copy from other memory, the block is still that of the variable. */
static ab_copy plan_copy(const move_cutter *self, const ab_block *block)
{
    ab_host *host = self->host;
    if (self->way == TO_VARIABLE)
        return ab_storage_plan_move(&host->storage, &host->shapes, &(ab_move){*block, self->destination},
                                    self->size);
    return (self->way == TO_OTHER_MEMORY ? ab_storage_plan_gather
                                         : ab_storage_plan_scatter)(&host->storage, &host->shapes, block, 0);
}

/* `whole` is the executable's move if `block` is all of it. */
static void add_move(const move_cutter *self, const ab_block *block, const ab_move *whole)
{
    const size_t bytes = (size_t)ab_block_count(block) * self->size;
    if (bytes <= self->largest || block->rank == 0) {
        if (!whole && self->arena) {
            const ab_move part = {ab_block_keep(block, self->arena), self->destination};
            whole = AB_ARENA_COPY(self->arena, &part, 1);
        }
        const ab_copy copy = plan_copy(self, block);
        /* Short pieces bring in a whole cache line each, on one side at least. */
        const size_t lines = bytes / copy.shape->piece * ab_divide_up(copy.shape->piece, AB_CACHE_LINE);
        AB_PUSH(self->items, (ab_item){.cost_ns = (float)ab_copy_cost(copy.shape),
                                       .bytes = (float)(lines * AB_CACHE_LINE + bytes),
                                       .step = self->step,
                                       .move = whole,
                                       .copy = copy});
        return;
    }

    /* Halve the axis whose halves lie furthest apart on the side where they are nearest, so that neither
     * side's cache lines are cut up. For a transpose that gives squares. */
    uint32_t cut = 0;
    int64_t widest = -1;
    for (uint32_t d = 0; d < block->rank; d++) {
        const ab_axis *axis = &block->axes[d];
        const int64_t width =
            axis->extent *
            (axis->stride ? AB_MIN(labs(axis->stride), labs(axis->place_stride)) : labs(axis->place_stride));
        if (width > widest) {
            cut = d;
            widest = width;
        }
    }
    const int64_t extent = block->axes[cut].extent, half = (int64_t)ab_half_way((size_t)extent);
    for (int side = 0; side < 2; side++) {
        ab_nest nest = ab_nest_of_elements(block);
        ab_nest_narrow(&nest, cut, side * half, side ? extent - half : half);
        ab_axis axes[AB_MAX_AXES];
        const ab_block part = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
        add_move(self, &part, NULL);
    }
}

void ab_items_add_view(ab_items *items, ab_host *host, size_t step, const ab_view *view, bool to_view)
{
    /* A view that repeats elements can be far larger than memory, and its plan must not be. */
    enum { MOST_PIECES = 1 << 12 };
    const size_t size = abele_type_size(view->type),
                 largest = AB_MAX(host->tuning.largest_move, view->count / MOST_PIECES * size);
    const move_cutter cutter = {
        items, host, NULL, largest, size, step, to_view ? FROM_OTHER_MEMORY : TO_OTHER_MEMORY, 0};
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        add_move(&cutter, block, NULL);
}

/* Whether the vertex shares something with others on its tile that makes their order matter. */
static bool is_ordered(const ab_host *host, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[vertex->type];
    bool writes_inputs = false;
    for (size_t f = 0; f < type->field_count; f++)
        writes_inputs |=
            type->fields[f].role == ABELE_INPUT && ab_use_may_write(ab_field_use(type, vertex, f));
    return writes_inputs || type->traits & (AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM);
}

typedef struct member {
    size_t group;
    const ab_bound_vertex *bound;
} member;

static int compare_members(const void *a, const void *b)
{
    const member *x = a, *y = b;
    return x->group != y->group ? AB_COMPARE(x->group, y->group) : AB_COMPARE(x->bound, y->bound);
}

static void add_set(ab_items *items, const ab_host *host, ab_arena *arena, size_t step)
{
    const size_t index = host->executable->steps.items[step].index;
    const ab_bound_set *set = &host->sets[index];
    const size_t count = set->count;

    /* A group is named after its first vertex. Tiles that share a lane of globals are one group. */
    member *members = AB_NEW(member, count);
    size_t *lane_groups = AB_NEW(size_t, host->options.threads), tile_group = 0;
    for (size_t v = 0; v < count; v++) {
        const ab_vertex *vertex = set->vertices[v].vertex;
        if (v && vertex->tile != set->vertices[v - 1].vertex->tile)
            tile_group = 0;
        size_t *group = set->has_globals ? &lane_groups[vertex->tile % host->options.threads] : &tile_group;
        const bool joins = !set->is_serial && is_ordered(host, vertex);
        if (joins && !*group)
            *group = v + 1;
        members[v] = (member){set->is_serial ? 0 : joins ? *group : v + 1, &set->vertices[v]};
    }
    AB_SORT(members, count, compare_members);

    const ab_bound_vertex **vertices = AB_ARENA_NEW(arena, const ab_bound_vertex *, count);
    for (size_t v = 0; v < count; v++) {
        if (v == 0 || members[v].group != members[v - 1].group)
            AB_PUSH(items, (ab_item){AB_ITEM_VERTICES, .step = step, .vertices = vertices + v});
        ab_item *item = &items->items[items->count - 1];
        vertices[v] = members[v].bound;
        item->vertex_count++;
        item->cost_ns += (float)ab_vertex_cost_ns(vertices[v]);
        item->bytes += (float)vertices[v]->bytes;
    }
    free(members);
    free(lane_groups);
}

void ab_items_add_move(ab_items *items, ab_host *host, ab_arena *arena, size_t step, const ab_move *move)
{
    const size_t size = abele_type_size(host->executable->steps.items[step].views->type);
    add_move(&(move_cutter){items, host, arena, host->tuning.largest_move, size, step, TO_VARIABLE,
                            move->destination},
             &move->source, move);
}

void ab_items_add_step(ab_items *items, ab_host *host, ab_arena *arena, size_t number)
{
    const ab_step *step = &host->executable->steps.items[number];
    if (step->kind == AB_STEP_EXECUTE)
        add_set(items, host, arena, number);
    for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++)
        ab_items_add_move(items, host, arena, number, &step->moves[m]);
}
