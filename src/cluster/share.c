#include "cluster/share.h"

#include "cluster/box_kernel.h"
#include "cluster/kernel_parts.h"

typedef struct sharer {
    ab_team *team;
    size_t origin;
    const ab_step *step;

    /* Of the wave in hand. */
    ab_transfers fetches, returns;
    AB_ARRAY(ab_piece) pieces;
    ab_share *first, **link;

    size_t worker; /* the member that does the piece in hand */
    ab_use use;
} sharer;

static void end_wave(sharer *self)
{
    ab_arena *arena = &self->team->arena;
    ab_share *wave = *self->link = AB_ARENA_NEW(arena, ab_share, 1);
    *wave = (ab_share){self->fetches.count,
                       self->pieces.count,
                       self->returns.count,
                       AB_ARENA_COPY(arena, self->fetches.items, self->fetches.count),
                       AB_ARENA_COPY(arena, self->returns.items, self->returns.count),
                       .pieces = AB_ARENA_COPY(arena, self->pieces.items, self->pieces.count)};
    self->link = &wave->next_wave;
    self->fetches.count = self->pieces.count = self->returns.count = 0;
}

static ab_draft *draft_of(const sharer *self, size_t member)
{
    return &self->team->drafts[member];
}

/* ---- Copies ---- */

typedef struct copier {
    sharer *sharer;
    const ab_move *move;
    AB_ARRAY(ab_move) moves[ABELE_MAX_IPUS];
    uint32_t inboxes[ABELE_MAX_IPUS]; /* 0 until a member has one */
} copier;

/* Sends each element of the piece once, and returns the piece as it lies in the worker's inbox. */
static ab_block send_to_inbox(copier *self, const ab_block *piece, size_t owner)
{
    sharer *all = self->sharer;
    ab_team *team = all->team;
    uint32_t *inbox = &self->inboxes[all->worker];
    if (!*inbox)
        *inbox = ab_owners_add_variable(&team->owners, "a message", all->step->views->type, 0, all->worker);
    size_t *used = &team->owners.variables.items[*inbox].count;

    ab_axis *received = AB_ARENA_COPY(&team->arena, piece->axes, piece->rank),
            *sent = AB_ARENA_NEW(&team->arena, ab_axis, piece->rank) + piece->rank;
    int64_t count = 1;
    uint32_t rank = 0;
    for (uint32_t d = piece->rank; d-- > 0;)
        if (received[d].stride) {
            *--sent = (ab_axis){received[d].extent, received[d].stride, count};
            received[d].stride = count;
            count *= received[d].extent;
            rank++;
        }
    const int64_t first = (int64_t)*used;
    *used += (size_t)count;
    AB_PUSH(&all->fetches,
            (ab_transfer){{{piece->variable, rank, piece->offset, first, sent}, *inbox}, owner, all->worker});
    return (ab_block){*inbox, piece->rank, first, piece->place, received};
}

static void place_source(void *context, const ab_block *piece, size_t owner)
{
    copier *self = context;
    const sharer *all = self->sharer;
    const ab_block source =
        owner == all->worker ? ab_block_keep(piece, &all->team->arena) : send_to_inbox(self, piece, owner);
    AB_PUSH(&self->moves[all->worker], (ab_move){source, self->move->destination});
}

static void place_destination(void *context, const ab_block *piece, size_t owner)
{
    copier *self = context;
    const ab_owners *owners = &self->sharer->team->owners;
    ab_axis axes[AB_MAX_AXES];
    const ab_block source = ab_block_turn_round(piece, self->move->source.variable, axes);
    self->sharer->worker = owner;
    if (ab_is_everywhere(owners, source.variable))
        place_source(self, &source, owner);
    else
        ab_owners_divide(owners, &source, place_source, self);
}

