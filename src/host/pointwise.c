#include "host/pointwise.h"

#include "base/integers.h"
#include "executable/kernel_cut.h"
#include "host/loops.h"

#include <string.h>

enum {
    /* Starting a kernel costs about as much as copying so many elements in small blocks. */
    LEAST_PIECE = 64,
    FREE_PIECES = 4,

    SHORT_ROW = 8, /* leaves most of a vector idle */
    MOST_JOBS = 1 << 14,
    CALL_NS = 40
};

/* A loop nest over all operands. The strides are by operand, and then by dimension. */
typedef struct piece {
    size_t rank;
    size_t extents[AB_MAX_AXES];
    ab_block *firsts; /* of each operand, as blocks of one element */
    ptrdiff_t (*strides)[AB_MAX_AXES];
} piece;

typedef struct piece_maker {
    ab_job_builder *builder;
    const ab_kernel_member *member;
    size_t operand_count, leader; /* the operand whose order in memory the loops follow */
    double element_ns;
    size_t job_elements, elements; /* in each job, or 0 if all go in one; in the job in hand */
    bool has_failed;
    piece now;
    ab_location *locations;
    uint32_t streamable; /* outputs that are too large to stay in any cache, and are not read */
    AB_ARRAY(int64_t) key;
} piece_maker;

static size_t count_of(const piece *self)
{
    return ab_product_of(self->rank, self->extents);
}

/* ---- The order of the loops ---- */

static void swap_loops(piece_maker *self, size_t a, size_t b)
{
    const size_t extent = self->now.extents[a];
    self->now.extents[a] = self->now.extents[b];
    self->now.extents[b] = extent;
    for (size_t o = 0; o < self->operand_count; o++) {
        const ptrdiff_t stride = self->now.strides[o][a];
        self->now.strides[o][a] = self->now.strides[o][b];
        self->now.strides[o][b] = stride;
    }
}

static void shift(piece_maker *self, size_t dim, ptrdiff_t steps)
{
    for (size_t o = 0; o < self->operand_count; o++)
        self->now.firsts[o].offset += steps * self->now.strides[o][dim];
}

static bool continues(const piece_maker *self, size_t outer, size_t inner)
{
    for (size_t o = 0; o < self->operand_count; o++)
        if (self->now.strides[o][outer] != self->now.strides[o][inner] * (ptrdiff_t)self->now.extents[inner])
            return false;
    return true;
}

/* Makes the leader's strides positive and falling, and merges loops where all operands allow. */
static void order_loops(piece_maker *self)
{
    piece *now = &self->now;
    const ptrdiff_t *leading = now->strides[self->leader];
    for (size_t d = 0; d < now->rank; d++) {
        if (leading[d] < 0) {
            shift(self, d, (ptrdiff_t)now->extents[d] - 1);
            for (size_t o = 0; o < self->operand_count; o++)
                now->strides[o][d] = -now->strides[o][d];
        }
        for (size_t at = d; at > 0 && leading[at - 1] < leading[at]; at--)
            swap_loops(self, at - 1, at);
    }
    size_t kept = 0;
    for (size_t d = 0; d < now->rank; d++) {
        if (kept && continues(self, kept - 1, d))
            now->extents[d] *= now->extents[--kept];
        swap_loops(self, kept++, d);
    }
    now->rank = kept;

    size_t longest = 0;
    for (size_t d = 1; d < kept; d++)
        longest = now->extents[d] >= now->extents[longest] ? d : longest;
    for (size_t d = longest; d + 1 < kept && now->extents[kept - 1] < SHORT_ROW; d++)
        swap_loops(self, d, d + 1);
}

/* ---- Routines ---- */

static const ab_routine *plan_routine(const piece_maker *self, bool looks_ahead, uint32_t streamed)
{
    ab_host *host = self->builder->host;
    const piece *now = &self->now;
    const size_t padding = now->rank < 2 ? 2 - now->rank : 0, rank = now->rank + padding;
    size_t *shape = AB_ARENA_NEW(&host->arena, size_t, rank);
    for (size_t d = 0; d < rank; d++)
        shape[d] = d < padding ? 1 : now->extents[d - padding];

    ab_kernel_step step = *self->member->step;
    ab_kernel_operand *operands = AB_ARENA_COPY(&host->planning, step.operands, step.operand_count);
    for (size_t o = 0; o < step.operand_count; o++)
        operands[o] = (ab_kernel_operand){
            {operands[o].view.type, count_of(now), 0, NULL}, rank, shape, operands[o].use, false};
    step.operands = operands;
    ab_routine *routine = AB_ARENA_NEW(&host->arena, ab_routine, 1);
    if (!ab_kernel_call_plan(&routine->planned, &step, &host->arena))
        return NULL;
    if (!routine->planned.plan.is_pointwise)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "kernel '%s' is pointwise for its operands, but not for %zu of their elements",
                       step.name, count_of(now));
    for (size_t o = 0; o < step.operand_count; o++) {
        ptrdiff_t *strides = AB_ARENA_COPY(&host->arena, routine->planned.arrays[o].strides, rank);
        memcpy(strides + padding, now->strides[o], now->rank * sizeof *strides);
        routine->planned.arrays[o].strides = strides;
    }
    ab_loops_attach(host, routine, &step, looks_ahead, streamed);
    return routine;
}

