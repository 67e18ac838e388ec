/* Time is followed backwards. When an element of another member's is first needed, every item that writes it
 * is borrowed: for this iteration if it comes earlier in the body, and else for the one before. */
#include "cluster/cone.h"

#include "base/integers.h"
#include "tensor/type.h"

void ab_loop_item_footprint(const abele_executable *whole, const ab_loop_item *item, ab_use_visitor *visit,
                            void *context)
{
    if (item->vertex)
        ab_vertex_footprint(whole, item->vertex, visit, context);
    else
        ab_move_footprint(&item->move, visit, context);
}

typedef struct scales {
    const ab_owners *owners;
    double bytes;
} scales;

static bool weigh(void *context, const ab_block *block, ab_use use)
{
    (void)use;
    scales *self = context;
    self->bytes += (double)ab_block_count(block) *
                   (double)abele_type_size(self->owners->variables.items[block->variable].type);
    return true;
}

static double bytes_of(const ab_team *team, const ab_loop_item *item)
{
    scales self = {&team->owners, 0};
    ab_loop_item_footprint(team->whole, item, weigh, &self);
    return self.bytes;
}

/* ---- The body ---- */

/* Whether a call depends on the fields alone, and changes only Outputs and InOuts. */
static bool is_pure(const ab_vertex_type *type)
{
    if (type->traits & (AB_TRAIT_WRITES_INPUTS | AB_TRAIT_IN_ORDER | AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM) ||
        type->keeps_pointers)
        return false;
    for (size_t f = 0; f < type->field_count; f++)
        if (type->fields[f].role == ABELE_STATE && (!type->writes || type->writes[f]))
            return false;
    return true;
}

static bool can_be_borrowed(const ab_team *team, const ab_step *step)
{
    const abele_executable *whole = team->whole;
    const ab_compute_set *set = step->kind == AB_STEP_EXECUTE ? &whole->sets.items[step->index] : NULL;
    for (size_t v = 0; set && v < set->vertex_count; v++)
        if (!is_pure(&whole->vertex_types.items[set->vertices[v].type]) ||
            ab_type_needs_host(&team->aim.host_code, set->vertices[v].type))
            return false;
    return step->kind != AB_STEP_KERNEL;
}

static bool note_write(void *context, const ab_block *block, ab_use use)
{
    ab_loop_body *body = context;
    if (ab_use_may_write(use))
        ab_regions_add(&body->written, &body->team->arena, block, body->items.count);
    return true;
}

static void add_item(ab_loop_body *body, ab_loop_item item)
{
    item.number = body->items.count;
    ab_loop_item_footprint(body->team->whole, &item, note_write, body);
    body->bytes[item.member] += bytes_of(body->team, &item);
    AB_PUSH(&body->items, item);
}

typedef struct move_cutter {
    ab_loop_body *body;
    const ab_move *move;
    size_t position;
} move_cutter;

static ab_move move_to(const ab_block *destination, const ab_move *whole, ab_arena *arena)
{
    return (ab_move){ab_block_turn_round(destination, whole->source.variable,
                                         AB_ARENA_NEW(arena, ab_axis, destination->rank)),
                     whole->destination};
}

static void add_move(void *context, const ab_block *piece, size_t owner)
{
    const move_cutter *self = context;
    add_item(self->body, (ab_loop_item){.move = move_to(piece, self->move, &self->body->team->arena),
                                        .position = self->position,
                                        .member = owner});
}

bool ab_loop_body_find(ab_loop_body *body, ab_team *team, const ab_stretch *stretch)
{
    const abele_executable *whole = team->whole;
    for (size_t position = 0; position < stretch->step_count; position++)
        if (!can_be_borrowed(team, &whole->steps.items[stretch->steps[position]]))
            return false;
    *body = (ab_loop_body){.team = team, .stretch = stretch};
    for (size_t position = 0; position < stretch->step_count; position++) {
        const ab_step *step = &whole->steps.items[stretch->steps[position]];
        const ab_compute_set *set = step->kind == AB_STEP_EXECUTE ? &whole->sets.items[step->index] : NULL;
        body->set_count += set != NULL;
        for (size_t v = 0; set && v < set->vertex_count; v++)
            add_item(body, (ab_loop_item){&set->vertices[v], .position = position,
                                          .member = ab_owner_of_tile(&team->owners, set->vertices[v].tile)});
        for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block written = ab_move_destination(&step->moves[m], axes);
            ab_owners_divide(&team->owners, &written, add_move,
                             &(move_cutter){body, &step->moves[m], position});
        }
    }
    body->writers = ab_region_index_create(body->written.items, body->written.count);
    return true;
}

