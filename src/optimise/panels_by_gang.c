#include "optimise/panels_by_gang.h"

#include "optimise/member_finder.h"

/* A use whose gangs each have a panel. */
typedef struct host_use {
    const ab_layout_use *use;
    ab_member_finder finder;
    struct span {
        size_t begin, end;
    } * holdings; /* by member */
} host_use;

/* As claim_middle does, in the largest of a member's holdings. */
static void claim_largest(const ab_optimised *program, ab_layout *layout, const ab_layout_use *use,
                          uint32_t member, const ab_move *holdings, size_t count)
{
    const ab_move *largest = holdings;
    for (size_t h = 1; h < count; h++)
        largest =
            ab_block_count(&holdings[h].source) > ab_block_count(&largest->source) ? &holdings[h] : largest;
    const ab_block *written = ab_use_written_like(program, use, member, &largest->source);
    ab_nest nest = ab_nest_of_elements(&largest->source);
    for (uint32_t a = written ? nest.rank : 0; a-- > 0;)
        ab_nest_narrow(&nest, a, (nest.loops[a].extent - written->axes[a].extent) / 2,
                       written->axes[a].extent);
    AB_PUSH(&layout->claims,
            (ab_move){*ab_layout_keep_block(layout, nest, largest->source.variable), largest->destination});
}

static void give_panel(const ab_optimised *program, ab_layout *layout, const host_use *host, size_t gang)
{
    const ab_layout_use *use = host->use;
    const ab_lanes lanes = ab_lanes_of(program, use->plan, &use->plan->gangs[gang], use->field);
    ab_move_sink sink = {layout->holdings, &layout->arena, UINT32_MAX};
    for (unsigned l = 0; l < lanes.width; l++) {
        const uint32_t member = use->plan->seated[gang * lanes.width + l];
        if (!lanes.fields[l])
            continue;
        if (sink.destination == UINT32_MAX)
            sink.destination = ab_layout_add_panel(
                program, layout, lanes.row_count * lanes.row_size * lanes.width, use, member);
        const size_t begin = sink.moves.count;
        ab_lane_each_block(&lanes, l, ab_move_collect, &sink);
        host->holdings[member] = (struct span){begin, sink.moves.count};
        if (use->views)
            use->views[member] = ab_layout_keep_block(layout, ab_lane_places(&lanes, l), sink.destination);
        if (!ab_layout_is_written(layout))
            claim_largest(program, layout, use, member, sink.moves.items + begin, sink.moves.count - begin);
        for (size_t h = begin; !use->views && h < sink.moves.count; h++)
            AB_PUSH(&layout->claims, sink.moves.items[h]);
    }
    layout->holdings = sink.moves;
}

/* Claims, for each member of a written use, its elements in the panel that is around them. */
static void claim_inside(const ab_optimised *program, ab_layout *layout, const ab_layout_use *use,
                         const host_use *host)
{
    ab_move_sink sink = {layout->claims, .arena = &layout->arena};
    ab_regions regions = {0};
    for (size_t m = 0; m < use->plan->family->member_count; m++) {
        const ab_view *view = &ab_member_field(program, use->plan, m, use->field)->view;
        const size_t around = ab_member_find(&host->finder, view);
        if (around == AB_ABSENT)
            continue;
        regions.count = 0;
        for (size_t b = 0; b < view->block_count; b++)
            ab_regions_add(&regions, &layout->arena, &view->blocks[b], 0);
        for (size_t h = host->holdings[around].begin; h < host->holdings[around].end; h++) {
            sink.destination = layout->holdings.items[h].destination;
            for (size_t r = 0; r < regions.count; r++)
                ab_move_collect_within(&sink, &layout->holdings.items[h].source, &regions.items[r].block);
        }
    }
    free(regions.items);
    layout->claims = sink.moves;
}

/* Stands for the gangs and the lanes, counted from its own, in whose panels a member's field begins and ends.
 */