/* Pieces of one shape share a routine, in all steps that have the same kernel and parameters. */
static const ab_routine *routine_for(piece_maker *self)
{
    const piece *now = &self->now;
    const bool has_long_rows = now->rank && now->extents[now->rank - 1] >= AB_MAP_STRIP;
    const bool looks_ahead = has_long_rows && self->builder->fusion && !self->builder->fusion->is_tail;
    uint32_t streamed = has_long_rows ? self->streamable : 0;
    for (size_t o = 0; o < 32 && streamed >> o; o++)
        if (self->locations[o].area != AB_IN_STORAGE || now->strides[o][now->rank - 1] != 1)
            streamed &= ~(1U << o);

    self->key.count = 1; /* the kind of kernel stays */
    AB_PUSH(&self->key, 2 * (int64_t)streamed + looks_ahead);
    for (size_t d = 0; d < self->now.rank; d++) {
        AB_PUSH(&self->key, (int64_t)self->now.extents[d]);
        for (size_t o = 0; o < self->operand_count; o++)
            AB_PUSH(&self->key, self->now.strides[o][d]);
    }
    ab_host *host = self->builder->host;
    size_t *number =
        ab_table_slot(&host->routine_numbers, self->key.items, self->key.count * sizeof *self->key.items);
    if (*number == AB_ABSENT) {
        const ab_routine *routine = plan_routine(self, looks_ahead, streamed);
        *number = host->routines.count;
        AB_PUSH(&host->routines, routine);
    }
    return host->routines.items[*number];
}

/* ---- Pieces ---- */

static void add_call(piece_maker *self)
{
    ab_job_builder *builder = self->builder;
    const piece *now = &self->now;
    for (size_t o = 0; o < self->operand_count; o++) {
        const ab_kernel_operand *operand = &self->member->step->operands[o];
        ab_axis axes[AB_MAX_AXES];
        ab_block block = {now->firsts[o].variable, 0, now->firsts[o].offset, 0, axes};
        for (size_t d = 0; d < now->rank; d++)
            if (now->extents[d] > 1)
                axes[block.rank++] =
                    (ab_axis){(int64_t)now->extents[d], now->strides[o][d], now->strides[o][d]};
        self->locations[o] = ab_job_locate(builder, &block, operand->view.type);
        ab_job_access_block(builder, &block, operand->view.type, operand->use & ABELE_OPERAND_WRITE);
    }
    const ab_routine *routine = routine_for(self);
    self->has_failed |= !routine;
    if (!routine)
        return;
    ab_job_call(builder, routine, self->locations, 0, NULL);

    const double cost_ns = (double)CALL_NS + (double)count_of(now) * self->element_ns;
    builder->cost_ns += cost_ns;
    if (routine->slot)
        routine->slot->work_ns += cost_ns * builder->runs;
    self->elements += count_of(now);
    if (self->job_elements && 2 * self->elements > self->job_elements) {
        ab_job_end(builder);
        self->elements = 0;
    }
}

/* The loop whose halves lie furthest apart in the operand where they are nearest, so that no operand's cache
 * lines are cut up. For a transpose that gives squares. */
static size_t widest_loop(const piece_maker *self)
{
    size_t widest = 0, most = 0;
    for (size_t d = 0; d < self->now.rank; d++) {
        size_t nearest = SIZE_MAX;
        for (size_t o = 0; o < self->operand_count; o++)
            if (self->now.strides[o][d])
                nearest = AB_MIN(nearest, (size_t)labs(self->now.strides[o][d]));
        const size_t width =
            (self->now.extents[d] - 1) * AB_MIN(nearest, ABELE_MAX_ELEMENTS / self->now.extents[d]);
        if (width > most) {
            widest = d;
            most = width;
        }
    }
    return widest;
}

