#include "cluster/schedule.h"

#include "base/table.h"
#include "cluster/packing.h"
#include "executable/hazards.h"

/* Finding where rounds end takes time that grows with the square of the number of steps that touch the same
 * elements, so stretches are looked at in windows. */
enum { MOST_COMPUTING_IN_WINDOW = 32 };

typedef struct known_step {
    ab_share share;
    ab_step_list local; /* its moves or kernels, all together */
    size_t window;      /* the last that it was in, from 1 */
    bool is_known;
} known_step;

/* Vertices keep their state in their set, so a set has the same two halves wherever it runs. */
typedef struct known_set {
    ab_step_list halves; /* those that are not empty */
    bool is_known;
} known_set;

struct ab_scheduler {
    ab_local *local;
    const abele_executable *whole;
    known_step *steps;
    known_set *sets;
    size_t windows;
};

/* A step, or the sending back of what it wrote. */
typedef struct stage {
    const ab_step *step;
    known_step *known;
    bool is_return;
} stage;

typedef AB_ARRAY(stage) stage_list;

static const ab_crossing *crossing_of(const stage *at)
{
    return at->is_return ? &at->known->share.after : &at->known->share.before;
}

static unsigned traits_of(const abele_executable *executable, const ab_vertex *vertex)
{
    return executable->vertex_types.items[vertex->type].traits;
}

bool ab_step_prints(const abele_executable *executable, const ab_step *step)
{
    for (size_t v = 0; step->kind == AB_STEP_EXECUTE && v < executable->sets.items[step->index].vertex_count;
         v++)
        if (traits_of(executable, &executable->sets.items[step->index].vertices[v]) & AB_TRAIT_IN_ORDER)
            return true;
    return false;
}

/* ---- Early or late ---- */

typedef struct sorter {
    ab_scheduler *scheduler;
    ab_round *round;
    ab_hazards late;
    bool all_are_late; /* after late vertices or kernels, whose state is not all in variables */
} sorter;

static bool is_clear(void *context, const ab_block *block, ab_use use)
{
    sorter *self = context;
    return ab_hazards_search(&self->late, block, use, 0, NULL, NULL);
}

static bool note_late(void *context, const ab_block *block, ab_use use)
{
    sorter *self = context;
    if (block->variable != self->scheduler->local->inbox)
        ab_hazards_record(&self->late, block, use, 0);
    return true;
}

/* Whether there is a question. */
static bool is_sorting(const sorter *self)
{
    return !self->all_are_late && self->late.writes.regions.count > 0;
}

static bool local_touches(sorter *self, size_t step, ab_use_visitor *visit)
{
    const abele_executable *own = &self->scheduler->local->executable;
    return ab_step_footprint(own, &own->steps.items[step], visit, self);
}

static void add_late_copy(sorter *self, size_t step)
{
    AB_PUSH(&self->round->steps[AB_LATE], step);
    if (!self->all_are_late)
        local_touches(self, step, note_late);
}

/* Adds local steps that are independent of each other. */
static void add_whole(sorter *self, const ab_step_list *steps)
{
    bool any_is_late = false;
    for (size_t s = 0; s < steps->count; s++) {
        const bool is_late =
            self->all_are_late || (is_sorting(self) && !local_touches(self, steps->items[s], is_clear));
        AB_PUSH(&self->round->steps[is_late ? AB_LATE : AB_EARLY], steps->items[s]);
        any_is_late |= is_late;
    }
    self->all_are_late |= any_is_late;
}

static void add_copy(sorter *self, const stage *at)
{
    const ab_share *share = &at->known->share;
    AB_ARRAY(ab_move) early = {0}, late = {0};
    for (size_t m = 0; is_sorting(self) && m < share->moves.count; m++) {
        const bool is_early = ab_move_footprint(&share->moves.items[m], is_clear, self);
        AB_PUSH(is_early ? &early : &late, share->moves.items[m]);
    }

    ab_local *local = self->scheduler->local;
    const abele_type type = at->step->views->type;
    if (early.count && late.count) {
        AB_PUSH(&self->round->steps[AB_EARLY],
                ab_local_add_copy(local, at->step, type, early.items, early.count));
        add_late_copy(self, ab_local_add_copy(local, at->step, type, late.items, late.count));
    } else if (late.count) {
        add_late_copy(self, at->known->local.items[0]);
    } else if (share->moves.count) {
        AB_PUSH(&self->round->steps[self->all_are_late ? AB_LATE : AB_EARLY], at->known->local.items[0]);
    }
    free(early.items);
    free(late.items);
}

/* The interior is the vertices that need nothing late. Those that keep their order on a tile stay together.
 */
