#include "cluster/share.h"

#include "cluster/element_set.h"
#include "cluster/kernel_parts.h"
#include "executable/footprint.h"
#include "runtime/copy.h"

/* Elements that go between this member and each other one. They may repeat. */
typedef struct needs {
    ab_blocks sent[ABELE_MAX_IPUS], received[ABELE_MAX_IPUS];
} needs;

typedef struct sharer {
    const ab_owners *owners;
    size_t member;
    ab_arena *arena;
    ab_share share;
    needs *before, *after;

    size_t worker; /* the member that does the piece in hand */
    const ab_move *move;
    ab_use use;
} sharer;

static bool is_everywhere(const sharer *self, const ab_block *block)
{
    return ab_is_everywhere(&self->owners->executable->variables.items[block->variable]);
}

/* ---- Copies ---- */

static void place_source(void *context, const ab_block *piece, size_t owner)
{
    sharer *self = context;
    if (owner == self->worker && owner != self->member)
        return;
    const ab_move move = {ab_block_keep(piece, self->arena), self->move->destination};
    if (owner == self->worker) {
        AB_PUSH(&self->share.moves, move);
        return;
    }
    AB_PUSH(&self->share.before.sources, move.source);
    if (owner == self->member || self->worker == self->member)
        AB_PUSH(&self->share.before.transfers, (ab_remote_move){move, owner, self->worker});
}

static void place_destination(void *context, const ab_block *piece, size_t owner)
{
    sharer *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block source = ab_block_turn_round(piece, self->move->source.variable, axes);
    self->worker = owner;
    if (is_everywhere(self, &source))
        place_source(self, &source, owner);
    else
        ab_owners_divide(self->owners, &source, place_source, self);
}

static void share_copy(sharer *self, const ab_step *step)
{
    for (size_t m = 0; m < step->move_count; m++) {
        self->move = &step->moves[m];
        ab_axis axes[AB_MAX_AXES];
        const ab_block written = ab_move_destination(self->move, axes);
        ab_owners_divide(self->owners, &written, place_destination, self);
    }
}

/* ---- Vertices and kernels ---- */

static void note_need(const sharer *self, ab_crossing *crossing, needs *needed, ab_block block, size_t from,
                      size_t to)
{
    AB_PUSH(&crossing->sources, block);
    if (from == self->member)
        AB_PUSH(&needed->sent[to], block);
    if (to == self->member)
        AB_PUSH(&needed->received[from], block);
}

static void note_piece(void *context, const ab_block *piece, size_t owner)
{
    sharer *self = context;
    if (owner == self->worker)
        return;
    const ab_block kept = ab_block_keep(piece, self->arena);
    if (ab_use_needs_values(self->use))
        note_need(self, &self->share.before, self->before, kept, owner, self->worker);
    if (ab_use_may_write(self->use))
        note_need(self, &self->share.after, self->after, kept, self->worker, owner);
}

static bool note_touch(void *context, const ab_block *block, ab_use use)
{
    sharer *self = context;
    self->use = use;
    if (!is_everywhere(self, block))
        ab_owners_divide(self->owners, block, note_piece, self);
    return true;
}

static void add_transfers(const sharer *self, ab_crossing *crossing, ab_blocks *blocks, size_t from,
                          size_t to)
{
    if (blocks->count)
        ab_blocks_unite(blocks, self->arena);
    for (size_t b = 0; b < blocks->count; b++)
        AB_PUSH(&crossing->transfers,
                (ab_remote_move){{blocks->items[b], blocks->items[b].variable}, from, to});
    free(blocks->items);
}

/* Frees `needed`. */
static void meet_needs(const sharer *self, ab_crossing *crossing, needs *needed)
{
    for (size_t other = 0; other < self->owners->members; other++) {
        add_transfers(self, crossing, &needed->sent[other], self->member, other);
        add_transfers(self, crossing, &needed->received[other], other, self->member);
    }
    free(needed);
}

static void share_set(sharer *self, const ab_compute_set *set)
{
    for (size_t v = 0; v < set->vertex_count && self->owners->members > 1; v++) {
        self->worker = ab_owner_of_tile(self->owners, set->vertices[v].tile);
        ab_vertex_footprint(self->owners->executable, &set->vertices[v], note_touch, self);
    }
}

static void share_kernel(sharer *self, const ab_kernel_step *kernel)
{
    const ab_kernel_parts parts = ab_kernel_divide(kernel, self->owners, self->arena);
    for (size_t p = 0; p < parts.count; p++) {
        self->worker = parts.items[p].member;
        ab_kernel_footprint(parts.items[p].kernel, note_touch, self);
        if (self->worker == self->member)
            AB_PUSH(&self->share.kernels, parts.items[p].kernel);
    }
    free(parts.items);
}

ab_share ab_share_of(const ab_step *step, const ab_owners *owners, size_t member, ab_arena *arena)
{
    sharer self = {.owners = owners, .member = member, .arena = arena};
    if (step->kind == AB_STEP_COPY) {
        share_copy(&self, step);
        return self.share;
    }
    self.before = AB_NEW(needs, 1);
    self.after = AB_NEW(needs, 1);
    if (step->kind == AB_STEP_EXECUTE)
        share_set(&self, &owners->executable->sets.items[step->index]);
    if (step->kind == AB_STEP_KERNEL)
        share_kernel(&self, step->kernel);
    meet_needs(&self, &self.share.before, self.before);
    meet_needs(&self, &self.share.after, self.after);
    return self.share;
}

void ab_share_free(ab_share *share)
{
    free(share->before.sources.items);
    free(share->before.transfers.items);
    free(share->after.sources.items);
    free(share->after.transfers.items);
    free(share->moves.items);
    free(share->kernels.items);
}