static void add_in_halves(piece_maker *self)
{
    if (self->job_elements == 0 || count_of(&self->now) <= self->job_elements) {
        add_call(self);
        return;
    }
    const size_t dim = widest_loop(self), extent = self->now.extents[dim], half = ab_half_way(extent);
    self->now.extents[dim] = half;
    add_in_halves(self);
    shift(self, dim, (ptrdiff_t)half);
    self->now.extents[dim] = extent - half;
    add_in_halves(self);
    shift(self, dim, -(ptrdiff_t)half);
    self->now.extents[dim] = extent;
}

static void add_piece(void *context, const ab_block *blocks)
{
    piece_maker *self = context;
    self->now.rank = blocks->rank;
    for (size_t o = 0; o < self->operand_count; o++) {
        self->now.firsts[o] = blocks[o];
        for (size_t d = 0; d < blocks->rank; d++) {
            self->now.extents[d] = (size_t)blocks[o].axes[d].extent;
            self->now.strides[o][d] = blocks[o].axes[d].stride;
        }
    }
    order_loops(self);
    add_in_halves(self);
}

/* Numbers the kernel with its parameters, and with its operands' types and uses. */
static size_t kind_of(ab_host *host, const ab_kernel_member *member)
{
    const ab_kernel_step *step = member->step;
    const size_t head = sizeof(uintptr_t) + sizeof(size_t),
                 bytes = head + 2 * step->operand_count + step->parameter_bytes;
    unsigned char *key = ab_alloc(1, bytes);
    memcpy(key, &(uintptr_t){(uintptr_t)member->routine->planned.kernel}, sizeof(uintptr_t));
    memcpy(key + sizeof(uintptr_t), &step->operand_count, sizeof(size_t));
    for (size_t o = 0; o < step->operand_count; o++) {
        key[head + 2 * o] = (unsigned char)step->operands[o].view.type;
        key[head + 2 * o + 1] = (unsigned char)step->operands[o].use;
    }
    if (step->parameter_bytes)
        memcpy(key + head + 2 * step->operand_count, step->parameters, step->parameter_bytes);
    size_t *number = ab_table_slot(&host->kernel_kinds, key, bytes);
    free(key);
    if (*number == AB_ABSENT)
        *number = host->kernel_kind_count++;
    return *number;
}

static uint32_t find_streamable(const ab_host *host, const ab_kernel_step *step)
{
    uint32_t found = 0;
    for (size_t o = 0; o < AB_MIN(step->operand_count, 32); o++) {
        const ab_view *view = &step->operands[o].view;
        bool is_streamable = step->operands[o].use == ABELE_OPERAND_WRITE &&
                             view->count * abele_type_size(view->type) > host->tuning.stream_above;
        for (size_t other = 0; other < step->operand_count && is_streamable; other++)
            is_streamable = other == o || !ab_views_equal(view, &step->operands[other].view);
        found |= (uint32_t)is_streamable << o;
    }
    return found;
}

static piece_maker open_maker(ab_job_builder *builder, const ab_kernel_member *member)
{
    const size_t count = member->step->operand_count;
    const ab_kernel_call *planned = &member->routine->planned;
    const abele_box whole = ab_space_whole(planned->plan.spaces);
    piece_maker self = {
        builder,
        member,
        count,
        .element_ns = ab_box_cost_of(planned, 0, &whole).nanoseconds / (double)planned->arrays->count,
        .now = {.firsts = AB_NEW(ab_block, count), .strides = ab_alloc(count, sizeof *self.now.strides)},
        .locations = AB_NEW(ab_location, count),
        .streamable = builder->stays_in_cache ? 0 : find_streamable(builder->host, member->step)};
    while (self.leader + 1 < count && !(member->step->operands[self.leader].use & ABELE_OPERAND_WRITE))
        self.leader++;
    AB_PUSH(&self.key, (int64_t)kind_of(builder->host, member));
    return self;
}

static bool close_maker(piece_maker *self)
{
    free(self->now.firsts);
    free(self->now.strides);
    free(self->locations);
    free(self->key.items);
    return !self->has_failed;
}

/* ---- Staging ---- */

/* Which operands go through scratch memory. Each is tried if the one before leaves too many pieces. */
typedef enum staging { ONLY_FRAGMENTED, ALL_BUT_STRIDED, ALL_BUT_CONTIGUOUS } staging;

/* The loops of a piece are the same for all operands, so one that must be row-major binds the others too. */
static bool follows_strides(const ab_kernel_member *member)
{
    const size_t count = member->step->operand_count;
    const uint64_t all = count < 64 ? (UINT64_C(1) << count) - 1 : ABELE_ALL_OPERANDS;
    return (member->routine->planned.plan.strided & all) == all;
}

