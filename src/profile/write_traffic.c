/* Who sends how much to whom: over all runs, and in each exchange. */
#include "profile/writer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct pair {
    uint32_t from, to;
    double bytes;
} pair;

typedef struct matrix {
    AB_ARRAY(pair) pairs;
    uint32_t grain;
    size_t limit;
} matrix;

/* Pairs are merged whenever there are this many times the limit, to bound the memory. */
enum { SLACK = 8 };

static int compare_pairs(const void *left, const void *right)
{
    const pair *a = left, *b = right;
    return a->from != b->from ? AB_COMPARE(a->from, b->from) : AB_COMPARE(a->to, b->to);
}

static void merge(matrix *self)
{
    pair *pairs = self->pairs.items;
    for (size_t p = 0; p < self->pairs.count; p++) {
        pairs[p].from -= pairs[p].from % self->grain;
        pairs[p].to -= pairs[p].to % self->grain;
    }
    AB_SORT(pairs, self->pairs.count, compare_pairs);
    size_t kept = 0;
    for (size_t p = 0; p < self->pairs.count; p++)
        if (kept > 0 && compare_pairs(&pairs[kept - 1], &pairs[p]) == 0)
            pairs[kept - 1].bytes += pairs[p].bytes;
        else
            pairs[kept++] = pairs[p];
    self->pairs.count = kept;
}

static void fit(matrix *self)
{
    for (merge(self); self->pairs.count > self->limit; merge(self))
        self->grain *= 2;
}

static void add_schedule(matrix *self, const ab_schedule *schedule, double runs)
{
    for (size_t t = 0; t < schedule->transfers.count; t++) {
        const ab_transfer *transfer = &schedule->transfers.items[t];
        for (size_t r = 0; r < transfer->receiver_count; r++) {
            const uint32_t tile = schedule->receivers.items[transfer->first_receiver + r].tile;
            if (tile != transfer->source)
                AB_PUSH(&self->pairs,
                        (pair){transfer->source, tile, runs * (double)transfer->words * AB_WORD_BYTES});
        }
        if (self->pairs.count > SLACK * self->limit)
            fit(self);
    }
}

/* Frees the matrix. */
static json_t *finish_matrix(matrix *self)
{
    json_t *from = json_array(), *to = json_array(), *bytes = json_array();
    for (size_t p = 0; p < self->pairs.count; p++) {
        ab_append_count(from, self->pairs.items[p].from);
        ab_append_count(to, self->pairs.items[p].to);
        ab_append_count(bytes, self->pairs.items[p].bytes);
    }
    free(self->pairs.items);
    return AB_OBJECT({"grain", ab_index(self->grain)}, {"from", from}, {"to", to}, {"bytes", bytes});
}

void ab_write_traffic(ab_writer *writer)
{
    matrix self = {.grain = 1, .limit = writer->budget.traffic_pairs};
    for (size_t s = 0; s < writer->plan->stages.count; s++) {
        const ab_ipu_stage *stage = &writer->plan->stages.items[s];
        const double runs = writer->analysis->stage_runs[s];
        for (size_t p = 0; runs > 0 && p < stage->phase_count; p++)
            add_schedule(&self, &stage->phases[p].schedule, runs);
    }
    fit(&self);
    if (self.grain > 1)
        ab_writer_note_cut(writer, "Traffic is summed over groups of %s tiles.", ab_grouped(self.grain).text);
    ab_writer_set(writer, "traffic", finish_matrix(&self));
}

/* ---- Single exchanges ---- */

static matrix matrix_of(const ab_writer *writer, const ab_schedule *schedule)
{
    matrix made = {.grain = 1, .limit = writer->budget.exchange_pairs};
    add_schedule(&made, schedule, 1);
    fit(&made);
    return made;
}

size_t ab_number_exchange(ab_writer *writer, const ab_schedule *schedule, size_t weight)
{
    if (schedule->transfers.count == 0)
        return AB_ABSENT;
    ab_exchange_set *set = &writer->exchanges;
    const matrix made = matrix_of(writer, schedule);
    const XXH128_hash_t hash =
        XXH3_128bits_withSeed(made.pairs.items, made.pairs.count * sizeof(pair), made.grain);
    free(made.pairs.items);
    size_t *number = ab_table_slot(&set->numbers, &hash, sizeof hash);
    if (*number == AB_ABSENT && set->demands.count >= writer->budget.exchanges &&
        weight < AB_FAVOURED_WEIGHT) {
        set->is_cut = true;
        return AB_ABSENT;
    }
    if (*number == AB_ABSENT) {
        *number = set->demands.count;
        AB_PUSH(&set->examples, schedule);
        AB_PUSH(&set->demands, (ab_demand){made.pairs.count, weight});
    }
    set->demands.items[*number].weight = AB_MAX(set->demands.items[*number].weight, weight);
    return *number;
}

void ab_write_exchanges(ab_writer *writer)
{
    ab_exchange_set *set = &writer->exchanges;
    const size_t allowance =
        ab_fair_allowance(set->demands.count, set->demands.items, writer->budget.exchange_pairs);
    json_t *list = json_array();
    uint32_t coarsest = 1;
    for (size_t e = 0; e < set->demands.count; e++) {
        matrix made = matrix_of(writer, set->examples.items[e]);
        made.limit = allowance * set->demands.items[e].weight;
        fit(&made);
        coarsest = AB_MAX(coarsest, made.grain);
        json_array_append_new(list, finish_matrix(&made));
    }
    if (set->is_cut)
        ab_writer_note_cut(writer,
                           "Only %s can be shown singly: the first, and those of the costliest steps.",
                           ab_counted((double)set->demands.count, "exchange", "exchanges").text);
    if (coarsest > 1)
        ab_writer_note_cut(writer,
                           "The traffic of some single exchanges is summed over groups of up to %s tiles.",
                           ab_grouped(AB_MIN(coarsest, writer->plan->tile_count)).text);
    ab_writer_set(writer, "exchanges", list);
    free(set->examples.items);
    free(set->demands.items);
    ab_table_free(&set->numbers);
}