static void share_copy(sharer *all)
{
    const ab_step *step = all->step;
    copier self = {.sharer = all};
    for (self.move = step->moves; self.move < step->moves + step->move_count; self.move++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block written = ab_move_destination(self.move, axes);
        ab_owners_divide(&all->team->owners, &written, place_destination, &self);
    }
    for (size_t member = 0; member < all->team->members; member++) {
        if (self.moves[member].count)
            AB_PUSH(&all->pieces, (ab_piece){member,
                                             ab_draft_add_copy(draft_of(all, member), all->origin, step->name,
                                                               step->views->type, self.moves[member].count,
                                                               self.moves[member].items),
                                             false});
        free(self.moves[member].items);
    }
}

/* ---- Discards ---- */

typedef struct discarder {
    ab_arena *arena;
    ab_packet packets[ABELE_MAX_IPUS];
} discarder;

static void discard_piece(void *context, const ab_block *piece, size_t owner)
{
    discarder *self = context;
    ab_packet_add(&self->packets[owner], piece, self->arena);
}

static void share_discard(sharer *all)
{
    const ab_view *view = all->step->views;
    discarder self = {.arena = &all->team->arena};
    for (size_t b = 0; b < view->block_count; b++)
        ab_owners_divide(&all->team->owners, &view->blocks[b], discard_piece, &self);
    for (size_t member = 0; member < all->team->members; member++)
        if (self.packets[member].count)
            AB_PUSH(
                &all->pieces,
                (ab_piece){member,
                           ab_draft_add_view(draft_of(all, member), all->origin, AB_STEP_WRITE_UNDEF, 0,
                                             ab_packet_finish(&self.packets[member], view->type, self.arena)),
                           false});
}

/* ---- Vertices and kernels ---- */

static void note_piece(void *context, const ab_block *piece, size_t owner)
{
    sharer *self = context;
    if (owner == self->worker)
        return;
    const ab_move ghost = {ab_block_keep(piece, &self->team->arena), piece->variable};
    if (ab_use_needs_values(self->use))
        AB_PUSH(&self->fetches, (ab_transfer){ghost, owner, self->worker});
    if (ab_use_may_write(self->use))
        AB_PUSH(&self->returns, (ab_transfer){ghost, self->worker, owner});
}

static bool note_touch(void *context, const ab_block *block, ab_use use)
{
    sharer *self = context;
    self->use = use;
    if (!ab_is_everywhere(&self->team->owners, block->variable))
        ab_owners_divide(&self->team->owners, block, note_piece, self);
    return true;
}

typedef AB_ARRAY(ab_vertex) vertex_list;

static void add_vertices(sharer *self, size_t member, vertex_list *vertices, bool prints)
{
    const char *name = self->team->whole->sets.items[self->step->index].name;
    if (vertices->count)
        AB_PUSH(&self->pieces,
                (ab_piece){member,
                           ab_draft_add_set(draft_of(self, member), self->origin, self->step->name, name,
                                            vertices->count, vertices->items),
                           prints});
    vertices->count = 0;
}

/* A set is cut wherever its printing passes from one member to another. */
static void share_set(sharer *self)
{
    const ab_team *team = self->team;
    const ab_compute_set *set = &team->whole->sets.items[self->step->index];
    vertex_list vertices[ABELE_MAX_IPUS] = {0};
    size_t printer = AB_ABSENT;
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++) {
        const ab_vertex_type *type = &team->whole->vertex_types.items[vertex->type];
        self->worker = ab_type_needs_host(&team->aim.host_code, vertex->type)
                           ? 0
                           : ab_owner_of_tile(&team->owners, vertex->tile);
        if (team->members > 1)
            ab_vertex_footprint(team->whole, vertex, note_touch, self);
        if (type->traits & AB_TRAIT_IN_ORDER) {
            if (printer != AB_ABSENT && printer != self->worker)
                add_vertices(self, printer, &vertices[printer], true);
            printer = self->worker;
        }
        AB_PUSH(&vertices[self->worker], *vertex);
    }
    for (size_t member = 0; member < team->members; member++) {
        add_vertices(self, member, &vertices[member], member == printer);
        free(vertices[member].items);
    }
}