static bool is_staged(const ab_kernel_member *member, size_t operand, staging which)
{
    const ab_view_index *view = &member->views[operand];
    const size_t count = member->step->operands[operand].view.count;
    if (view->count == 1 && ab_block_is_contiguous(view->blocks))
        return false;
    return !follows_strides(member) || which == ALL_BUT_CONTIGUOUS ||
           view->count > (which == ALL_BUT_STRIDED ? 1 : FREE_PIECES + count / LEAST_PIECE);
}

static void pass_over(void *context, const ab_block *blocks)
{
    (void)context, (void)blocks;
}

static void add_range(piece_maker *self, size_t begin, size_t end)
{
    ab_job_builder *builder = self->builder;
    const ab_kernel_member *member = self->member;
    const size_t count = self->operand_count, total = member->routine->planned.arrays->count;
    const ab_axis line = {(int64_t)total, 1, 1};
    ab_block *staged = AB_NEW(ab_block, count);
    ab_view_index *own = AB_NEW(ab_view_index, count);
    const ab_view_index **views = AB_NEW(const ab_view_index *, count);
    for (staging which = ONLY_FRAGMENTED;; which++) {
        for (size_t o = 0; o < count; o++) {
            staged[o] = (ab_block){AB_SCRATCH_VARIABLE, total > 1, 0, 0, &line};
            own[o] = (ab_view_index){1, &staged[o], NULL};
            views[o] = is_staged(member, o, which) ? &own[o] : &member->views[o];
        }
        const size_t most = 3 * (size_t)FREE_PIECES + (end - begin) / (LEAST_PIECE / 2);
        if (which == ALL_BUT_CONTIGUOUS || ab_views_align(views, count, begin, end, most, pass_over, NULL))
            break;
    }

    for (size_t o = 0; o < count; o++) {
        if (views[o] != &own[o])
            continue;
        staged[o].offset = ab_job_reserve(builder, begin, end, member->step->operands[o].view.type);
        if (member->step->operands[o].use & ABELE_OPERAND_READ)
            ab_job_stage(builder, member, &(abele_region){o, 1, &total, &begin, &end}, staged[o].offset,
                         false);
    }
    ab_views_align(views, count, begin, end, SIZE_MAX, add_piece, self);
    for (size_t o = 0; o < count; o++)
        if (views[o] == &own[o] && member->step->operands[o].use & ABELE_OPERAND_WRITE)
            ab_job_stage(builder, member, &(abele_region){o, 1, &total, &begin, &end}, staged[o].offset,
                         true);
    free(views);
    free(own);
    free(staged);
}

bool ab_pointwise_add_range(ab_job_builder *builder, const ab_kernel_member *member, size_t begin, size_t end)
{
    piece_maker self = open_maker(builder, member);
    add_range(&self, begin, end);
    return close_maker(&self);
}

bool ab_pointwise_add_piece(ab_job_builder *builder, const ab_kernel_member *member, const ab_block *blocks)
{
    piece_maker self = open_maker(builder, member);
    add_piece(&self, blocks);
    return close_maker(&self);
}

/* Few enough to stay in the cache and to give all threads work, but enough to be worth handing out. */
static size_t elements_in_job(const piece_maker *self, size_t count)
{
    const ab_host *host = self->builder->host;
    size_t element_bytes = 0;
    for (size_t o = 0; o < self->operand_count; o++)
        element_bytes += abele_type_size(self->member->step->operands[o].view.type);
    const double worthwhile = (double)host->tuning.share_above_ns / 4 / self->element_ns;
    const size_t share = AB_MAX(count / (host->options.threads * AB_CHUNKS_PER_THREAD), (size_t)worthwhile);
    return AB_MAX(AB_MIN(host->tuning.largest_job / AB_MAX(element_bytes, 1), share), count / MOST_JOBS + 1);
}

bool ab_pointwise_add_jobs(ab_job_builder *builder, const ab_kernel_member *member)
{
    piece_maker self = open_maker(builder, member);
    const size_t count = member->routine->planned.arrays->count, in_job = elements_in_job(&self, count);
    const ab_view_index **views = AB_NEW(const ab_view_index *, self.operand_count);
    bool is_in_place = true;
    for (size_t o = 0; o < self.operand_count; o++) {
        views[o] = &member->views[o];
        is_in_place &= !is_staged(member, o, ONLY_FRAGMENTED);
    }
    self.job_elements = in_job;
    is_in_place = is_in_place && ab_views_align(views, self.operand_count, 0, count,
                                                FREE_PIECES + count / LEAST_PIECE, add_piece, &self);
    ab_job_end(builder);
    self.job_elements = 0;
    for (size_t begin = 0; begin < count && !is_in_place; begin += in_job) {
        add_range(&self, begin, AB_MIN(begin + in_job, count));
        ab_job_end(builder);
    }
    free(views);
    return close_maker(&self);
}
