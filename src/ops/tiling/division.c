/* The search for a division. From a few starts, it cuts two loops afresh at a time, for as long as that
 * helps. Rounds are tried only if the temporaries do not fit without them. */
#include "ops/tiling/division.h"

#include "base/memory.h"
#include "base/process.h"

#include <math.h>
#include <string.h>

/* A smaller allowance is taken as this, since code for the rounds would outweigh what they save. */
static const double least_proportion = 0.01;

/* Of two divisions that take about as long, that with less temporary memory over all tiles is better: a
 * cycle is worth so many bytes on each. */
static const double bytes_per_cycle_saved = 16;

/* About what a sync across IPUs and full links add to an exchange. */
static const double link_wait_cycles = 3500;

enum { MOST_SWEEPS = 4, MOST_ROUNDS = 1024 };

typedef struct problem {
    ab_contraction contraction;
    ab_chip chip;
    double most_bytes;
} problem;

typedef struct search {
    const ab_contraction *contraction;
    const ab_chip *chip;
    double most_bytes;
    size_t most_tiles;
    ab_matrix_unit unit;
    double input_size, partial_size;
    double counts[AB_ROLES];                       /* of each operand's elements */
    double operand_bytes;                          /* of all three */
    size_t cuttable[AB_MAX_LOOPS], cuttable_count; /* the loops that have more than one iteration */
} search;

typedef struct candidate {
    ab_division division;
    double badness;
} candidate;

/* ---- The cost of one division ---- */

typedef struct sharing {
    double sharers[AB_ROLES];
    size_t even_loops[AB_ROLES]; /* one with an even count, along which the operand is shared; or 0 */
} sharing;

static sharing find_sharing(const search *self, ab_division *division, size_t *part)
{
    sharing found = {{1, 1, 1}, {0}};
    division->tiles = 1;
    for (size_t loop = 0; loop < ab_contraction_loops(self->contraction); loop++) {
        const size_t count = division->counts[loop];
        part[loop] = self->contraction->extents[loop];
        if (count == 1)
            continue;
        part[loop] = ab_divide_up(part[loop], count);
        division->tiles *= count;
        for (ab_role role = 0; role < AB_ROLES; role++)
            if (!ab_role_has_loop(role, loop)) {
                found.sharers[role] *= (double)count;
                found.even_loops[role] = count % 2 == 0 ? loop : found.even_loops[role];
            }
    }
    if (division->rounds > 1)
        part[division->serial_loop] = ab_divide_up(part[division->serial_loop], division->rounds);
    return found;
}

/* The chance that two tiles which share a range of an operand are on different IPUs, wherever the range's
 * tiles begin. */
static double crossing_share(const search *self, const ab_division *division, ab_role role)
{
    const double per_ipu = (double)self->chip->tiles / (double)self->chip->ipus;
    if ((double)division->tiles <= per_ipu)
        return 0;
    size_t stride = division->counts[division->paired_loop];
    size_t span = ab_role_has_loop(role, division->paired_loop) ? 0 : stride - 1;
    for (size_t loop = ab_contraction_loops(self->contraction); loop-- > 0;)
        if (loop != division->paired_loop) {
            span += ab_role_has_loop(role, loop) ? 0 : stride * (division->counts[loop] - 1);
            stride *= division->counts[loop];
        }
    const double ipus = (double)span / per_ipu;
    return ipus <= 1 ? ipus / 3 : 1 - 1 / ipus + 1 / (3 * ipus * ipus);
}

/* If so many bytes for each tile of an IPU enter it over its links. */
static double link_cycles(const ab_chip *chip, double bytes)
{
    const double rate = (double)(chip->ipus * chip->link_lanes * chip->exchange_bytes) / (double)chip->tiles;
    return bytes > 0 ? link_wait_cycles + bytes / rate : 0;
}

