#include "optimise/panels_array.h"

#include "base/integers.h"
#include "optimise/cuboid.h"

#include <assert.h>

/* One gang's boxes in one use. */
typedef struct stack {
    size_t spacing;  /* numbers the ways in which lanes lie apart */
    ab_cuboid frame; /* the first lane's box, as large as any lane's */
    int64_t key;     /* for sorting */
    size_t use;
    const uint32_t *members; /* by lane */
} stack;

typedef struct stacker {
    const ab_optimised *program;
    ab_layout *layout;
    ab_dims dims;
    ab_cuboid **boxes; /* by use and member; NULL for a use that is not served */
    AB_ARRAY(stack) stacks;
    bool has_long_rows; /* which go on across the last dimension's end, so that it cannot be padded */

    /* Of the panel in hand. */
    uint32_t panel;
    int64_t strides[AB_MAX_DIMS];
    int64_t origin; /* the place that element 0 of the variable would have in the lane in hand */
    size_t piece_count;
    ab_nest piece;
} stacker;

static bool admit_use(stacker *self, const ab_layout_use *use)
{
    ab_dims dims = self->dims;
    for (size_t m = 0; m < use->plan->family->member_count; m++) {
        const ab_field *field = ab_member_field(self->program, use->plan, m, use->field);
        if (!ab_dims_admit(&dims, &field->view) || !ab_field_has_plain_rows(field))
            return false;
    }
    self->dims = dims;
    return true;
}

static ab_cuboid *find_boxes(stacker *self, const ab_layout_use *use)
{
    ab_cuboid *boxes = AB_NEW(ab_cuboid, use->plan->family->member_count);
    for (size_t m = 0; m < use->plan->family->member_count; m++) {
        const ab_field *field = ab_member_field(self->program, use->plan, m, use->field);
        if (!ab_cuboid_of(&self->dims, &field->view, &boxes[m])) {
            free(boxes);
            return NULL;
        }
        self->has_long_rows |=
            field->row_ends || (int64_t)ab_row_size(field) > boxes[m].extent[self->dims.rank - 1];
    }
    return boxes;
}

/* Returns whether the uses that are boxes do nearly all of the work. */
static bool find_all_boxes(stacker *self)
{
    const ab_layout *layout = self->layout;
    bool *is_admitted = AB_NEW(bool, layout->uses.count);
    for (size_t u = 0; u < layout->uses.count; u++)
        is_admitted[u] =
            ab_use_matches_first(layout, &layout->uses.items[u]) && admit_use(self, &layout->uses.items[u]);
    double served = 0, total = 0;
    for (size_t u = 0; u < layout->uses.count; u++) {
        const ab_layout_use *use = &layout->uses.items[u];
        self->boxes[u] = is_admitted[u] ? find_boxes(self, use) : NULL;
        served += self->boxes[u] ? use->plan->runs * ab_use_elements(use) : 0;
        total += ab_use_matches_first(layout, use) ? use->plan->runs * ab_use_elements(use) : 0;
    }
    free(is_admitted);
    return served >= 0.8 * total;
}

static void add_stack(stacker *self, size_t use, const uint32_t *members, ab_table *spacings, size_t *count)
{
    const uint32_t rank = self->dims.rank;
    int64_t apart[AB_MAX_LANES * AB_MAX_DIMS];
    stack added = {.use = use, .members = members};
    for (unsigned l = 0; l < self->layout->width; l++) {
        const ab_cuboid *box = members[l] == AB_NO_VERTEX ? NULL : &self->boxes[use][members[l]];
        if (box && added.frame.extent[0] == 0)
            added.frame = *box;
        for (uint32_t d = 0; d < rank; d++) {
            apart[l * rank + d] = box ? box->start[d] - added.frame.start[d] : INT64_MIN;
            added.frame.extent[d] = AB_MAX(added.frame.extent[d], box ? box->extent[d] : 0);
        }
    }
    size_t *spacing = ab_table_slot(spacings, apart, sizeof *apart * self->layout->width * rank);
    *spacing = *spacing == AB_ABSENT ? (*count)++ : *spacing;
    added.spacing = *spacing;
    AB_PUSH(&self->stacks, added);
}

static ab_move hold_box(const stacker *self, const ab_cuboid *box)
{
    int64_t place = self->origin;
    for (uint32_t d = 0; d < self->dims.rank; d++)
        place += box->start[d] * self->strides[d];
    return (ab_move){ab_cuboid_block(&self->dims, box, place, self->strides, &self->layout->arena),
                     self->panel};
}

static bool note_piece(void *context, ab_nest *piece)
{
    stacker *self = context;
    self->piece = *piece;
    return ++self->piece_count == 1;
}

static void bind_reader(stacker *self, const ab_layout_use *use, uint32_t member)
{
    size_t shape[AB_MAX_DIMS];
    for (uint32_t d = 0; d < self->dims.rank; d++)
        shape[d] = (size_t)((d ? self->dims.strides[d - 1] : self->dims.count) / self->dims.strides[d]);
    const ab_nest elements =
        ab_nest_of_elements(ab_member_field(self->program, use->plan, member, use->field)->view.blocks);
    self->piece_count = 0;
    if (ab_nest_translate(&elements, self->dims.rank, shape, self->strides, self->origin, note_piece, self))
        use->views[member] = ab_layout_keep_block(self->layout, self->piece, self->panel);
}

