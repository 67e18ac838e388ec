#include "cluster/packing.h"

static const abele_type carriers[AB_ELEMENT_SIZES] = {ABELE_UINT8, ABELE_UINT16, ABELE_UINT32, ABELE_UINT64};

static size_t element_size(const ab_packing *self, const ab_remote_move *transfer)
{
    return abele_type_size(self->local->executable.variables.items[transfer->move.destination].type);
}

/* Takes room for the transfer, in which an element that a stride of 0 repeats is sent once. Returns the first
 * element of the room, and sets the stride of each axis there. */
static int64_t take_room(ab_packing *self, const ab_remote_move *transfer, int64_t strides[AB_MAX_AXES])
{
    const ab_block *source = &transfer->move.source;
    int64_t count = 1;
    for (uint32_t d = source->rank; d-- > 0;) {
        strides[d] = source->axes[d].stride ? count : 0;
        count *= source->axes[d].stride ? source->axes[d].extent : 1;
    }
    const bool is_sent = transfer->from == self->local->member;
    size_t *end = &self->ends[is_sent][is_sent ? transfer->to : transfer->from];
    const size_t size = element_size(self, transfer), first = ab_divide_up(*end, size);
    *end = (first + (size_t)count) * size;
    return (int64_t)first;
}

void ab_packing_measure(ab_packing *self, const ab_crossing *crossing)
{
    int64_t strides[AB_MAX_AXES];
    for (size_t t = 0; t < crossing->transfers.count; t++)
        take_room(self, &crossing->transfers.items[t], strides);
}

void ab_packing_lay_out(ab_packing *self)
{
    ab_local *local = self->local;
    for (size_t is_sent = 0; is_sent < 2; is_sent++) {
        size_t offset = 0;
        for (size_t member = 0; member < local->owners->members; member++) {
            const size_t bytes = self->ends[is_sent][member];
            if (bytes)
                AB_PUSH(&self->round->envelopes, (ab_envelope){member, is_sent, offset, bytes});
            self->ends[is_sent][member] = offset;
            offset += ab_round_up(bytes, AB_CACHE_LINE);
        }
        ab_variable *box = &local->executable.variables.items[is_sent ? local->outbox : local->inbox];
        box->count = AB_MAX(box->count, offset);
    }
}

static ab_move half_of(ab_packing *self, const ab_remote_move *transfer)
{
    ab_local *local = self->local;
    const ab_block *source = &transfer->move.source;
    const bool is_sent = transfer->from == local->member;
    int64_t strides[AB_MAX_AXES];
    const int64_t first = take_room(self, transfer, strides);

    ab_axis axes[AB_MAX_AXES];
    uint32_t rank = 0;
    for (uint32_t d = 0; d < source->rank; d++) {
        const ab_axis *axis = &source->axes[d];
        if (!is_sent)
            axes[rank++] = (ab_axis){axis->extent, strides[d], axis->place_stride};
        else if (axis->stride)
            axes[rank++] = (ab_axis){axis->extent, axis->stride, strides[d]};
    }
    const ab_block block = is_sent ? (ab_block){source->variable, rank, source->offset, first, axes}
                                   : (ab_block){local->inbox, rank, first, source->place, axes};
    return (ab_move){ab_block_keep(&block, &local->executable.arena),
                     is_sent ? local->outbox : transfer->move.destination};
}

/* Frees the lists. */
static void add_copies(ab_local *local, const ab_step *origin, ab_move_list moves[AB_ELEMENT_SIZES],
                       ab_step_list *steps)
{
    for (size_t s = 0; s < AB_ELEMENT_SIZES; s++) {
        if (moves[s].count)
            AB_PUSH(steps, ab_local_add_copy(local, origin, carriers[s], moves[s].items, moves[s].count));
        free(moves[s].items);
    }
}

ab_step_list ab_packing_add(ab_packing *self, const ab_step *origin, const ab_crossing *crossing)
{
    ab_move_list unpacks[AB_ELEMENT_SIZES] = {0};
    for (size_t t = 0; t < crossing->transfers.count; t++) {
        const ab_remote_move *transfer = &crossing->transfers.items[t];
        ab_move_list *by_size = transfer->from == self->local->member ? self->packs : unpacks;
        ab_move_list *list = &by_size[__builtin_ctzl(element_size(self, transfer))];
        AB_PUSH(list, half_of(self, transfer));
    }
    ab_step_list steps = {0};
    add_copies(self->local, origin, unpacks, &steps);
    return steps;
}

void ab_packing_finish(ab_packing *self, const ab_step *origin)
{
    add_copies(self->local, origin, self->packs, &self->round->steps[AB_PACKING]);
}
