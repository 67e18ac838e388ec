#include "host/move_cuts.h"

#include "host/conflicts.h"
#include "tensor/nest.h"

enum {
    FEW_WRITERS = 4, /* as a halo with its corners may have */
    /* Smaller pieces would cost more to start than to move. */
    LEAST_ELEMENTS = 8,
    LEAST_RUN_BYTES = 256
};

static bool record_write(void *context, const ab_block *block, ab_use use)
{
    ab_move_cutter *self = context;
    if (ab_use_may_write(use))
        ab_hazards_record(&self->writes, block, use, self->searches);
    return true;
}

ab_move_cutter ab_move_cutter_of(ab_host *host, const ab_items *writers)
{
    ab_move_cutter self = {host, .last_met = AB_NEW(uint32_t, writers->count)};
    for (; self.searches < writers->count; self.searches++)
        ab_item_footprint(host, &writers->items[self.searches], record_write, &self);
    return self;
}

void ab_move_cutter_free(ab_move_cutter *cutter)
{
    ab_hazards_free(&cutter->writes);
    free(cutter->last_met);
}

typedef struct cutting {
    ab_move_cutter *cutter;
    const ab_move *move;
    ab_arena *arena;
    size_t size; /* of an element */
    size_t found, most_pieces;
    AB_ARRAY(ab_move) pieces;
} cutting;

static bool count_writer(void *context, ab_hazard_kind kind, const ab_region *region)
{
    (void)kind;
    cutting *self = context;
    self->found += self->cutter->last_met[region->owner] != self->cutter->searches;
    self->cutter->last_met[region->owner] = self->cutter->searches;
    return true;
}

static size_t writers_of(cutting *self, ab_nest nest)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(
        &nest, AB_TAG, ab_variable_home(self->cutter->host->executable, self->move->source.variable), axes);
    self->found = 0;
    self->cutter->searches++;
    ab_hazards_search(&self->cutter->writes, &block, AB_USE_READ, 0, count_writer, self);
    return self->found;
}

static ab_nest narrowed(const ab_nest *nest, uint32_t loop, int64_t begin, int64_t count)
{
    ab_nest part = *nest;
    ab_nest_narrow(&part, loop, begin, count);
    return part;
}

/* The most iterations of a loop, from `begin` on, that have only the `writers` of the first. */
static int64_t longest_run(cutting *self, const ab_nest *nest, uint32_t loop, int64_t begin, size_t writers)
{
    int64_t good = 1, bad = nest->loops[loop].extent - begin + 1;
    while (bad - good > 1) {
        const int64_t count = AB_MIN(2 * good, good + (bad - good) / 2);
        *(writers_of(self, narrowed(nest, loop, begin, count)) == writers ? &good : &bad) = count;
    }
    return good;
}

/* Returns false if there would be too many pieces. */
static bool cut(cutting *self, ab_nest nest, size_t writers)
{
    for (uint32_t d = 0; d < nest.rank && writers > 1; d++) {
        const ab_loop *loop = &nest.loops[d];
        const size_t first = writers_of(self, narrowed(&nest, d, 0, 1));
        const bool is_contiguous = loop->step[AB_POSITION] == 1 && loop->step[AB_TAG] == 1;
        if (first == writers || (is_contiguous && (size_t)loop->extent * self->size * AB_MAX(first, 1) <
                                                      LEAST_RUN_BYTES * writers))
            continue;
        for (int64_t begin = 0, count; begin < loop->extent; begin += count) {
            const size_t own = writers_of(self, narrowed(&nest, d, begin, 1));
            count = longest_run(self, &nest, d, begin, own);
            if (!cut(self, narrowed(&nest, d, begin, count), own))
                return false;
        }
        return true;
    }
    ab_axis axes[AB_MAX_AXES];
    const ab_block piece = ab_nest_to_block(&nest, AB_TAG, self->move->source.variable, axes);
    AB_PUSH(&self->pieces, (ab_move){ab_block_keep(&piece, self->arena), self->move->destination});
    return self->pieces.count <= self->most_pieces;
}

void ab_items_add_cut_moves(ab_items *items, ab_move_cutter *cutter, ab_arena *arena, size_t step)
{
    const ab_step *copy = &cutter->host->executable->steps.items[step];
    cutting self = {cutter, .arena = arena, .size = abele_type_size(copy->views->type)};
    for (self.move = copy->moves; self.move < copy->moves + copy->move_count; self.move++) {
        const size_t affordable = (size_t)ab_block_count(&self.move->source) / LEAST_ELEMENTS;
        const ab_nest whole = ab_nest_of_elements(&self.move->source);
        const size_t writers = affordable > FEW_WRITERS ? writers_of(&self, whole) : 0;
        self.most_pieces = 2 * writers;
        self.pieces.count = 0;
        if (writers <= FEW_WRITERS || writers > affordable || !cut(&self, whole, writers)) {
            ab_items_add_move(items, cutter->host, arena, step, self.move);
            continue;
        }
        const ab_move *pieces = AB_ARENA_COPY(arena, self.pieces.items, self.pieces.count);
        for (size_t p = 0; p < self.pieces.count; p++)
            ab_items_add_move(items, cutter->host, arena, step, &pieces[p]);
    }
    free(self.pieces.items);
}