/* Of one round's partial sums, or of all rounds' if they accumulate. */
static void add_reduction(const search *self, double results, double sharers, ab_division *division)
{
    const ab_chip *chip = self->chip;
    ab_division_cost *cost = &division->cost;
    if (sharers == 1 && self->contraction->partials_type == self->contraction->output_type)
        return;
    const double share =
        AB_MAX(results / sharers, AB_MIN(results, (double)AB_LEAST_RESULTS)) * self->partial_size;
    cost->partial_bytes = results * self->partial_size;
    cost->reduction_bytes = share * (sharers - 1);
    const double links = link_cycles(chip, cost->reduction_bytes * crossing_share(self, division, AB_RESULT));
    cost->reduction =
        ab_exchange_cycles(chip, AB_MAX(cost->reduction_bytes / (double)chip->exchange_bytes, links)) +
        ab_fitted_costs.launch + ab_sum_cycles(chip, share * sharers);
}

/* Two tiles that want the same words take them at twice the rate, so the larger factor is shared by pairs.
 * A tile has its own share of each already. */
static void add_exchange(const search *self, const sharing *shared, const ab_part_cost *part,
                         ab_division *division)
{
    double bytes[AB_ROLES], saved = 0;
    division->paired_loop = AB_LOOP_GROUPS;
    for (ab_role role = AB_LEFT; role < AB_ROLES; role++) {
        const double own =
            AB_MIN(part->elements[role] / shared->sharers[role],
                   self->counts[role] /
                       (double)(division->tiles *
                                (ab_role_has_loop(role, division->serial_loop) ? division->rounds : 1)));
        bytes[role] = (ab_part_elements(part, role, division->method) - own) * self->input_size;
        if (self->chip->tiles_per_bus == 2 && shared->even_loops[role] && bytes[role] / 2 > saved) {
            saved = bytes[role] / 2;
            division->paired_loop = shared->even_loops[role];
        }
    }

    /* What crosses to an IPU serves all the sharers there. */
    double crossing_bytes = 0;
    for (ab_role role = AB_LEFT; role < AB_ROLES && self->chip->ipus > 1; role++) {
        const double crossing = crossing_share(self, division, role);
        crossing_bytes += bytes[role] * crossing / AB_MAX(shared->sharers[role] * (1 - crossing), 1);
    }
    const double links = link_cycles(self->chip, crossing_bytes);
    division->cost.operand_bytes = bytes[AB_LEFT] + bytes[AB_RIGHT];
    const double on_tile = (division->cost.operand_bytes - saved) / (double)self->chip->exchange_bytes;
    division->cost.exchange = ab_exchange_cycles(self->chip, AB_MAX(on_tile, links));
}

/* Tries the counts and rounds of `division` by each method, and keeps the best in `*best`. */
static bool consider(const search *self, ab_division division, candidate *best)
{
    size_t part[AB_MAX_LOOPS];
    const sharing shared = find_sharing(self, &division, part);
    const ab_part_cost cost = ab_part_cost_of(self->contraction, self->chip, self->unit, part);
    const double rounds = (double)division.rounds;

    /* On fewer tiles, each has more of the operands themselves. */
    const double crowding =
        self->operand_bytes * (1 / (double)division.tiles - 1 / (double)self->chip->tiles);
    bool is_better = false;
    for (division.method = 0; division.method < AB_METHODS; division.method++) {
        division.cost =
            (ab_division_cost){.compute = rounds * (ab_fitted_costs.launch + cost.cycles[division.method])};
        if (division.cost.compute >= best->badness)
            continue;
        add_exchange(self, &shared, &cost, &division);
        add_reduction(self, cost.elements[AB_RESULT], shared.sharers[AB_RESULT], &division);
        division.cost.exchange *= rounds;
        division.cost.reduction *= ab_division_accumulates(&division) ? 1 : rounds;
        const double bytes = ab_division_bytes(&division.cost),
                     excess = AB_MAX((bytes + crowding) / self->most_bytes, 1);
        const double badness =
            (ab_division_cycles(&division.cost) +
             bytes * (double)division.tiles / (double)self->chip->tiles / bytes_per_cycle_saved) *
            (excess > 1 ? 4 * excess * excess : 1);
        if (badness < best->badness) {
            *best = (candidate){division, badness};
            is_better = true;
        }
    }
    return is_better;
}

