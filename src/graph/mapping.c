#include "graph/mapping.h"

#include "tensor/cover.h"
#include "tensor/piece_sample.h"
#include "tensor/pieces.h"

/* Programs interleave assigning and looking up, and an index cannot grow. So the assignments are indexed in
 * levels of falling size, which are merged as in a binary counter, and the newest few are not indexed at all.
 */
enum { MOST_UNINDEXED = 8 };

/* Sweeping costs, for each assignment, about as much as meeting this many hidden ones in lookups. */
enum { WASTE_PER_SWEPT = 4 };

typedef struct ab_mapping_level {
    ab_region_index *index;
    size_t begin, end;
} ab_mapping_level;

static size_t indexed_count(const ab_mapping *mapping)
{
    return mapping->levels.count ? mapping->levels.items[mapping->levels.count - 1].end : 0;
}

static void drop_level(ab_mapping *mapping)
{
    ab_region_index_destroy(mapping->levels.items[--mapping->levels.count].index);
}

static void drop_levels(ab_mapping *mapping)
{
    while (mapping->levels.count)
        drop_level(mapping);
}

static void update_levels(ab_mapping *mapping)
{
    ab_mapping_level level = {.begin = indexed_count(mapping), .end = mapping->regions.count};
    if (level.end - level.begin <= MOST_UNINDEXED)
        return;
    while (mapping->levels.count) {
        const ab_mapping_level *last = &mapping->levels.items[mapping->levels.count - 1];
        if (last->end - last->begin > 2 * (level.end - level.begin))
            break;
        level.begin = last->begin;
        drop_level(mapping);
    }
    level.index = ab_region_index_create(mapping->regions.items + level.begin, level.end - level.begin);
    AB_PUSH(&mapping->levels, level);
}

static bool is_run(const ab_block *block)
{
    return block->rank == 0 || (block->rank == 1 && block->axes[0].stride == 1);
}

static int64_t run_end(const ab_block *run)
{
    return run->offset + (run->rank ? run->axes[0].extent : 1);
}

void ab_mapping_assign(ab_mapping *mapping, ab_arena *arena, const ab_block *block, size_t variable_count,
                       uint32_t tile)
{
    size_t first = mapping->regions.count;
    mapping->divided = 0;
    ab_regions_add(&mapping->regions, arena, block, 0);
    if (first && (size_t)ab_block_count(&mapping->regions.items[first].block) == variable_count) {
        mapping->regions.items[0] = mapping->regions.items[first];
        mapping->regions.count = 1;
        mapping->tiles.count = first = 0;
        mapping->is_scattered = false;
        drop_levels(mapping);
    }
    for (size_t r = first; r < mapping->regions.count; r++) {
        const ab_region *regions = mapping->regions.items;
        if (!mapping->is_scattered)
            mapping->is_scattered =
                !is_run(&regions[r].block) || (r && regions[r].block.offset < run_end(&regions[r - 1].block));
        mapping->regions.items[r].owner = r;
        AB_PUSH(&mapping->tiles, tile);
    }
}

/* Visits the assignments from number `first` on that overlap `block`. */
static bool search(const ab_mapping *mapping, const ab_block *block, size_t first, ab_region_visitor *visit,
                   void *context)
{
    for (size_t r = AB_MAX(first, indexed_count(mapping)); r < mapping->regions.count; r++)
        if (ab_block_overlaps(block, &mapping->regions.items[r].block, NULL) &&
            !visit(context, &mapping->regions.items[r]))
            return false;
    for (size_t l = mapping->levels.count; l-- > 0;)
        if (!ab_region_index_search(mapping->levels.items[l].index, block, first, visit, context))
            return false;
    return true;
}

static bool note_region(void *context, const ab_region *region)
{
    *(const ab_region **)context = region;
    return false;
}

/* Some assignment from number `first` on that overlaps `block`, or NULL. The oldest is tried first, since of
 * ever smaller views it hides the most, and the others would take the block a sliver at a time. */
static const ab_region *find_cover(const ab_mapping *mapping, const ab_block *block, size_t first)
{
    if (first < mapping->regions.count &&
        ab_block_overlaps(block, &mapping->regions.items[first].block, NULL))
        return &mapping->regions.items[first];
    const ab_region *cover = NULL;
    search(mapping, block, first + 1, note_region, &cover);
    return cover;
}

static bool ignore(void *context, const ab_block *block)
{
    (void)context, (void)block;
    return true;
}

/* Empties `pieces`, visiting the parts of them that no assignment from number `first` on covers. Cutting them
 * into too many sets `is_full`, and fails. */
