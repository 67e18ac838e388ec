/* See abele/io_tiles.h. */
#include "ops/common.h"

static abele_graph *range_of_each_ipu(abele_graph *graph, size_t first, size_t count)
{
    size_t *tiles = abele_graph_ipu_tiles(graph, first, count);
    abele_graph *subgraph = abele_graph_create_per_ipu(graph, count, tiles);
    abele_free(tiles);
    return subgraph;
}

abele_io_split abele_graph_split_io(abele_graph *graph, size_t io_tiles)
{
    if (!ab_given(graph))
        return (abele_io_split){0};
    const size_t per_ipu = ab_target_size(graph, ABELE_TARGET_TILES_PER_IPU);
    if (io_tiles == 0 || io_tiles % 2 != 0 || io_tiles >= per_ipu) {
        abele_error_raise(
            ABELE_ERROR_MAPPING,
            "the number of IO tiles must be even, at least 2 and less than an IPU's %zu tiles, not %zu",
            per_ipu, io_tiles);
        return (abele_io_split){0};
    }

    const abele_io_split split = {range_of_each_ipu(graph, 0, io_tiles),
                                  range_of_each_ipu(graph, io_tiles, per_ipu - io_tiles)};
    if (split.io && split.compute)
        return split;
    abele_graph_release(split.io);
    abele_graph_release(split.compute);
    return (abele_io_split){0};
}

const abele_tensor *abele_io_clone(abele_io_split split, const char *name, const abele_tensor *tensor)
{
    if (!ab_given(split.io) || !ab_given(split.compute) || !ab_given(tensor))
        return NULL;
    const size_t ipus = ab_target_size(split.compute, ABELE_TARGET_IPUS);
    if (ab_target_size(split.io, ABELE_TARGET_IPUS) != ipus)
        return ab_fail(ABELE_ERROR_MAPPING, "the compute tiles are on %zu IPUs but the IO tiles on %zu", ipus,
                       ab_target_size(split.io, ABELE_TARGET_IPUS));

    abele_span *spans = NULL;
    bool is_complete = false;
    const ptrdiff_t count = abele_graph_mapping(split.compute, tensor, &spans, &is_complete);
    if (count < 0)
        return NULL;
    if (!is_complete) {
        abele_free(spans);
        return ab_fail(ABELE_ERROR_MAPPING,
                       "%s is not all on the compute tiles; map it with the compute graph first",
                       ab_operand_phrase(tensor).text);
    }

    const size_t io_tiles = ab_target_size(split.io, ABELE_TARGET_TILES_PER_IPU),
                 compute_tiles = ab_target_size(split.compute, ABELE_TARGET_TILES_PER_IPU),
                 fold = ab_divide_up(compute_tiles, io_tiles);
    for (abele_span *span = spans; span < spans + count; span++)
        span->group = span->group / compute_tiles * io_tiles + span->group % compute_tiles / fold;

    /* The order of memory is the tensor's, so that the copy between them is of long runs. */
    const abele_tensor *clone =
        abele_graph_clone(split.compute, name, abele_tensor_type(tensor), tensor, ABELE_CLONE_DEFAULT);
    const bool is_mapped = abele_graph_map_spans(split.io, clone, (size_t)count, spans);
    abele_free(spans);
    return is_mapped ? clone : NULL;
}

/* The two legs between the host and the compute tiles, for all ports of one direction. Transfers are
 * adjacent, and so are copies, so that each leg is one exchange. */
typedef struct legs {
    abele_program *host, *hop;
} legs;

static legs make_legs(abele_io_split split, bool inward, size_t count, const abele_io_port *ports)
{
    legs result = {abele_program_sequence(0, NULL), abele_program_sequence(0, NULL)};
    for (const abele_io_port *port = ports; count > 0; port++, count--) {
        char *name = ab_format("%s/io", port->tensor ? abele_tensor_name(port->tensor) : "");
        const abele_tensor *buffer = abele_io_clone(split, name, port->tensor);
        free(name);
        result.host = abele_program_append(result.host, inward ? abele_program_receive(port->stream, buffer)
                                                               : abele_program_send(buffer, port->stream));
        result.hop = abele_program_append(result.hop, inward ? abele_program_copy(buffer, port->tensor)
                                                             : abele_program_copy(port->tensor, buffer));
    }
    return result;
}

/* The parts of a loop, to which it holds references. */
typedef struct pipeline {
    legs in, out;
    abele_program *body;
} pipeline;