void ab_loop_body_free(ab_loop_body *body)
{
    ab_region_index_destroy(body->writers);
    free(body->written.items);
    free(body->items.items);
}

/* ---- Cones ---- */

ab_cone ab_cone_of(const ab_loop_body *body, size_t member)
{
    return (ab_cone){body, member, .is_borrowed = AB_NEW(bool, body->items.count),
                     .waiting = AB_NEW(ab_numbers, body->stretch->step_count)};
}

void ab_cone_free(ab_cone *cone)
{
    for (size_t position = 0; position < cone->body->stretch->step_count; position++)
        free(cone->waiting[position].items);
    free(cone->waiting);
    free(cone->is_borrowed);
    free(cone->borrowed.items);
    ab_element_set_free(&cone->needed);
}

typedef struct need {
    ab_cone *cone;
    const ab_loop_item *writer;
} need;

static void borrow(ab_cone *cone, ab_loop_item item)
{
    item.depth = cone->depth + (item.position >= cone->position);
    AB_PUSH(&cone->waiting[item.position], cone->borrowed.count);
    AB_PUSH(&cone->borrowed, item);
}

static bool borrow_piece(void *context, const ab_block *piece)
{
    const need *self = context;
    ab_loop_item item = *self->writer;
    item.move = move_to(piece, &item.move, &self->cone->body->team->arena);
    borrow(self->cone, item);
    return true;
}

static bool note_writer(void *writers, const ab_region *written)
{
    AB_PUSH((ab_numbers *)writers, written->owner);
    return true;
}

static bool borrow_writers(void *context, const ab_block *region)
{
    ab_cone *cone = context;
    const ab_loop_body *body = cone->body;
    ab_numbers writers = {0};
    ab_region_index_search(body->writers, region, 0, note_writer, &writers);
    AB_SORT(writers.items, writers.count, ab_compare_sizes);
    cone->is_refused |=
        writers.count > 0 && ab_type_is_integral(body->team->owners.variables.items[region->variable].type);
    for (size_t w = 0; w < writers.count; w++) {
        const ab_loop_item *writer = &body->items.items[writers.items[w]];
        if (writer->vertex && !cone->is_borrowed[writer->number]) {
            cone->is_borrowed[writer->number] = true;
            borrow(cone, *writer);
        } else if (!writer->vertex && (w == 0 || writers.items[w] != writers.items[w - 1])) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block written = ab_move_destination(&writer->move, axes);
            ab_block_divide(&written, region, borrow_piece, NULL, &(need){cone, writer});
        }
    }
    free(writers.items);
    return true;
}

static void need_piece(void *context, const ab_block *piece, size_t owner)
{
    ab_cone *cone = context;
    if (owner != cone->member)
        ab_element_set_add(&cone->needed, piece, borrow_writers, cone);
}

static bool follow(void *context, const ab_block *block, ab_use use)
{
    const ab_owners *owners = &((ab_cone *)context)->body->team->owners;
    if (ab_use_needs_values(use) && !ab_is_everywhere(owners, block->variable))
        ab_owners_divide(owners, block, need_piece, context);
    return true;
}

bool ab_cone_deepen(ab_cone *cone, double most_bytes)
{
    const ab_loop_body *body = cone->body;
    size_t own = cone->depth++ == 0 ? body->items.count : 0;
    for (cone->position = body->stretch->step_count; cone->position-- > 0;) {
        const ab_numbers waiting = cone->waiting[cone->position];
        cone->waiting[cone->position] = (ab_numbers){0};
        for (; own > 0 && body->items.items[own - 1].position == cone->position; own--)
            if (body->items.items[own - 1].member == cone->member)
                ab_loop_item_footprint(body->team->whole, &body->items.items[own - 1], follow, cone);
        for (size_t w = 0; w < waiting.count && cone->bytes <= most_bytes; w++) {
            const ab_loop_item item = cone->borrowed.items[waiting.items[w]];
            cone->bytes += bytes_of(body->team, &item);
            ab_loop_item_footprint(body->team->whole, &item, follow, cone);
        }
        free(waiting.items);
        if (cone->is_refused || cone->bytes > most_bytes)
            return false;
    }
    return true;
}