static bool visit_uncovered(const ab_mapping *mapping, ab_block_sink *pieces, size_t first, uint32_t tile,
                            ab_placement_visitor *visit, void *context)
{
    for (size_t taken = 0; pieces->blocks.count && !pieces->is_full; taken++) {
        const ab_block piece = pieces->blocks.items[--pieces->blocks.count];
        const ab_region *cover = find_cover(mapping, &piece, first);
        if (cover)
            ab_block_divide(&piece, &cover->block, ignore, ab_block_collect, pieces);
        else if (!visit(context, &piece, tile))
            return false;
        pieces->is_full =
            pieces->is_full || !ab_list_may_grow(taken); /* the arena keeps the axes of them all */
    }
    return !pieces->is_full;
}

static bool stop(void *context, const ab_block *piece, uint32_t tile)
{
    (void)context, (void)piece, (void)tile;
    return false;
}

static bool drop_hidden(ab_mapping *mapping)
{
    ab_arena arena = {0};
    ab_block_sink pieces = {.arena = &arena};
    size_t kept = 0;
    for (size_t r = 0; r < mapping->regions.count; r++) {
        /* Only later assignments are searched, so the earlier ones may already have moved. */
        const ab_block block = mapping->regions.items[r].block;
        pieces.blocks.count = 0;
        AB_PUSH(&pieces.blocks, block);
        if (visit_uncovered(mapping, &pieces, r + 1, AB_NO_TILE, stop, NULL))
            continue;
        mapping->regions.items[kept] = (ab_region){block, kept};
        mapping->tiles.items[kept++] = mapping->tiles.items[r];
    }
    free(pieces.blocks.items);
    ab_arena_free(&arena);
    mapping->regions.count = mapping->tiles.count = kept;
    mapping->wasted = 0;
    drop_levels(mapping);
    update_levels(mapping);
    return !pieces.is_full;
}

/* ---- A lookup that follows only a sample of the pieces ---- */

typedef struct survey {
    const ab_mapping *mapping;
    const ab_block *block;
    ab_piece_sample *sample;
    ab_block_sink pieces;
} survey;

static bool probe_piece(void *context, const ab_block *piece)
{
    survey *self = context;
    if (ab_piece_sample_keeps(self->sample, ab_block_count(piece)))
        AB_PUSH(&self->pieces.blocks, ab_block_keep(piece, self->pieces.arena));
    return self->pieces.blocks.count < AB_UNCOUNTED_PIECES;
}

static bool pass_over(void *context, const ab_block *piece)
{
    ab_piece_sample_keeps(((survey *)context)->sample, ab_block_count(piece));
    return true;
}

static bool probe_assignment(void *context, const ab_region *region)
{
    survey *self = context;
    self->pieces.blocks.count = 0;
    ab_piece_sample_open(self->sample, ab_block_count(self->block));
    bool going_on =
        ab_block_divide_sample(self->block, &region->block, self->sample, probe_piece, pass_over, self);
    while (going_on && self->pieces.blocks.count) {
        const ab_block piece = self->pieces.blocks.items[--self->pieces.blocks.count];
        const ab_region *cover = find_cover(self->mapping, &piece, region->owner + 1);
        ab_piece_sample_open(self->sample, ab_block_count(&piece));
        going_on =
            cover ? ab_block_divide_sample(&piece, &cover->block, self->sample, pass_over, probe_piece, self)
                  : ab_piece_sample_count(self->sample, ab_block_count(&piece), 1);
    }
    return going_on;
}

static void walk_probes(void *context, ab_piece_sample *sample)
{
    survey *self = context;
    ab_arena arena = {0};
    self->sample = sample;
    self->pieces = (ab_block_sink){.arena = &arena};
    search(self->mapping, self->block, 0, probe_assignment, self);
    free(self->pieces.blocks.items);
    ab_arena_free(&arena);
}

/* Fails if a sample shows that looking the block up would, which can take gigabytes to find out. */
static bool is_worth_finding(const ab_mapping *mapping, const ab_block *block)
{
    survey self = {.mapping = mapping, .block = block};
    return !ab_piece_sample_condemns((size_t)ab_block_count(block), walk_probes, &self) ||
           ab_blocks_fit("a tile mapping", AB_MOST_BLOCKS + 1);
}

/* ---- Looking up ---- */

typedef struct lookup {
    ab_mapping *mapping;
    const ab_block *block;
    ab_block_sink pieces;
    size_t found; /* pieces that have been visited */
    ab_placement_visitor *visit;
    void *context;
} lookup;

static bool visit_piece(void *context, const ab_block *piece, uint32_t tile)
{
    lookup *self = context;
    self->found++;
    return self->visit(self->context, piece, tile);
}

static bool visit_assignment(void *context, const ab_region *region)
{
    lookup *self = context;
    const size_t found = self->found;
    ab_block_divide(self->block, &region->block, ab_block_collect, NULL, &self->pieces);
    const bool going_on = visit_uncovered(self->mapping, &self->pieces, region->owner + 1,
                                          self->mapping->tiles.items[region->owner], visit_piece, self);
    self->mapping->wasted += self->found == found;
    return going_on;
}

/* Operators ask for and copy whole mappings all the time, and nearly all are of this kind, which needs no
 * index. */