static pipeline make_pipeline(abele_io_split split, size_t input_count, const abele_io_port *inputs,
                              abele_program *body, size_t output_count, const abele_io_port *outputs)
{
    pipeline parts = {.body = body};
    if (ab_given(split.io) && ab_given(split.compute) && ab_given(body) &&
        (input_count == 0 || ab_given(inputs)) && (output_count == 0 || ab_given(outputs))) {
        parts.in = make_legs(split, true, input_count, inputs);
        parts.out = make_legs(split, false, output_count, outputs);
    }
    return parts;
}

static bool is_whole(const pipeline *parts)
{
    return parts->in.host && parts->in.hop && parts->out.host && parts->out.hop;
}

static void release_pipeline(const pipeline *parts)
{
    abele_program *const all[] = {parts->in.host, parts->in.hop, parts->body, parts->out.hop,
                                  parts->out.host};
    for (size_t i = 0; i < AB_COUNT_OF(all); i++)
        abele_program_release(all[i]);
}

/* A sequence of the steps that are not NULL, which stay the caller's too. */
static abele_program *share(size_t count, abele_program *const *steps)
{
    abele_program *sequence = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < count; i++)
        if (steps[i])
            sequence = abele_program_append(sequence, abele_program_retain(steps[i]));
    return sequence;
}

/* Brings the first batch to the compute tiles. */
static abele_program *make_start(const pipeline *parts)
{
    return share(ABELE_PROGRAMS(parts->in.host, parts->in.hop));
}

/* Computes the batch that is on the compute tiles, and swaps it for the next; or, if there is none, sends it.
 * The host's legs come before the body, so that the IO tiles do not wait for it. */
static abele_program *make_turn(const pipeline *parts, bool has_previous, bool has_next)
{
    return share(ABELE_PROGRAMS(has_previous ? parts->out.host : NULL, has_next ? parts->in.host : NULL,
                                parts->body, parts->out.hop, has_next ? parts->in.hop : parts->out.host));
}

static abele_program *make_counted_loop(const pipeline *parts, uint64_t batches)
{
    if (batches == 0)
        return abele_program_sequence(0, NULL);
    abele_program *steps = abele_program_append(make_start(parts), make_turn(parts, false, batches > 1));
    if (batches > 2)
        steps = abele_program_append(steps, abele_program_repeat(batches - 2, make_turn(parts, true, true)));
    return batches > 1 ? abele_program_append(steps, make_turn(parts, true, false)) : steps;
}

abele_program *abele_io_loop(abele_io_split split, uint64_t batches, size_t input_count,
                             const abele_io_port *inputs, abele_program *body, size_t output_count,
                             const abele_io_port *outputs)
{
    const pipeline parts = make_pipeline(split, input_count, inputs, body, output_count, outputs);
    abele_program *loop = is_whole(&parts) ? make_counted_loop(&parts, batches) : NULL;
    release_pipeline(&parts);
    return loop;
}

/* `more` is read just after each hop, when the tiles have had to meet anyway. */
static abele_program *make_open_loop(const pipeline *parts, const abele_tensor *more)
{
    abele_program *middle =
        abele_program_while(abele_program_sequence(0, NULL), more, true, make_turn(parts, true, true));
    abele_program *several = abele_program_sequence(
        ABELE_PROGRAMS(make_turn(parts, false, true), middle, make_turn(parts, true, false)));
    return abele_program_append(make_start(parts),
                                abele_program_if(more, several, make_turn(parts, false, false)));
}

static bool check_is_received(const abele_tensor *more, size_t count, const abele_io_port *inputs)
{
    for (size_t i = 0; i < count; i++)
        if (abele_tensor_overlaps(more, inputs[i].tensor))
            return true;
    return ab_fail(ABELE_ERROR_PROGRAM,
                   "%s says whether more batches follow, so it must be part of one of the loop's inputs",
                   ab_operand_phrase(more).text);
}

abele_program *abele_io_while(abele_io_split split, const abele_tensor *more, size_t input_count,
                              const abele_io_port *inputs, abele_program *body, size_t output_count,
                              const abele_io_port *outputs)
{
    const pipeline parts = make_pipeline(split, input_count, inputs, body, output_count, outputs);
    abele_program *loop = is_whole(&parts) && ab_given(more) && check_is_received(more, input_count, inputs)
                              ? make_open_loop(&parts, more)
                              : NULL;
    release_pipeline(&parts);
    return loop;
}