/* The stacks are those of one written use. One claim for all keeps the homes in few pieces. */
static void claim_boxes(const stacker *self, const stack *stacks, size_t count, unsigned lane)
{
    ab_cuboid hull = {0};
    int64_t volume = 0;
    for (const stack *at = stacks; at < stacks + count; at++) {
        ab_cuboid_include(&hull, &self->boxes[at->use][at->members[lane]], self->dims.rank);
        volume += ab_cuboid_volume(&self->boxes[at->use][at->members[lane]], self->dims.rank);
    }
    if (volume == ab_cuboid_volume(&hull, self->dims.rank))
        AB_PUSH(&self->layout->claims, hold_box(self, &hull));
    else
        for (const stack *at = stacks; at < stacks + count; at++)
            AB_PUSH(&self->layout->claims, hold_box(self, &self->boxes[at->use][at->members[lane]]));
}

/* Where no gang writes the variable, the best homes are still those inside the halos, for then a copy from
 * what the gangs do write keeps to its lanes. The halos are taken to be even all round. */
static void claim_middle(const stacker *self, const ab_layout_use *use, uint32_t member, ab_cuboid hull)
{
    const ab_block *read = ab_member_field(self->program, use->plan, member, use->field)->view.blocks,
                   *written = ab_use_written_like(self->program, use, member, read);
    for (uint32_t a = 0; written && a < read->rank; a++)
        for (uint32_t d = 0; d < self->dims.rank; d++) {
            const int64_t margin = (read->axes[a].extent - written->axes[a].extent) / 2;
            if (self->dims.strides[d] == read->axes[a].stride && 2 * margin < hull.extent[d]) {
                hull.start[d] += margin;
                hull.extent[d] -= 2 * margin;
            }
        }
    if (written)
        AB_PUSH(&self->layout->claims, hold_box(self, &hull));
}

/* The stacks are in the order of their uses. */
static void fill_lane(stacker *self, const stack *stacks, size_t count, const ab_cuboid *frame, unsigned lane)
{
    const ab_cuboid *first = &self->boxes[stacks->use][stacks->members[lane]];
    self->origin = lane;
    for (uint32_t d = 0; d < self->dims.rank; d++)
        self->origin -= (first->start[d] - stacks->frame.start[d] + frame->start[d]) * self->strides[d];
    ab_cuboid hull = {0};
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        const ab_layout_use *use = &self->layout->uses.items[stacks[begin].use];
        for (; end < count && stacks[end].use == stacks[begin].use; end++) {
            ab_cuboid_include(&hull, &self->boxes[stacks[end].use][stacks[end].members[lane]],
                              self->dims.rank);
            if (use->views)
                bind_reader(self, use, stacks[end].members[lane]);
        }
        if (!use->views)
            claim_boxes(self, stacks + begin, end - begin, lane);
    }
    if (!ab_layout_is_written(self->layout))
        claim_middle(self, &self->layout->uses.items[stacks->use], stacks->members[lane], hull);
    AB_PUSH(&self->layout->holdings, hold_box(self, &hull));
}

static int compare_keys(const void *a, const void *b)
{
    return AB_COMPARE(((const stack *)a)->key, ((const stack *)b)->key);
}

/* Neighbouring rows or planes that are nearly a whole number of pages apart compete for the same cache sets,
 * and loads from one wait for stores to another. */
static int64_t padded(const stacker *self, int64_t stride)
{
    enum { PAGE = 4096, NEAR = 192, NEIGHBOURS = 4 };
    const int64_t size =
        (int64_t)abele_type_size(self->program->executable.variables.items[self->dims.variable].type);
    for (int64_t apart = 1; stride * size >= PAGE && apart <= NEIGHBOURS; apart++)
        if ((apart * stride * size + NEAR) % PAGE < 2 * NEAR) {
            stride += self->layout->width;
            apart = 0;
        }
    return stride;
}

static void make_panel(stacker *self, stack *stacks, size_t count)
{
    ab_cuboid frame = {0};
    for (stack *at = stacks; at < stacks + count; at++) {
        ab_cuboid_include(&frame, &at->frame, self->dims.rank);
        at->key = (int64_t)at->use;
    }
    AB_SORT(stacks, count, compare_keys);
    int64_t size = self->layout->width;
    for (uint32_t d = self->dims.rank; d-- > 0; size *= frame.extent[d])
        self->strides[d] = size = self->has_long_rows ? size : padded(self, size);
    bool is_added = false;
    for (unsigned l = 0; l < self->layout->width; l++) {
        if (stacks->members[l] == AB_NO_VERTEX)
            continue;
        if (!is_added)
            self->panel = ab_layout_add_panel(self->program, self->layout, (size_t)size,
                                              &self->layout->uses.items[stacks->use], stacks->members[l]);
        is_added = true;
        fill_lane(self, stacks, count, &frame, l);
    }
}