/* ---- The search ---- */

/* The fewest parts that are no larger than those of `count`. */
static size_t fewest_parts(size_t extent, size_t count)
{
    return ab_divide_up(extent, ab_divide_up(extent, AB_MIN(count, extent)));
}

/* The next count worth trying: it makes the parts smaller, by a few percent at least. */
static size_t next_count(size_t extent, size_t count)
{
    const size_t part = ab_divide_up(extent, count);
    return part == 1 ? SIZE_MAX : AB_MAX(ab_divide_up(extent, part - 1), count + count / 16);
}

/* Tries each count for one loop, while the other keeps its own or takes the tiles that are left. */
static bool cut_pair(const search *self, size_t first, size_t second, candidate *best)
{
    ab_division trial = best->division;
    const size_t *extents = self->contraction->extents, kept = trial.counts[second];
    const size_t room = self->most_tiles / (trial.tiles / trial.counts[first] / kept);
    bool is_better = false;
    for (size_t count = 1; count <= room; count = next_count(extents[first], count)) {
        const size_t most = AB_MIN(room / count, extents[second]),
                     fewest = fewest_parts(extents[second], most);
        const size_t tried[] = {fewest, fewest % 2 ? most & ~(size_t)1 : 0, kept < fewest ? kept : 0};
        trial.counts[first] = count;
        for (size_t t = 0; t < AB_COUNT_OF(tried); t++) {
            trial.counts[second] = tried[t];
            is_better |= tried[t] && consider(self, trial, best);
        }
    }
    return is_better;
}

/* Starts with every tile given to one loop, as far as it has iterations. */
static candidate descend(const search *self, ab_division start, size_t first)
{
    candidate best = {.badness = INFINITY};
    const size_t loops = self->cuttable_count;
    for (size_t l = 0, room = self->most_tiles; l < loops; l++) {
        const size_t loop = self->cuttable[(first + l) % loops];
        start.counts[loop] = fewest_parts(self->contraction->extents[loop], room);
        room /= start.counts[loop];
    }
    consider(self, start, &best);
    for (size_t sweep = 0, changes = 1; sweep < MOST_SWEEPS && changes; sweep++) {
        changes = 0;
        for (size_t a = 0; a < loops; a++)
            for (size_t b = a + 1; b < loops; b++)
                changes += cut_pair(self, self->cuttable[(first + a) % loops],
                                    self->cuttable[(first + b) % loops], &best);
    }
    return best;
}

static candidate best_in_rounds(const search *self, size_t serial_loop, size_t rounds)
{
    ab_division start = {.rounds = rounds, .serial_loop = serial_loop};
    for (size_t loop = 0; loop < AB_MAX_LOOPS; loop++)
        start.counts[loop] = 1;
    candidate best = {.badness = INFINITY};
    for (size_t first = 0; first < self->cuttable_count; first++) {
        const candidate found = descend(self, start, first);
        best = found.badness < best.badness ? found : best;
    }
    return best;
}

static bool fits(const search *self, const candidate *found)
{
    return ab_division_bytes(&found->division.cost) <= self->most_bytes;
}

/* Rounds cut the columns or the depth, which is all that PopLibs can do in turn. */
static candidate best_of_all(const search *self)
{
    const candidate at_once = best_in_rounds(self, AB_LOOP_COLUMNS, 1);
    candidate best = at_once;
    const bool is_cramped = ab_division_bytes(&at_once.division.cost) > self->most_bytes / 2;
    for (size_t loop = AB_LOOP_COLUMNS; is_cramped && loop <= AB_LOOP_DEPTH; loop++) {
        const size_t most = AB_MIN(self->contraction->extents[loop], MOST_ROUNDS);
        for (size_t rounds = 2; rounds <= most; rounds += AB_MAX(rounds / 2, 1)) {
            const candidate found = best_in_rounds(self, loop, rounds);
            const bool is_better = found.badness < best.badness;
            best = is_better ? found : best;
            if (!is_better && (fits(self, &found) || found.badness > 4 * best.badness))
                break;
        }
    }
    return best;
}

