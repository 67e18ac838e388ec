#include "patterns.h"

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t same_row(const size_t *parameters, size_t row)
{
    (void)parameters;
    return row;
}

/* Rows of words on one tile. */
static const abele_tensor *add_on_tile(abele_graph *graph, const char *name, abele_type type, size_t rows,
                                       size_t size, size_t tile)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, type, ABELE_DIMS(rows, size));
    return abele_graph_map(graph, tensor, tile) ? tensor : NULL;
}

/* ---- Pivot: one tile receives a message while it sends another ---- */

static size_t pivot_last_tile(const size_t *p)
{
    return larger(p[PIVOT_SOURCE], larger(p[PIVOT_TILE], p[PIVOT_DESTINATION]));
}

static size_t pivot_message_count(const size_t *p)
{
    (void)p;
    return 2;
}

static traffic build_pivot(abele_graph *graph, const size_t *p)
{
    const abele_tensor *source = add_on_tile(graph, "source", pivot.type, 1, p[SIZE], p[PIVOT_SOURCE]);
    const abele_tensor *inbox = add_on_tile(graph, "pivot inbox", pivot.type, 1, p[SIZE], p[PIVOT_TILE]);
    const abele_tensor *outbox = add_on_tile(graph, "pivot outbox", pivot.type, 1, p[SIZE], p[PIVOT_TILE]);
    const abele_tensor *destination =
        add_on_tile(graph, "destination", pivot.type, 1, p[SIZE], p[PIVOT_DESTINATION]);

    abele_program *in = abele_program_copy(source, inbox), *out = abele_program_copy(outbox, destination);
    return (traffic){abele_tensor_concat(0, ABELE_TENSORS(source, outbox)),
                     abele_tensor_concat(0, ABELE_TENSORS(inbox, destination)),
                     p[PIVOT_REVERSE] ? abele_program_append(out, in) : abele_program_append(in, out)};
}

const pattern pivot = {.type = ABELE_UINT32,
                       .parameter_count = PIVOT_PARAMETERS,
                       .usual = {256, 54, 24, 38, 0},
                       .last_tile = pivot_last_tile,
                       .message_count = pivot_message_count,
                       .build = build_pivot,
                       .origin = same_row};

/* ---- Multicast: 64-bit items go to pairs of tiles, passing over the source's own pair ---- */

static size_t multicast_receiver(const size_t *p, size_t receiver)
{
    const size_t first = p[MULTICAST_FIRST], own_pair = p[MULTICAST_SOURCE] / 2 * 2, tile = first + receiver;
    const bool has_passed = first % 2 == 0 && first <= own_pair && own_pair <= tile;
    return has_passed ? tile + 2 : tile;
}

static size_t multicast_message_count(const size_t *p)
{
    return 2 * p[MULTICAST_PAIRS];
}

static size_t multicast_last_tile(const size_t *p)
{
    return larger(p[MULTICAST_SOURCE], multicast_receiver(p, multicast_message_count(p) - 1));
}

static traffic build_multicast(abele_graph *graph, const size_t *p)
{
    const size_t receivers = multicast_message_count(p);
    const abele_tensor *source =
        add_on_tile(graph, "source", multicast.type, 1, p[SIZE], p[MULTICAST_SOURCE]);
    const abele_tensor *copies =
        abele_graph_add_variable(graph, "destinations", multicast.type, ABELE_DIMS(receivers, p[SIZE]));
    for (size_t r = 0; r < receivers; r++)
        abele_graph_map(graph, abele_tensor_index(copies, r), multicast_receiver(p, r));
    return (traffic){source, copies,
                     abele_program_copy(abele_tensor_broadcast(source, 0, receivers), copies)};
}

static size_t only_row(const size_t *p, size_t row)
{
    (void)p, (void)row;
    return 0;
}

const pattern multicast = {.type = ABELE_UINT64,
                           .parameter_count = MULTICAST_PARAMETERS,
                           .usual = {128, 0, 2, 2},
                           .last_tile = multicast_last_tile,
                           .message_count = multicast_message_count,
                           .build = build_multicast,
                           .origin = only_row};