static bool find_along_line(const ab_mapping *mapping, const ab_block *line, ab_placement_visitor *visit,
                            void *context)
{
    const ab_region *regions = mapping->regions.items;
    const ab_axis axis = line->rank ? line->axes[0] : (ab_axis){1, 1, 1};
    size_t r = 0;
    for (int64_t done = 0; done < axis.extent;) {
        const int64_t next = line->offset + done * axis.stride;
        if (r < mapping->regions.count && run_end(&regions[r].block) <= next)
            r++;
        for (size_t high = mapping->regions.count; r < high && run_end(&regions[r].block) <= next;) {
            const size_t middle = r + (high - r) / 2;
            if (run_end(&regions[middle].block) <= next)
                r = middle + 1;
            else
                high = middle;
        }
        if (r == mapping->regions.count)
            break;
        const ab_block *run = &regions[r].block;
        const int64_t begin = AB_MAX(done, (run->offset - line->offset + axis.stride - 1) / axis.stride);
        done = AB_MIN(axis.extent, (run_end(run) - line->offset + axis.stride - 1) / axis.stride);
        const ab_axis part = {done - begin, axis.stride, axis.place_stride};
        const ab_block piece = {line->variable, part.extent > 1, line->offset + begin * axis.stride,
                                line->place + begin * axis.place_stride, &part};
        if (part.extent > 0 && !visit(context, &piece, mapping->tiles.items[r]))
            return false;
    }
    return true;
}

/* Whether the block is a run that the assignments divide among themselves, so that none hides another. */
static bool is_divided_exactly(ab_mapping *mapping, const ab_block *block)
{
    if (block->offset != 0 || !ab_block_is_contiguous(block))
        return false;
    const int64_t count = ab_block_count(block);
    if (mapping->divided != count && ab_regions_cover_exactly(&mapping->regions, count))
        mapping->divided = count;
    return mapping->divided == count;
}

/* `place` is that of the variable's first element. */
static bool visit_every_assignment(const ab_mapping *mapping, int64_t place, ab_placement_visitor *visit,
                                   void *context)
{
    for (size_t r = 0; r < mapping->regions.count; r++) {
        ab_block piece = mapping->regions.items[r].block;
        ab_axis axes[AB_MAX_AXES];
        for (uint32_t d = 0; d < piece.rank; d++)
            axes[d] = (ab_axis){piece.axes[d].extent, piece.axes[d].stride, piece.axes[d].stride};
        piece.place = place + piece.offset;
        piece.axes = axes;
        if (!visit(context, &piece, mapping->tiles.items[r]))
            return false;
    }
    return true;
}

bool ab_mapping_find(ab_mapping *mapping, const ab_block *block, ab_placement_visitor *visit, void *context)
{
    if (!mapping->is_scattered && (block->rank == 0 || (block->rank == 1 && block->axes[0].stride > 0)))
        return find_along_line(mapping, block, visit, context);
    if (is_divided_exactly(mapping, block))
        return visit_every_assignment(mapping, block->place, visit, context);
    update_levels(mapping);
    if (!is_worth_finding(mapping, block))
        return false;
    if (mapping->wasted > WASTE_PER_SWEPT * mapping->regions.count && !drop_hidden(mapping))
        return false;
    ab_arena arena = {0};
    lookup self = {mapping, block, {.arena = &arena}, 0, visit, context};
    const bool finished = search(mapping, block, 0, visit_assignment, &self);
    free(self.pieces.blocks.items);
    ab_arena_free(&arena);
    return finished;
}

static bool note_gap(void *context, const ab_block *piece, uint32_t tile)
{
    (void)tile;
    *(ab_element *)context = (ab_element){piece->variable, piece->offset};
    return false;
}

static bool count_elements(void *context, const ab_block *piece, uint32_t tile)
{
    (void)tile;
    *(int64_t *)context += ab_block_count(piece);
    return true;
}

/* A quick way to see that there is no gap. False says nothing. */
static bool is_wholly_found(const ab_mapping *mapping, const ab_block *block)
{
    int64_t found = 0;
    return !mapping->is_scattered && is_run(block) &&
           find_along_line(mapping, block, count_elements, &found) && found == ab_block_count(block);
}

bool ab_mapping_find_gap(ab_mapping *mapping, const ab_block *block, ab_element *gap)
{
    if (is_wholly_found(mapping, block))
        return false;
    update_levels(mapping);
    ab_arena arena = {0};
    ab_block_sink pieces = {.arena = &arena};
    ab_block_collect(&pieces, block);
    *gap = (ab_element){block->variable, block->offset};
    const bool found = !visit_uncovered(mapping, &pieces, 0, AB_NO_TILE, note_gap, gap);
    free(pieces.blocks.items);
    ab_arena_free(&arena);
    return found;
}

void ab_mapping_free(ab_mapping *mapping)
{
    drop_levels(mapping);
    free(mapping->levels.items);
    free(mapping->regions.items);
    free(mapping->tiles.items);
}