static ab_division solve(const problem *posed)
{
    const ab_contraction *contraction = &posed->contraction;
    search self = {contraction,
                   &posed->chip,
                   posed->most_bytes,
                   posed->chip.tiles,
                   ab_matrix_unit_of(&posed->chip, contraction->input_type, contraction->partials_type),
                   (double)abele_type_size(contraction->input_type),
                   (double)abele_type_size(contraction->partials_type),
                   .operand_bytes = 0};
    for (ab_role role = 0; role < AB_ROLES; role++) {
        const ab_range whole = ab_contraction_operand(contraction, role);
        self.counts[role] = (double)ab_range_count(&whole);
        self.operand_bytes +=
            self.counts[role] *
            (double)abele_type_size(role == AB_RESULT ? contraction->output_type : contraction->input_type);
    }
    size_t mixed = 0;
    for (size_t loop = 0; loop < ab_contraction_loops(contraction); loop++)
        if (contraction->extents[loop] > 1 || loop == AB_LOOP_COLUMNS || loop == AB_LOOP_DEPTH) {
            self.cuttable[self.cuttable_count++] = loop;
            mixed = mixed * 1000003 + contraction->extents[loop];
        }
    const size_t per_ipu = posed->chip.tiles / posed->chip.ipus;
    const candidate on_all = best_of_all(&self);
    self.most_tiles = per_ipu;
    const candidate on_one = posed->chip.ipus > 1 ? best_of_all(&self) : on_all;
    ab_division division = (on_one.badness < on_all.badness ? on_one : on_all).division;

    /* Small operators of different shapes begin at different tiles, or the first would hold them all. */
    const size_t room = division.tiles <= per_ipu ? per_ipu : posed->chip.tiles;
    division.first_tile = mixed * 2654435761U % (room - division.tiles + 1) & ~(size_t)1;
    return division;
}

/* ---- Remembering ---- */

/* Each operand of a layer asks for the same division, and networks repeat their layers. */
enum { REMEMBERED = 128 };

/* Under the process's lock. */
static struct {
    size_t count;
    problem problems[REMEMBERED];
    ab_division divisions[REMEMBERED];
} memory;

static bool is_same(const problem *a, const problem *b)
{
    const ab_contraction *x = &a->contraction, *y = &b->contraction;
    return memcmp(x->extents, y->extents, sizeof x->extents) == 0 && x->rank == y->rank &&
           x->input_type == y->input_type && x->partials_type == y->partials_type &&
           x->output_type == y->output_type && memcmp(x->field, y->field, sizeof x->field) == 0 &&
           memcmp(x->slides, y->slides, sizeof x->slides) == 0 &&
           memcmp(&a->chip, &b->chip, sizeof a->chip) == 0 && a->most_bytes == b->most_bytes;
}

static bool recall(const problem *posed, ab_division *division)
{
    bool is_known = false;
    ab_process_lock();
    for (size_t slot = 0; slot < AB_MIN(memory.count, REMEMBERED) && !is_known; slot++)
        if ((is_known = is_same(&memory.problems[slot], posed)))
            *division = memory.divisions[slot];
    ab_process_unlock();
    return is_known;
}

ab_division ab_divide(const ab_contraction *contraction, const ab_chip *chip, double memory_proportion)
{
    /* Whole thousandths, which a saved executable keeps exactly. */
    const double proportion = round(AB_MIN(AB_MAX(memory_proportion, least_proportion), 1) * 1000) / 1000;
    const problem posed = {*contraction, *chip, proportion * (double)chip->memory_bytes};
    ab_division division;
    if (recall(&posed, &division))
        return division;
    division = solve(&posed);
    ab_process_lock();
    const size_t slot = memory.count++ % REMEMBERED;
    memory.problems[slot] = posed;
    memory.divisions[slot] = division;
    ab_process_unlock();
    return division;
}
