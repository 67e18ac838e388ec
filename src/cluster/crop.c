#include "cluster/crop.h"

#include "executable/kernel_regions.h"
#include "tensor/tensor.h"

#include <string.h>

void ab_touch_boxes(const ab_kernel_call *call, size_t first, size_t end, const abele_box *box,
                    abele_region_visitor *visit, void *context)
{
    for (size_t stage = first; stage < end; stage++) {
        const abele_box whole = ab_space_whole(&call->plan.spaces[stage]);
        if (call->plan.spaces[stage].rank)
            ab_kernel_call_touch(call, NULL, stage, stage == first ? box : &whole, visit, context);
    }
}

static bool has_frame(const ab_crop *crop, size_t rank, const size_t *shape)
{
    return crop->rank == rank && (rank == 0 || memcmp(crop->frame, shape, rank * sizeof *shape) == 0);
}

/* Makes the crop the range of places around it and the region. */
static void flatten(ab_crop *crop, const abele_region *region)
{
    size_t first, end, count = 1;
    ab_kernel_region_bounds(region, &first, &end);
    if (crop->touched) {
        size_t own_first, own_end;
        ab_kernel_region_bounds(&(abele_region){0, crop->rank, crop->frame, crop->begin, crop->end},
                                &own_first, &own_end);
        first = AB_MIN(first, own_first);
        end = AB_MAX(end, own_end);
    }
    for (size_t d = 0; d < region->rank; d++)
        count *= region->shape[d];
    *crop = (ab_crop){1, {count}, {first}, {end}, .touched = crop->touched};
}

static void widen(void *crops, const abele_region *region)
{
    ab_crop *crop = (ab_crop *)crops + region->operand;
    if (region->rank > AB_MAX_AXES || (crop->touched && !has_frame(crop, region->rank, region->shape))) {
        flatten(crop, region);
    } else {
        crop->rank = region->rank;
        for (size_t d = 0; d < region->rank; d++) {
            crop->frame[d] = region->shape[d];
            crop->begin[d] = crop->touched ? AB_MIN(crop->begin[d], region->begin[d]) : region->begin[d];
            crop->end[d] = AB_MAX(crop->end[d], region->end[d]);
        }
    }
    crop->touched += ab_kernel_region_count(region);
}

static void make_range(ab_crop *crop)
{
    for (size_t d = 1; d < crop->rank; d++)
        if (crop->end[d - 1] - crop->begin[d - 1] > 1) {
            memset(&crop->begin[d], 0, (crop->rank - d) * sizeof(size_t));
            memcpy(&crop->end[d], &crop->frame[d], (crop->rank - d) * sizeof(size_t));
            return;
        }
}

void ab_crops_find(ab_crop *crops, const ab_kernel_call *call, size_t first, size_t end, const abele_box *box)
{
    memset(crops, 0, call->call.operand_count * sizeof *crops);
    ab_touch_boxes(call, first, end, box, widen, crops);
    for (size_t o = 0; o < call->call.operand_count; o++) {
        const abele_array *array = &call->arrays[o];
        ab_crop *crop = &crops[o];
        if (!crop->touched)
            *crop = (ab_crop){1, .frame = {array->count}};
        else if (ab_mask_has_operand(call->plan.strided, o) && has_frame(crop, array->rank, array->shape))
            crop->is_strided = true;
        else
            make_range(crop);
    }
}

size_t ab_crop_count(const ab_crop *crop)
{
    return ab_kernel_region_count(&(abele_region){0, crop->rank, crop->frame, crop->begin, crop->end});
}

size_t ab_crop_first(const ab_crop *crop)
{
    size_t first = 0;
    for (size_t d = 0; d < crop->rank; d++)
        first = first * crop->frame[d] + crop->begin[d];
    return first;
}