/* Gives each stack, as its key, the start of the narrowest use's column that its middle lies in. Returns the
 * share by which the widest use is wider. */
static double find_columns(const stacker *self, stack *stacks, size_t count)
{
    const uint32_t last = self->dims.rank - 1;
    const stack *narrowest = stacks;
    int64_t widest = 0;
    for (const stack *at = stacks; at < stacks + count; at++) {
        narrowest = at->frame.extent[last] < narrowest->frame.extent[last] ? at : narrowest;
        widest = AB_MAX(widest, at->frame.extent[last]);
    }
    AB_ARRAY(int64_t) starts = {0};
    for (const stack *at = stacks; at < stacks + count; at++)
        if (at->use == narrowest->use)
            AB_PUSH(&starts, at->frame.start[last]);
    assert(starts.items);
    AB_SORT(starts.items, starts.count, ab_compare_int64);
    for (stack *at = stacks; at < stacks + count; at++) {
        size_t low = 0;
        for (size_t step = starts.count; step > 1; step -= step / 2)
            low += starts.items[low + step / 2] <= at->frame.start[last] + at->frame.extent[last] / 2
                       ? step / 2
                       : 0;
        at->key = starts.items[low];
    }
    free(starts.items);
    return (double)(widest - 1) / (double)narrowest->frame.extent[last] - 1;
}

/* A large array's short rows are stored column by column, so that a gang's follow each other. */
static void make_columns(stacker *self, stack *stacks, size_t count)
{
    const size_t size = abele_type_size(self->program->executable.variables.items[self->dims.variable].type),
                 run = (size_t)stacks->frame.extent[self->dims.rank - 1] * self->layout->width * size;
    if (self->dims.rank == 1 || run >= AB_SHORT_RUN ||
        2 * self->layout->element_count * size <= self->program->aim.shared_cache_bytes ||
        find_columns(self, stacks, count) > AB_MOST_ROW_HALO) {
        make_panel(self, stacks, count);
        return;
    }
    AB_SORT(stacks, count, compare_keys);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && stacks[end].key == stacks[begin].key)
            end++;
        make_panel(self, stacks + begin, end - begin);
    }
}

/* How many of the stacks, sorted by their starts, come before the first gap. */
static size_t count_to_gap(const stack *stacks, size_t count, uint32_t d)
{
    size_t taken = 0;
    for (int64_t end = stacks->key; taken < count && stacks[taken].key <= end; taken++)
        end = AB_MAX(end, stacks[taken].key + stacks[taken].frame.extent[d]);
    return taken;
}

/* Cuts stacks of one spacing at the gaps between them, along each dimension from `d` on. */
static void make_panels(stacker *self, stack *stacks, size_t count, uint32_t d)
{
    if (d == 2 * self->dims.rank) { /* twice round, as a later cut may open a gap in an earlier dimension */
        make_columns(self, stacks, count);
        return;
    }
    for (stack *at = stacks; at < stacks + count; at++)
        at->key = at->frame.start[d % self->dims.rank];
    AB_SORT(stacks, count, compare_keys);
    for (size_t begin = 0, taken; begin < count; begin += taken) {
        taken = count_to_gap(stacks + begin, count - begin, d % self->dims.rank);
        make_panels(self, stacks + begin, taken, d + 1);
    }
}

static void stack_gangs(stacker *self)
{
    ab_layout *layout = self->layout;
    ab_table spacings = {0};
    size_t spacing_count = 0;
    for (size_t u = 0; u < layout->uses.count; u++) {
        const ab_family_plan *plan = layout->uses.items[u].plan;
        if (self->boxes[u])
            ab_layout_serve(layout, &layout->uses.items[u]);
        for (size_t g = 0; self->boxes[u] && g < plan->gang_count; g++)
            add_stack(self, u, plan->seated + g * plan->width, &spacings, &spacing_count);
    }
    ab_table_free(&spacings);

    stack *stacks = self->stacks.items;
    for (size_t s = 0; s < self->stacks.count; s++)
        stacks[s].key = (int64_t)stacks[s].spacing;
    AB_SORT(stacks, self->stacks.count, compare_keys);
    for (size_t begin = 0, end = 0; begin < self->stacks.count; begin = end) {
        while (end < self->stacks.count && stacks[end].spacing == stacks[begin].spacing)
            end++;
        make_panels(self, stacks + begin, end - begin, 0);
    }
}

bool ab_layout_as_array(const ab_optimised *program, ab_layout *layout)
{
    if (layout->variables.count > 1 || layout->width == 1)
        return false;
    stacker self = {program, layout, ab_dims_of(&program->executable, *layout->variables.items),
                    .boxes = AB_NEW(ab_cuboid *, layout->uses.count)};
    const bool is_array = find_all_boxes(&self);
    if (is_array)
        stack_gangs(&self);
    for (size_t u = 0; u < layout->uses.count; u++)
        free(self.boxes[u]);
    free(self.boxes);
    free(self.stacks.items);
    return is_array;
}