static void split_set(sorter *self, const ab_step *step, known_set *known)
{
    const ab_scheduler *scheduler = self->scheduler;
    ab_local *local = scheduler->local;
    const ab_compute_set *set = &scheduler->whole->sets.items[step->index];
    const unsigned ordered = AB_TRAIT_WRITES_INPUTS | AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM;
    const bool may_split = is_sorting(self) && !ab_step_prints(scheduler->whole, step);

    bool *is_late = AB_NEW(bool, set->vertex_count);
    bool *tile_is_late = AB_NEW(bool, may_split ? ab_executable_tiles(scheduler->whole) : 0);
    for (size_t v = 0; may_split && v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        is_late[v] = ab_owner_of_tile(local->owners, vertex->tile) == local->member &&
                     !ab_vertex_footprint(scheduler->whole, vertex, is_clear, self);
        tile_is_late[vertex->tile] |= is_late[v] && traits_of(scheduler->whole, vertex) & ordered;
    }
    AB_ARRAY(ab_vertex) halves[2] = {0};
    for (size_t v = 0; v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        const bool is_boundary = is_late[v] || (may_split && tile_is_late[vertex->tile]);
        if (ab_owner_of_tile(local->owners, vertex->tile) == local->member)
            AB_PUSH(&halves[is_boundary], *vertex);
    }
    for (size_t h = 0; h < AB_COUNT_OF(halves); h++) {
        if (halves[h].count)
            AB_PUSH(&known->halves, ab_local_add_set(local, step, halves[h].items, halves[h].count));
        free(halves[h].items);
    }
    free(tile_is_late);
    free(is_late);
    known->is_known = true;
}

static void add_work(sorter *self, const stage *at)
{
    if (at->step->kind == AB_STEP_COPY) {
        add_copy(self, at);
    } else if (at->step->kind == AB_STEP_KERNEL) {
        add_whole(self, &at->known->local);
    } else {
        known_set *known = &self->scheduler->sets[at->step->index];
        if (!known->is_known)
            split_set(self, at->step, known);
        add_whole(self, &known->halves);
    }
}

static ab_round make_round(ab_scheduler *self, const stage *stages, size_t count)
{
    ab_round round = {0};
    ab_packing packing = {.local = self->local, .round = &round};
    for (size_t s = 0; s < count; s++)
        ab_packing_measure(&packing, crossing_of(&stages[s]));
    ab_packing_lay_out(&packing);

    sorter sorting = {.scheduler = self, .round = &round};
    for (const stage *at = stages; at < stages + count; at++) {
        const ab_step_list unpacking = ab_packing_add(&packing, at->step, crossing_of(at));
        for (size_t s = 0; s < unpacking.count; s++)
            add_late_copy(&sorting, unpacking.items[s]);
        free(unpacking.items);
        if (!at->is_return)
            add_work(&sorting, at);
    }
    ab_packing_finish(&packing, stages->step);
    ab_hazards_free(&sorting.late);
    return round;
}

/* Work without messages joins the round before it, so that the host back end can fuse as much as possible. */
static void append_round(ab_rounds *rounds, ab_round round)
{
    ab_round *last = rounds->count ? &rounds->items[rounds->count - 1] : NULL;
    if (!last || last->prints || round.envelopes.count) {
        AB_PUSH(rounds, round);
        return;
    }
    for (size_t s = 0; s < round.steps[AB_EARLY].count; s++)
        AB_PUSH(&last->steps[last->envelopes.count ? AB_LATE : AB_EARLY], round.steps[AB_EARLY].items[s]);
    last->prints = round.prints;
    free(round.steps[AB_EARLY].items);
}

/* ---- Where rounds end ---- */

typedef struct cutter {
    ab_hazards sources; /* of messages; each is owned by the number of its stage */
    size_t stage, end;
} cutter;

static bool end_before(void *context, ab_hazard_kind kind, const ab_region *source)
{
    (void)kind;
    cutter *self = context;
    self->end = AB_MIN(self->end, source->owner);
    return self->end > self->stage + 1;
}

static bool check_write(void *context, const ab_block *block, ab_use use)
{
    cutter *self = context;
    return ab_hazards_search(&self->sources, block, use, self->stage + 1, end_before, self);
}

static void check_writes(const ab_scheduler *self, const stage *at, cutter *cutting)
{
    if (!at->is_return)
        ab_step_footprint(self->whole, at->step, check_write, cutting);
    for (size_t b = 0; at->is_return && b < crossing_of(at)->sources.count; b++)
        check_write(cutting, &crossing_of(at)->sources.items[b], AB_USE_OVERWRITE);
}