/* Vertices keep state, so a set that several steps run must stay one set. */
static void share_set_again(sharer *self, const ab_share *known)
{
    for (size_t t = 0; t < known->fetch_count; t++)
        AB_PUSH(&self->fetches, known->fetches[t]);
    for (size_t t = 0; t < known->return_count; t++)
        AB_PUSH(&self->returns, known->returns[t]);
    for (size_t p = 0; p < known->piece_count; p++) {
        ab_piece piece = known->pieces[p];
        ab_draft *draft = draft_of(self, piece.member);
        ab_step again = draft->executable->steps.items[piece.step];
        again.name = self->step->name;
        piece.step = ab_draft_add(draft, self->origin, again);
        AB_PUSH(&self->pieces, piece);
    }
}

static bool may_fail(const ab_kernel_step *step)
{
    ab_arena scratch = {0};
    ab_kernel_call call;
    const bool may = ab_kernel_call_plan(&call, step, &scratch) && !call.plan.never_fails;
    ab_arena_free(&scratch);
    return may;
}

/* Any message says whether its sender has stopped. So each member that has a part sends all others one. */
static void spread_outcome(sharer *self, const ab_kernel_parts *parts)
{
    ab_team *team = self->team;
    bool has_part[ABELE_MAX_IPUS] = {0};
    for (size_t p = 0; p < parts->count; p++)
        has_part[parts->items[p].member] = true;
    for (size_t from = 0; from < team->members; from++) {
        if (!has_part[from])
            continue;
        const uint32_t token = ab_owners_add_variable(&team->owners, "an outcome", ABELE_UINT8, 1, from);
        for (size_t to = 0; to < team->members; to++)
            if (to != from)
                AB_PUSH(&self->returns, (ab_transfer){{{.variable = token}, token}, from, to});
    }
}

static bool share_kernel(sharer *self)
{
    ab_team *team = self->team;
    ab_kernel_parts parts = {0};
    if (ab_kernel_needs_host(&team->aim.host_code, self->origin))
        AB_PUSH(&parts, (ab_kernel_part){self->step->kernel, .member = 0});
    const bool is_accepted = parts.count > 0 || ab_kernel_divide(&parts, self->step->kernel, &team->owners,
                                                                 &team->aim, &team->arena);
    for (size_t p = 0; p < parts.count && is_accepted; p++) {
        const ab_kernel_part *part = &parts.items[p];
        if (p > 0 && part->wave != part[-1].wave)
            end_wave(self);
        self->worker = part->member;
        if (part->is_boxes)
            ab_box_step_footprint(part->kernel, note_touch, self);
        else
            ab_kernel_footprint(part->kernel, note_touch, self);
        const ab_step step = {.kind = AB_STEP_KERNEL, .name = self->step->name, .kernel = part->kernel};
        AB_PUSH(
            &self->pieces,
            (ab_piece){part->member, ab_draft_add(draft_of(self, part->member), self->origin, step), false});
    }
    if (is_accepted && team->members > 1 && may_fail(self->step->kernel))
        spread_outcome(self, &parts);
    free(parts.items);
    return is_accepted;
}

ab_share *ab_share_of(ab_team *team, size_t index)
{
    if (team->shares[index])
        return team->shares[index];
    const ab_step *step = &team->whole->steps.items[index];
    sharer self = {.team = team, .origin = index, .step = step};
    self.link = &self.first;
    ab_share **of_set = step->kind == AB_STEP_EXECUTE ? &team->set_shares[step->index] : NULL;
    if (of_set && *of_set)
        share_set_again(&self, *of_set);
    else if (of_set)
        share_set(&self);
    else if (step->kind == AB_STEP_COPY)
        share_copy(&self);
    else if (step->kind == AB_STEP_WRITE_UNDEF)
        share_discard(&self);
    const bool is_accepted = step->kind != AB_STEP_KERNEL || share_kernel(&self);
    end_wave(&self);
    free(self.fetches.items);
    free(self.returns.items);
    free(self.pieces.items);
    if (of_set)
        *of_set = self.first;
    return team->shares[index] = is_accepted ? self.first : NULL;
}
