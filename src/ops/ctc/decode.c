/* The CTC prefix beam search. Prefixes are the nodes of a trie, so equal ones are the same node. */
#include "ops/ctc/input.h"

#include <inttypes.h>
#include <string.h>

#define WHAT "CTC beam search"
#define NONE UINT32_MAX

enum { PROBABILITIES = AB_CTC_OTHERS, LABEL_LENGTHS, LABELS, OPERANDS };

typedef struct parameters {
    double log_of_zero;
    uint64_t blank, width;
} parameters;

typedef struct prefix {
    uint32_t parent, label, length; /* the first two are NONE for the empty one */
    uint32_t first_child, next_sibling;
    uint32_t place; /* in the beam, or NONE */
} prefix;

/* Logarithms of the probabilities of a prefix's paths that end in a blank, in its last label, and in either.
 */
typedef struct candidate {
    double in_blank, in_label, total;
    uint32_t prefix;
    uint32_t added; /* a label that is yet to be put after that prefix, or NONE */
} candidate;

typedef struct search {
    size_t width, classes, blank;
    size_t beam_count, next_count, prefix_count;
    candidate *beam, *next; /* in descending order */
    double *scores;
    prefix *prefixes;
    bool *is_in_beam; /* for each label after the prefix in hand */
} search;

static bool plan_search(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const parameters *how = call->parameters;
    const abele_array *operands = call->operands;
    if (call->parameter_bytes != sizeof *how || call->operand_count != OPERANDS ||
        !ab_ctc_plan_input(WHAT, call, how->blank) || operands[LABELS].rank != 3 ||
        operands[LABELS].type != ABELE_UINT32 || operands[LABEL_LENGTHS].type != ABELE_UINT32)
        return false;
    const size_t *shape = operands[AB_CTC_SCORES].shape, batch = shape[1];
    const size_t results[] = {batch, operands[LABELS].shape[1], shape[0]};
    if (!ab_ctc_expect(WHAT, "probabilities", &operands[PROBABILITIES], true, 2, results) ||
        !ab_ctc_expect(WHAT, "labels' lengths", &operands[LABEL_LENGTHS], false, 2, results) ||
        !ab_ctc_expect(WHAT, "labels", &operands[LABELS], false, 3, results))
        return false;
    if (results[1] == 0 || results[1] > how->width)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       WHAT ": a beam of width %" PRIu64 " cannot give %zu paths; ask for 1 to its width",
                       how->width, results[1]);
    if (how->width > INT32_MAX / (shape[0] + 1))
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       WHAT ": the width, %" PRIu64 ", times the %zu steps must be below 2^31", how->width,
                       shape[0]);
    const size_t places = shape[0] * how->width;
    plan->spaces[0] = (abele_space){
        batch > 0, {batch}, .operations = (double)places * (double)(AB_LOG_ADD_OPERATIONS + 16 * shape[2])};
    plan->scratch_bytes = 2 * how->width * sizeof(candidate) + shape[2] * (sizeof(double) + sizeof(bool)) +
                          (places + 1) * sizeof(prefix);
    plan->cycles = batch * places * shape[2] * ab_operation(ABELE_OP_LOG_ADD)->cycles;
    return true;
}

/* Puts a candidate into the next beam, if it is good enough. Of equal ones the first stays ahead. */
static void offer(search *at, candidate offered)
{
    const bool is_full = at->next_count == at->width;
    if (!(offered.total > (is_full ? at->next[at->width - 1].total : -INFINITY)))
        return;
    size_t place = is_full ? at->width - 1 : at->next_count++;
    for (; place > 0 && at->next[place - 1].total < offered.total; place--)
        at->next[place] = at->next[place - 1];
    at->next[place] = offered;
}

/* The paths of `from` that go on to a new label. A repeat needs a blank before it. */
static double extended(const search *at, const candidate *from, uint32_t label)
{
    return (at->prefixes[from->prefix].label == label ? from->in_blank : from->total) + at->scores[label];
}

static void offer_unchanged(search *at, const candidate *from)
{
    const prefix *own = &at->prefixes[from->prefix];
    const double in_blank = from->total + at->scores[at->blank];
    double in_label = -INFINITY;
    if (own->parent != NONE) {
        const uint32_t place = at->prefixes[own->parent].place;
        in_label = from->in_label + at->scores[own->label];
        if (place != NONE)
            in_label = ab_log_add(in_label, extended(at, &at->beam[place], own->label));
    }
    offer(at, (candidate){in_blank, in_label, ab_log_add(in_blank, in_label), from->prefix, NONE});
}

/* Those that are in the beam already have been counted as unchanged. */
static void offer_extensions(search *at, const candidate *from)
{
    memset(at->is_in_beam, 0, at->classes * sizeof(bool));
    for (uint32_t child = at->prefixes[from->prefix].first_child; child != NONE;
         child = at->prefixes[child].next_sibling)
        at->is_in_beam[at->prefixes[child].label] = at->prefixes[child].place != NONE;
    for (uint32_t label = 0; label < at->classes; label++)
        if (label != at->blank && !at->is_in_beam[label]) {
            const double total = extended(at, from, label);
            offer(at, (candidate){-INFINITY, total, total, from->prefix, label});
        }
}

