#include "cluster/halos.h"

#include "base/log.h"
#include "cluster/cone.h"
#include "cluster/element_set.h"
#include "cluster/share.h"

#include <math.h>

/* ---- How deep ---- */

/* For one iteration, if a pass through memory and `exchanges` serve `sweeps` of the loop's sets. */
static double nanoseconds_of(const ab_team *team, const ab_loop_body *body, double bytes, double sweeps,
                             double exchanges)
{
    const double sets = AB_MAX((double)body->set_count, 1);
    const bool misses = bytes / sets > (double)team->aim.cache_bytes;
    return bytes * (AB_NS_PER_BYTE_USED + (misses ? AB_NS_PER_BYTE_MISSED / sweeps : 0)) /
               (double)team->aim.threads +
           exchanges * team->aim.costs.exchange_ns;
}

/* Deepens the cones while that pays. Returns the iterations between exchanges, or 0. */
static size_t choose_depth(const ab_team *team, const ab_loop_body *body, ab_cone *cones, size_t exchanges)
{
    const size_t deepest = AB_MIN(team->aim.costs.deepest, body->stretch->repeats);
    double own_bytes = 0;
    for (size_t member = 0; member < team->members; member++)
        own_bytes = fmax(own_bytes, body->bytes[member]);
    double least_ns = nanoseconds_of(team, body, own_bytes, 1, (double)exchanges);
    size_t best = 0;
    for (size_t depth = 1; depth <= deepest; depth++) {
        const double limit = own_bytes * team->aim.costs.most_redundancy;
        double bytes = 0;
        for (size_t member = 0; member < team->members; member++) {
            if (!ab_cone_deepen(&cones[member], limit))
                return best;
            bytes = fmax(bytes, body->bytes[member] + cones[member].bytes);
        }
        /* The host back end blocks only loops. */
        const double repeats = (double)body->stretch->repeats,
                     mean_depth = repeats / ceil(repeats / (double)depth),
                     sweeps = depth > 1 ? mean_depth * (double)AB_MAX(body->set_count, 1) : 1,
                     ns = nanoseconds_of(team, body, bytes, sweeps, 1 / mean_depth);
        if (ns < least_ns) {
            least_ns = ns;
            best = depth;
        }
    }
    return best;
}

/* A depth a little less is better if it leaves no iterations over, which would need a plan of their own. */
static size_t settle_depth(size_t depth, uint64_t repeats)
{
    for (size_t less = depth; 4 * less >= 3 * depth; less--)
        if (repeats % less == 0)
            return less;
    return depth;
}

/* ---- A member's loop ---- */

static int compare_items(const void *a, const void *b)
{
    const ab_loop_item *x = a, *y = b;
    return AB_COMPARE(x->number, y->number);
}

typedef AB_ARRAY(ab_loop_item) item_list;

/* In the order of the whole loop, so that neighbours stay neighbours. */
static item_list items_of(const ab_loop_body *body, const ab_cone *cone, size_t depth)
{
    item_list items = {0};
    for (size_t i = 0; i < body->items.count; i++)
        if (body->items.items[i].member == cone->member)
            AB_PUSH(&items, body->items.items[i]);
    for (size_t i = 0; i < cone->borrowed.count; i++)
        if (cone->borrowed.items[i].depth <= depth)
            AB_PUSH(&items, cone->borrowed.items[i]);
    AB_SORT(items.items, items.count, compare_items);
    return items;
}

static size_t add_step(ab_team *team, size_t member, size_t origin, const ab_loop_item *items, size_t count)
{
    const ab_step *step = &team->whole->steps.items[origin];
    ab_draft *draft = &team->drafts[member];
    const bool is_set = step->kind == AB_STEP_EXECUTE;
    ab_vertex *vertices = AB_NEW(ab_vertex, is_set ? count : 0);
    ab_move *moves = AB_NEW(ab_move, is_set ? 0 : count);
    for (size_t i = 0; i < count; i++)
        if (is_set)
            vertices[i] = *items[i].vertex;
        else
            moves[i] = items[i].move;
    const size_t added = is_set
                             ? ab_draft_add_set(draft, origin, step->name,
                                                team->whole->sets.items[step->index].name, count, vertices)
                             : ab_draft_add_copy(draft, origin, step->name, step->views->type, count, moves);
    free(vertices);
    free(moves);
    return added;
}

