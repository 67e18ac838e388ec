/* IO tiles: tiles that are set aside to talk to the host, so that an IPU computes while data comes and goes.
 *
 * Host data lands on the IO tiles, and an ordinary copy takes it to the compute tiles. The values are those
 * of the plain loop; the gain shows in modelled cycles. */
#ifndef ABELE_IO_TILES_H
#define ABELE_IO_TILES_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* Two subgraphs with no tile in common. */
typedef struct abele_io_split {
    abele_graph *io, *compute;
} abele_io_split;

/* Sets aside the first `io_tiles` tiles of each of the graph's IPUs. The number must be even, and leave at
 * least one tile to compute. Release both subgraphs; if the call fails, both are NULL. */
ABELE_API ABELE_MUST_USE abele_io_split abele_graph_split_io(abele_graph *graph, size_t io_tiles);

/* New storage on the IO tiles with the type and shape of `tensor`, which must lie on the compute tiles. Each
 * IO tile serves ceil(compute tiles / IO tiles) consecutive compute tiles of its own IPU. No data is copied.
 */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_io_clone(abele_io_split split, const char *name,
                                                            const abele_tensor *tensor);

/* A stream, and the tensor on the compute tiles that one transfer fills or is taken from. */
typedef struct abele_io_port {
    const abele_stream *stream;
    const abele_tensor *tensor;
} abele_io_port;

/* A list of ports: ABELE_IO_PORTS({stream, tensor}, {other_stream, other_tensor}). */
#define ABELE_IO_PORTS(...) ABELE_LIST(const abele_io_port, __VA_ARGS__)

/* A program that, `batches` times, receives the inputs, runs `body` and sends the outputs. A tensor may be
 * both. While batch i is computed, batch i - 1 is sent and batch i + 1 received, through clones on the IO
 * tiles. So an input cannot depend on the host having seen the output of the batch before, and the work
 * overlaps only if `body` keeps to the compute tiles. Each stream makes exactly `batches` transfers. */
ABELE_API ABELE_MUST_USE abele_program *abele_io_loop(abele_io_split split, uint64_t batches,
                                                      size_t input_count, const abele_io_port *inputs,
                                                      abele_program *body, size_t output_count,
                                                      const abele_io_port *outputs);

/* The same for as many batches as the host has, and at least one. `more` is one integer or bool of an input's
 * tensor, and the first batch in which it arrives as zero is the last. */
ABELE_API ABELE_MUST_USE abele_program *abele_io_while(abele_io_split split, const abele_tensor *more,
                                                       size_t input_count, const abele_io_port *inputs,
                                                       abele_program *body, size_t output_count,
                                                       const abele_io_port *outputs);

ABELE_END_DECLARATIONS

#endif
