#include "cluster/traffic.h"

#include "cluster/element_set.h"

/* A transfer, with what decides its place in the messages. Large elements come first, so all are aligned. */
typedef struct entry {
    const ab_transfer *transfer;
    size_t size;
    uint32_t variable; /* 0 unless each goes by itself */
} entry;

static int compare_groups(const entry *x, const entry *y)
{
    if (x->transfer->from != y->transfer->from)
        return AB_COMPARE(x->transfer->from, y->transfer->from);
    if (x->transfer->to != y->transfer->to)
        return AB_COMPARE(x->transfer->to, y->transfer->to);
    return x->size != y->size ? AB_COMPARE(y->size, x->size) : AB_COMPARE(x->variable, y->variable);
}

static int compare_entries(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    return compare_groups(x, y) ? compare_groups(x, y) : AB_COMPARE(x->transfer, y->transfer);
}

/* For transfers between two members, of one size. */
static void add_group(ab_team *team, const entry *entries, size_t count, ab_numbers *sends,
                      ab_numbers *receives)
{
    ab_packet sent = {0}, received = {0};
    ab_blocks ghosts = {0};
    for (size_t e = 0; e < count; e++) {
        const ab_move *move = &entries[e].transfer->move;
        if (move->destination == move->source.variable) {
            AB_PUSH(&ghosts, move->source);
            continue;
        }
        const int64_t length = ab_block_count(&move->source);
        ab_packet_add(&sent, &move->source, &team->arena);
        ab_packet_add(
            &received,
            &(ab_block){move->destination, length > 1, move->source.place, 0, &(ab_axis){length, 1, 1}},
            &team->arena);
    }
    if (ghosts.count)
        ab_blocks_unite(&ghosts, team->owners.variables.items, &team->arena);
    for (size_t b = 0; b < ghosts.count; b++) {
        ab_packet_add(&sent, &ghosts.items[b], &team->arena);
        ab_packet_add(&received, &ghosts.items[b], &team->arena);
    }
    free(ghosts.items);

    const size_t from = entries->transfer->from, to = entries->transfer->to;
    const abele_type type = team->owners.variables.items[entries->transfer->move.destination].type;
    AB_PUSH(&sends[from], ab_draft_add_view(&team->drafts[from], AB_ABSENT, AB_STEP_SEND, to,
                                            ab_packet_finish(&sent, type, &team->arena)));
    AB_PUSH(&receives[to], ab_draft_add_view(&team->drafts[to], AB_ABSENT, AB_STEP_RECEIVE, from,
                                             ab_packet_finish(&received, type, &team->arena)));
}

void ab_add_exchange(ab_team *team, ab_transfers *transfers, ab_part_role role, size_t *exchanges)
{
    const size_t count = transfers->count;
    entry *entries = AB_NEW(entry, count);
    for (size_t t = 0; t < count; t++)
        entries[t] =
            (entry){&transfers->items[t],
                    abele_type_size(team->owners.variables.items[transfers->items[t].move.destination].type),
                    role == AB_ROLE_STANDING ? transfers->items[t].move.source.variable : 0};
    AB_SORT(entries, count, compare_entries);

    ab_numbers sends[ABELE_MAX_IPUS] = {0}, receives[ABELE_MAX_IPUS] = {0};
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && compare_groups(&entries[begin], &entries[end]) == 0)
            end++;
        add_group(team, entries + begin, end - begin, sends, receives);
    }
    for (size_t member = 0; member < team->members; member++) {
        ab_numbers *steps = &sends[member];
        for (size_t r = 0; r < receives[member].count; r++)
            AB_PUSH(steps, receives[member].items[r]);
        exchanges[member] =
            steps->count ? ab_draft_add_sequence(&team->drafts[member], role, 0, steps) : AB_ABSENT;
        free(steps->items);
        free(receives[member].items);
    }
    free(entries);
    transfers->count = 0;
}