static uint64_t neighbours_of(const ab_optimised *program, const ab_layout_use *use, const host_use *host,
                              size_t member)
{
    const ab_view *view = &ab_member_field(program, use->plan, member, use->field)->view;
    const ab_block *main = ab_main_block(view);
    int64_t ends[2] = {0};
    if (main)
        ab_block_bounds(main, &ends[0], &ends[1]);
    uint64_t sum = 0;
    for (size_t probe = 0; main && probe < 2 + view->block_count; probe++) {
        const ab_block element = {.variable = probe < 2 ? main->variable : view->blocks[probe - 2].variable,
                                  .offset = probe < 2 ? ends[probe] : view->blocks[probe - 2].offset};
        const size_t found = ab_member_find(&host->finder, &(ab_view){.block_count = 1, .blocks = &element});
        if (found != AB_ABSENT)
            sum += (uint64_t)host->use->plan->seats[found].gang * AB_MAX_LANES +
                   host->use->plan->seats[found].lane - use->plan->seats[member].lane;
    }
    return sum;
}

static double share_of_strays(const ab_optimised *program, const ab_layout_use *use, const host_use *host)
{
    enum { SAMPLES = 61 };
    const ab_family_plan *plan = use->plan;
    double strays = 0;
    for (size_t s = 0; s < SAMPLES; s++) {
        const size_t member = s * plan->family->member_count / SAMPLES;
        const ab_seat seat = plan->seats[member];
        const uint32_t mate = plan->seated[seat.gang * plan->width + (seat.lane + 1) % plan->width];
        strays += mate != AB_NO_VERTEX &&
                  neighbours_of(program, use, host, member) != neighbours_of(program, use, host, mate);
    }
    return strays / (double)SAMPLES;
}

static void lodge(const ab_optimised *program, ab_layout *layout, ab_layout_use *use, const host_use *host)
{
    const bool has_rows = use->plan->type->fields[use->field].form == ABELE_FORM_ROWS;
    const size_t own = ab_member_field(program, use->plan, 0, use->field)->view.block_count,
                 around = ab_member_field(program, host->use->plan, 0, host->use->field)->view.block_count;
    use->is_served = true;
    use->is_in_place = ab_use_elements(use) == ab_use_elements(host->use) ||
                       (ab_use_elements(use) < ab_use_elements(host->use) && own <= around &&
                        (has_rows || ab_plain_gather_ns(program, use->plan, use->field) == 0));
    use->strays = use->is_in_place ? 0 : share_of_strays(program, use, host);
    if (ab_plan_writes(use->plan, use->field))
        claim_inside(program, layout, use, host);
}

/* The use that is not yet served and most deserves panels, or NULL. */
static ab_layout_use *next_use(const ab_layout *layout, bool with_halos)
{
    ab_layout_use *best = NULL;
    double best_rank = 0;
    const double busiest = layout->uses.items->plan->runs;
    for (ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count; use++) {
        const double elements = ab_use_elements(use);
        /* An Output is dearer to gather, and a use that runs far less than the first comes last. */
        const double rank = (with_halos ? elements : 1 / elements) *
                            (ab_plan_writes(use->plan, use->field) ? with_halos ? 1.001 : 1e9 : 1) *
                            (use->plan->runs * 8 < busiest ? 1e-20 : 1);
        if (!use->is_served && ab_use_matches_first(layout, use) && rank > best_rank) {
            best = use;
            best_rank = rank;
        }
    }
    return best;
}

void ab_layout_by_gang(const ab_optimised *program, ab_layout *layout, bool with_halos)
{
    AB_ARRAY(host_use) hosts = {0};
    for (ab_layout_use *use; (use = next_use(layout, with_halos));) {
        const size_t count = use->plan->family->member_count;
        const ab_view *sample = &ab_member_field(program, use->plan, count / 2, use->field)->view;
        size_t h = 0;
        while (h < hosts.count && ab_member_find(&hosts.items[h].finder, sample) == AB_ABSENT)
            h++;
        if (h < hosts.count) {
            lodge(program, layout, use, &hosts.items[h]);
            continue;
        }
        ab_layout_serve(layout, use);
        AB_PUSH(&hosts, (host_use){use, ab_member_finder_create(program, use->plan, use->field),
                                   AB_NEW(struct span, count)});
        for (size_t g = 0; g < use->plan->gang_count; g++)
            give_panel(program, layout, &hosts.items[h], g);
    }
    for (size_t h = 0; h < hosts.count; h++) {
        ab_member_finder_destroy(&hosts.items[h].finder);
        free(hosts.items[h].holdings);
    }
    free(hosts.items);
}