ab_kernel_operand ab_crop_operand(const ab_crop *crop, const ab_kernel_operand *operand,
                                  const ab_view_index *view, ab_arena *arena)
{
    size_t *shape = AB_ARENA_NEW(arena, size_t, crop->rank);
    ab_nest nest = {.base[AB_POSITION] = (int64_t)ab_crop_first(crop)};
    int64_t count = 1, stride = 1;
    for (size_t d = crop->rank; d-- > 0; stride *= (int64_t)crop->frame[d]) {
        shape[d] = crop->end[d] - crop->begin[d];
        ab_loop *inner = nest.rank ? &nest.loops[nest.rank - 1] : NULL;
        if (inner && inner->extent * inner->step[AB_POSITION] == stride)
            inner->extent *= (int64_t)shape[d];
        else if (shape[d] > 1)
            nest.loops[nest.rank++] =
                (ab_loop){(int64_t)shape[d], {[AB_TAG] = count, [AB_POSITION] = stride}};
        count *= (int64_t)shape[d];
    }
    ab_block_sink sink = {.arena = arena};
    if (count)
        ab_view_index_select(view, &nest, ab_block_collect, &sink);
    const size_t blocks = ab_blocks_coalesce(sink.blocks.items, sink.blocks.count, arena);
    const ab_view cropped = {operand->view.type, (size_t)count, blocks,
                             AB_ARENA_COPY(arena, sink.blocks.items, blocks)};
    free(sink.blocks.items);
    return (ab_kernel_operand){cropped, crop->rank, shape, operand->use, operand->needs_copy};
}

typedef struct cropper {
    const ab_crop *crop;
    size_t operand;
    abele_region_visitor *visit;
    void *context;
} cropper;

/* For a region in the crop's frame. */
static void clip(const cropper *self, const size_t *from, const size_t *to)
{
    const ab_crop *crop = self->crop;
    size_t shape[AB_MAX_AXES], begin[AB_MAX_AXES], end[AB_MAX_AXES];
    for (size_t d = 0; d < crop->rank; d++) {
        const size_t first = AB_MAX(from[d], crop->begin[d]), last = AB_MIN(to[d], crop->end[d]);
        if (first >= last)
            return;
        shape[d] = crop->end[d] - crop->begin[d];
        begin[d] = first - crop->begin[d];
        end[d] = last - crop->begin[d];
    }
    self->visit(self->context, &(abele_region){self->operand, crop->rank, shape, begin, end});
}

static void clip_run(const cropper *self, size_t place, size_t count)
{
    const ab_crop *crop = self->crop;
    while (count > 0) {
        size_t from[AB_MAX_AXES] = {0}, to[AB_MAX_AXES] = {0}, length = 1;
        for (size_t d = crop->rank, rest = place; d-- > 0; rest /= crop->frame[d]) {
            from[d] = rest % crop->frame[d];
            length = d + 1 == crop->rank ? AB_MIN(count, crop->frame[d] - from[d]) : length;
            to[d] = from[d] + (d + 1 == crop->rank ? length : 1);
        }
        clip(self, from, to);
        place += length;
        count -= length;
    }
}

/* `outer` numbers the indices of the dimensions before `dim`. */
static void clip_runs(const cropper *self, const abele_region *region, size_t dim, size_t outer)
{
    if (dim == region->rank) {
        clip_run(self, outer, 1);
        return;
    }
    size_t inner = 1;
    bool is_run = true;
    for (size_t d = dim + 1; d < region->rank; d++) {
        inner *= region->shape[d];
        is_run &= region->end[d] - region->begin[d] == region->shape[d];
    }
    outer *= region->shape[dim];
    if (is_run)
        clip_run(self, (outer + region->begin[dim]) * inner, (region->end[dim] - region->begin[dim]) * inner);
    for (size_t i = region->begin[dim]; !is_run && i < region->end[dim]; i++)
        clip_runs(self, region, dim + 1, outer + i);
}

void ab_crop_region(const ab_crop *crop, const abele_region *region, abele_region_visitor *visit,
                    void *context)
{
    const cropper self = {crop, region->operand, visit, context};
    if (has_frame(crop, region->rank, region->shape))
        clip(&self, region->begin, region->end);
    else
        clip_runs(&self, region, 0, 0);
}