static uint32_t child_of(search *at, uint32_t parent, uint32_t label)
{
    prefix *above = &at->prefixes[parent];
    for (uint32_t child = above->first_child; child != NONE; child = at->prefixes[child].next_sibling)
        if (at->prefixes[child].label == label)
            return child;
    at->prefixes[at->prefix_count] =
        (prefix){parent, label, above->length + 1, NONE, above->first_child, NONE};
    return above->first_child = (uint32_t)at->prefix_count++;
}

static void advance(search *at)
{
    at->next_count = 0;
    for (size_t i = 0; i < at->beam_count; i++)
        offer_unchanged(at, &at->beam[i]);
    for (size_t i = 0; i < at->beam_count; i++)
        offer_extensions(at, &at->beam[i]);
    for (size_t i = 0; i < at->beam_count; i++)
        at->prefixes[at->beam[i].prefix].place = NONE;
    at->beam_count = at->next_count;
    for (uint32_t i = 0; i < at->beam_count; i++) {
        candidate *kept = &at->beam[i];
        *kept = at->next[i];
        if (kept->added != NONE)
            kept->prefix = child_of(at, kept->prefix, kept->added);
        at->prefixes[kept->prefix].place = i;
    }
}

static void write_paths(const abele_kernel_call *call, const search *at, size_t entry)
{
    const abele_array *probabilities = &call->operands[PROBABILITIES], *labels = &call->operands[LABELS];
    const size_t count = labels->shape[1], room = labels->shape[2];
    for (size_t path = 0, index = entry * count; path < count; path++, index++) {
        const bool exists = path < at->beam_count;
        const prefix *last = &at->prefixes[exists ? at->beam[path].prefix : 0];
        ab_convert(probabilities->type, ab_element_at(probabilities, index), ABELE_DOUBLE,
                   exists ? &at->beam[path].total : &((const parameters *)call->parameters)->log_of_zero, 1);
        ((uint32_t *)call->operands[LABEL_LENGTHS].data)[index] = last->length;
        for (size_t place = room; place-- > 0;) {
            const bool is_label = place < last->length;
            ((uint32_t *)labels->data)[index * room + place] = is_label ? last->label : 0;
            last = is_label ? &at->prefixes[last->parent] : last;
        }
    }
}

static bool run_search(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const parameters *how = call->parameters;
    const abele_array *scores = &call->operands[AB_CTC_SCORES];
    search at = {how->width, scores->shape[2], how->blank, .beam = call->scratch};
    at.next = at.beam + at.width;
    at.scores = (double *)(at.next + at.width);
    at.prefixes = (prefix *)(at.scores + at.classes);
    at.is_in_beam = (bool *)(at.prefixes + scores->shape[0] * at.width + 1);

    for (size_t entry = box->begin[0], length; entry < box->end[0]; entry++) {
        if (!ab_ctc_length(WHAT, "steps", &call->operands[AB_CTC_LENGTHS], entry, scores->shape[0], &length))
            return false;
        at.prefixes[0] = (prefix){NONE, NONE, 0, NONE, NONE, 0};
        at.beam[0] = (candidate){0, -INFINITY, 0, 0, NONE};
        at.prefix_count = at.beam_count = 1;
        for (size_t step = 0; step < length; step++) {
            ab_convert(ABELE_DOUBLE, at.scores, scores->type, ab_ctc_row(scores, step, entry), at.classes);
            advance(&at);
        }
        write_paths(call, &at, entry);
    }
    return true;
}

static void touch_search(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    (void)stage;
    for (size_t operand = 0; operand < OPERANDS; operand++)
        ab_ctc_touch(call, operand, operand == AB_CTC_SCORES, box, visit, context);
}

static const abele_kernel search_kernel = {.struct_size = sizeof(abele_kernel),
                                           .name = "abele.ctc_decode",
                                           .plan = plan_search,
                                           .run_box = run_search,
                                           .touch = touch_search};

__attribute__((constructor)) static void register_search(void)
{
    abele_kernel_register(&search_kernel);
}

bool abele_op_ctc_decode(abele_graph *graph, const char *name, const abele_ctc *ctc, size_t width,
                         size_t count, abele_ctc_decoding *decoding, abele_program **steps)
{
    parameters how = {.width = width};
    if (!ab_given(decoding) || !ab_ctc_check(WHAT, ctc, steps, &how.log_of_zero))
        return false;
    how.blank = ctc->blank;
    const abele_tensor *scores = ctc->log_probabilities;
    const size_t shape[] = {abele_tensor_shape(scores)[1], count, abele_tensor_shape(scores)[0]};
    name = name ? name : "ctc_decode";
    const abele_operand operands[] = {
        [AB_CTC_SCORES] = {scores, ABELE_OPERAND_READ},
        [AB_CTC_LENGTHS] = {ctc->lengths, ABELE_OPERAND_READ},
        [PROBABILITIES] = {ab_add_spread(graph, name, abele_tensor_type(scores), 2, shape),
                           ABELE_OPERAND_WRITE},
        [LABEL_LENGTHS] = {ab_add_spread(graph, name, ABELE_UINT32, 2, shape), ABELE_OPERAND_WRITE},
        [LABELS] = {ab_add_spread(graph, name, ABELE_UINT32, 3, shape), ABELE_OPERAND_WRITE}};
    if (!ab_add_named(steps, name,
                      abele_program_kernel(search_kernel.name, OPERANDS, operands, &how, sizeof how)))
        return false;
    *decoding = (abele_ctc_decoding){operands[PROBABILITIES].tensor, operands[LABEL_LENGTHS].tensor,
                                     operands[LABELS].tensor};
    return true;
}