/* ---- Gather: consecutive tiles, passing over the destination, each send it a message ---- */

static size_t gather_sender(const size_t *p, size_t sender)
{
    const size_t tile = p[GATHER_FIRST] + sender;
    return tile + (p[GATHER_FIRST] <= p[GATHER_DESTINATION] && p[GATHER_DESTINATION] <= tile);
}

static size_t gather_message_count(const size_t *p)
{
    return p[GATHER_SENDERS];
}

static size_t gather_last_tile(const size_t *p)
{
    return larger(p[GATHER_DESTINATION], gather_sender(p, p[GATHER_SENDERS] - 1));
}

static traffic build_gather(abele_graph *graph, const size_t *p)
{
    const size_t senders = p[GATHER_SENDERS];
    const abele_tensor *parts =
        abele_graph_add_variable(graph, "parts", gather.type, ABELE_DIMS(senders, p[SIZE]));
    for (size_t s = 0; s < senders; s++)
        abele_graph_map(graph, abele_tensor_index(parts, s), gather_sender(p, s));
    const abele_tensor *whole =
        add_on_tile(graph, "gathered", gather.type, senders, p[SIZE], p[GATHER_DESTINATION]);
    return (traffic){parts, whole, abele_program_copy(parts, whole)};
}

const pattern gather = {.type = ABELE_UINT32,
                        .parameter_count = GATHER_PARAMETERS,
                        .usual = {64, 0, 1, 8},
                        .last_tile = gather_last_tile,
                        .message_count = gather_message_count,
                        .build = build_gather,
                        .origin = same_row};

/* ---- All to all: each tile has a different message for each of the others ---- */

static size_t all_message_count(const size_t *p)
{
    return p[ALL_TILES] * (p[ALL_TILES] - 1);
}

static size_t all_last_tile(const size_t *p)
{
    return p[ALL_FIRST] + p[ALL_TILES] - 1;
}

/* Message k of tile t goes to the tile that is k + 1 further round the ring, and is its message k too. */
static traffic build_all_to_all(abele_graph *graph, const size_t *p)
{
    const size_t tiles = p[ALL_TILES], shape[] = {tiles, tiles - 1, p[SIZE]};
    const abele_tensor *outboxes = abele_graph_add_variable(graph, "outboxes", all_to_all.type, 3, shape);
    const abele_tensor *inboxes = abele_graph_add_variable(graph, "inboxes", all_to_all.type, 3, shape);
    for (size_t t = 0; t < tiles; t++) {
        abele_graph_map(graph, abele_tensor_index(outboxes, t), p[ALL_FIRST] + t);
        abele_graph_map(graph, abele_tensor_index(inboxes, t), p[ALL_FIRST] + t);
    }

    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t distance = 1; distance < tiles; distance++) {
        const abele_tensor *from = abele_tensor_slice(outboxes, 1, distance - 1, distance),
                           *to = abele_tensor_slice(inboxes, 1, distance - 1, distance);
        const abele_tensor *turned =
            abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_slice(to, 0, distance, tiles),
                                                 abele_tensor_slice(to, 0, 0, distance)));
        copies = abele_program_append(copies, abele_program_copy(from, turned));
    }
    return (traffic){abele_tensor_flatten_dims(outboxes, 0, 2), abele_tensor_flatten_dims(inboxes, 0, 2),
                     copies};
}

static size_t all_origin(const size_t *p, size_t row)
{
    const size_t tiles = p[ALL_TILES], receiver = row / (tiles - 1), k = row % (tiles - 1);
    return (receiver + tiles - 1 - k) % tiles * (tiles - 1) + k;
}

const pattern all_to_all = {.type = ABELE_UINT32,
                            .parameter_count = ALL_PARAMETERS,
                            .usual = {64, 0, 4},
                            .last_tile = all_last_tile,
                            .message_count = all_message_count,
                            .build = build_all_to_all,
                            .origin = all_origin};