/* Local copies just before a round's end belong to the exchange that ends it. Left to the next round, they
 * overlap its messages and can be fused with its vertices. */
static size_t without_last_copies(const stage *stages, size_t begin, size_t end)
{
    for (size_t s = end; s > begin; s--)
        if (stages[s - 1].step->kind != AB_STEP_COPY || crossing_of(&stages[s - 1])->sources.count)
            return s;
    return end;
}

static void schedule_window(ab_scheduler *self, const stage_list *stages, ab_rounds *rounds)
{
    cutter cutting = {0};
    size_t last_sender = 0;
    for (size_t s = 0; s < stages->count; s++)
        for (size_t b = 0; b < crossing_of(&stages->items[s])->sources.count; b++) {
            ab_hazards_record(&cutting.sources, &crossing_of(&stages->items[s])->sources.items[b],
                              AB_USE_READ, s);
            last_sender = s;
        }

    for (size_t begin = 0; begin < stages->count; begin = cutting.end) {
        bool prints = false;
        for (cutting.end = stages->count; cutting.stage < cutting.end; cutting.stage++) {
            const stage *at = &stages->items[cutting.stage];
            prints = !at->is_return && ab_step_prints(self->whole, at->step);
            if (prints)
                cutting.end = cutting.stage + 1;
            else if (cutting.stage < last_sender)
                check_writes(self, at, &cutting);
        }
        if (cutting.end < stages->count)
            cutting.stage = cutting.end = without_last_copies(stages->items, begin, cutting.end);
        ab_round round = make_round(self, stages->items + begin, cutting.end - begin);
        round.prints = prints;
        append_round(rounds, round);
    }
    ab_hazards_free(&cutting.sources);
}

static known_step *know_step(ab_scheduler *self, size_t index)
{
    known_step *known = &self->steps[index];
    if (known->is_known)
        return known;
    ab_local *local = self->local;
    const ab_step *step = &self->whole->steps.items[index];
    known->is_known = true;
    known->share = ab_share_of(step, local->owners, local->member, &local->executable.arena);
    const ab_share *share = &known->share;
    if (share->moves.count)
        AB_PUSH(&known->local,
                ab_local_add_copy(local, step, step->views->type, share->moves.items, share->moves.count));
    for (size_t k = 0; k < share->kernels.count; k++)
        AB_PUSH(&known->local, ab_local_add_kernel(local, step, share->kernels.items[k]));
    return known;
}

ab_rounds ab_schedule(ab_scheduler *self, const ab_stretch *stretch)
{
    ab_rounds rounds = {0};
    stage_list stages = {0};
    for (size_t next = 0; next < stretch->step_count;) {
        self->windows++;
        stages.count = 0;
        for (size_t computing = 0; next < stretch->step_count && computing < MOST_COMPUTING_IN_WINDOW;
             next++) {
            const ab_step *step = &self->whole->steps.items[stretch->steps[next]];
            if (step->kind != AB_STEP_COPY && step->kind != AB_STEP_EXECUTE && step->kind != AB_STEP_KERNEL)
                continue;
            known_step *known = know_step(self, stretch->steps[next]);
            if (known->window == self->windows && known->share.before.sources.count)
                break;
            known->window = self->windows;
            computing += step->kind != AB_STEP_COPY;
            AB_PUSH(&stages, (stage){step, known, false});
            if (known->share.after.sources.count)
                AB_PUSH(&stages, (stage){step, known, true});
        }
        schedule_window(self, &stages, &rounds);
    }
    free(stages.items);
    return rounds;
}

void ab_rounds_free(ab_rounds *rounds)
{
    for (size_t r = 0; r < rounds->count; r++) {
        for (size_t part = 0; part < AB_ROUND_PARTS; part++)
            free(rounds->items[r].steps[part].items);
        free(rounds->items[r].envelopes.items);
    }
    free(rounds->items);
}

ab_scheduler *ab_scheduler_create(ab_local *local)
{
    const abele_executable *whole = local->owners->executable;
    ab_scheduler *self = AB_NEW(ab_scheduler, 1);
    *self = (ab_scheduler){local, whole, AB_NEW(known_step, whole->steps.count),
                           AB_NEW(known_set, whole->sets.count), 0};
    return self;
}

void ab_scheduler_destroy(ab_scheduler *self)
{
    for (size_t s = 0; s < self->whole->steps.count; s++) {
        ab_share_free(&self->steps[s].share);
        free(self->steps[s].local.items);
    }
    for (size_t s = 0; s < self->whole->sets.count; s++)
        free(self->sets[s].halves.items);
    free(self->steps);
    free(self->sets);
    free(self);
}