static ab_numbers add_steps(ab_team *team, const ab_stretch *stretch, size_t member, const item_list *items)
{
    ab_numbers steps = {0};
    for (size_t position = 0, begin = 0, end = 0; position < stretch->step_count; position++, begin = end) {
        const size_t origin = stretch->steps[position];
        while (end < items->count && items->items[end].position == position)
            end++;
        if (end > begin)
            AB_PUSH(&steps, add_step(team, member, origin, items->items + begin, end - begin));
        const ab_share *share =
            team->whole->steps.items[origin].kind == AB_STEP_WRITE_UNDEF ? ab_share_of(team, origin) : NULL;
        for (size_t p = 0; share && p < share->piece_count; p++)
            if (share->pieces[p].member == member)
                AB_PUSH(&steps, share->pieces[p].step);
    }
    return steps;
}

/* ---- What it must be sent: what it needs of the others' before it has made that itself ---- */

typedef struct fetcher {
    ab_team *team;
    size_t member, owner;
    ab_use use;
    ab_element_set seen;
    ab_transfers *transfers;
} fetcher;

static bool fetch_new(void *context, const ab_block *block)
{
    const fetcher *self = context;
    AB_PUSH(self->transfers, (ab_transfer){{ab_block_keep(block, &self->team->arena), block->variable},
                                           self->owner,
                                           self->member});
    return true;
}

static void see_piece(void *context, const ab_block *piece, size_t owner)
{
    fetcher *self = context;
    self->owner = owner;
    if (owner != self->member)
        ab_element_set_add(&self->seen, piece, ab_use_needs_values(self->use) ? fetch_new : NULL, self);
}

static bool see(void *context, const ab_block *block, ab_use use)
{
    fetcher *self = context;
    self->use = use;
    if (!ab_is_everywhere(&self->team->owners, block->variable))
        ab_owners_divide(&self->team->owners, block, see_piece, self);
    return true;
}

static void add_fetches(ab_team *team, size_t member, const item_list *items, ab_transfers *transfers)
{
    fetcher self = {.team = team, .member = member, .transfers = transfers};
    for (size_t i = 0; i < items->count; i++)
        ab_loop_item_footprint(team->whole, &items->items[i], see, &self);
    ab_element_set_free(&self.seen);
}

static size_t add_block(ab_draft *draft, size_t exchange, const ab_numbers *work, uint64_t depth,
                        uint64_t repeats)
{
    ab_numbers steps = {0}, borrowed = *work;
    if (exchange != AB_ABSENT)
        AB_PUSH(&steps, exchange);
    ab_draft_end_stretch(draft, AB_ROLE_STRETCH, depth, &borrowed, &steps);
    const size_t block = ab_draft_add_repeat(draft, AB_ROLE_PLAIN, repeats, &steps);
    free(steps.items);
    return block;
}

static void add_loops(ab_team *team, const ab_loop_body *body, const ab_cone *cones, size_t depth)
{
    ab_numbers work[ABELE_MAX_IPUS] = {0};
    ab_transfers transfers = {0};
    for (size_t member = 0; member < team->members; member++) {
        const item_list items = items_of(body, &cones[member], depth);
        work[member] = add_steps(team, body->stretch, member, &items);
        add_fetches(team, member, &items, &transfers);
        free(items.items);
    }
    size_t exchanges[ABELE_MAX_IPUS];
    ab_add_exchange(team, &transfers, AB_ROLE_EXCHANGE, exchanges);
    free(transfers.items);

    const uint64_t repeats = body->stretch->repeats;
    for (size_t member = 0; member < team->members; member++) {
        ab_draft *draft = &team->drafts[member];
        ab_numbers blocks = {0};
        AB_PUSH(&blocks, add_block(draft, exchanges[member], &work[member], depth, repeats / depth));
        if (repeats % depth)
            AB_PUSH(&blocks, add_block(draft, exchanges[member], &work[member], repeats % depth, 1));
        AB_PUSH(&draft->works, ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &blocks));
        free(blocks.items);
        free(work[member].items);
    }
}

bool ab_add_deep_loop(ab_team *team, const ab_stretch *stretch, size_t exchanges)
{
    ab_loop_body body;
    if (!team->aim.may_deepen || stretch->repeats < 2 || !ab_loop_body_find(&body, team, stretch))
        return false;
    ab_cone *cones = AB_NEW(ab_cone, team->members);
    for (size_t member = 0; member < team->members; member++)
        cones[member] = ab_cone_of(&body, member);
    size_t depth = choose_depth(team, &body, cones, exchanges);
    if (depth) {
        depth = settle_depth(depth, stretch->repeats);
        add_loops(team, &body, cones, depth);
        ab_log(AB_LOG_INFO, "%zu ranks exchange once in %zu iterations of a loop of %zu steps", team->members,
               depth, stretch->step_count);
    }
    for (size_t member = 0; member < team->members; member++)
        ab_cone_free(&cones[member]);
    free(cones);
    ab_loop_body_free(&body);
    return depth > 0;
}
