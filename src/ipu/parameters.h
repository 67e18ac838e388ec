/* What the model knows about a chip: an architecture's published figures, joined to a target's own values.
 * Times are in tile cycles. Tiles are numbered across IPUs, `tiles_per_ipu` to each. */
#ifndef AB_IPU_PARAMETERS_H
#define AB_IPU_PARAMETERS_H

#include "executable/target.h"

/* The unit of exchange. */
#define AB_WORD_BYTES 4

typedef struct ab_ipu_parameters {
    const char *architecture;
    uint32_t tiles_per_ipu, workers;
    uint64_t clock_hz;

    /* A tile's addresses are [memory_base, memory_base + memory_bytes). Region 0, which holds all code, lies
     * below `interleaved_base` and region 1 above. Each region is a whole number of its elements, and region
     * 1's go on past the end of memory, so that an overfull tile can be modelled. */
    uint64_t memory_base, memory_bytes, interleaved_base;
    uint64_t element_bytes[2]; /* by region */

    /* What a tile holds besides data. */
    uint64_t stack_bytes;          /* of all its threads */
    uint64_t control_code_bytes;   /* of an empty program */
    uint64_t step_code_bytes;      /* for each step that the tile takes part in */
    uint64_t vertex_code_bytes;    /* for each vertex type; assumed, since nothing is compiled for an IPU */
    uint64_t operator_state_bytes; /* for each phase of compute of a kernel step */
    uint64_t pointer_bytes;        /* in vertex state; a vector has as much again for its size */

    uint64_t sync_cycles;        /* within an IPU */
    uint64_t global_sync_cycles; /* across IPUs */

    /* Exchange. See ab_ipu_route_cycles for the latencies. */
    uint64_t exchange_bytes_per_cycle; /* out of a tile, and into it */
    bool has_pairs;                    /* tiles 2k and 2k + 1 of an IPU can lend each other their buses */
    uint64_t paired_minimum_words;
    uint32_t tiles_per_column;
    uint64_t near_latency, column_latency; /* within a column; for each column further */
    uint64_t link_latency, hop_latency;    /* to a neighbouring IPU; for each IPU further */
    uint64_t full_link_delay;              /* what links add to that when they are full */
    uint32_t link_lanes;                   /* transfers that can leave an IPU at once; as many can enter */

    uint64_t host_latency;
    uint64_t from_host_bytes_per_second, to_host_bytes_per_second; /* of one IPU */

    /* Exchange code. */
    uint64_t phase_code_bytes, send_code_bytes, receive_code_bytes;
    uint64_t send_instruction_words; /* a longer send needs continuations */
    uint64_t continuation_words, continuation_code_bytes;

    /* Copies within a tile. See ab_ipu_copy_cycles. */
    uint64_t copy_launch_cycles; /* once for all that a tile copies in one go */
    uint64_t copy_bytes_per_cycle;
    uint64_t copy_run_cycles;       /* to step two pointers, repeat and branch */
    uint64_t copy_short_run_cycles; /* all that a run takes if it is less than a cycle's bytes */
} ab_ipu_parameters;

ab_ipu_parameters ab_ipu_parameters_of(const abele_target *target);

/* The number of the memory element that holds `address`, counting from 0 through both regions. */
uint64_t ab_ipu_element(const ab_ipu_parameters *parameters, uint64_t address);

/* The first address of an element. */
uint64_t ab_ipu_element_address(const ab_ipu_parameters *parameters, uint64_t element);

static inline uint32_t ab_ipu_of(const ab_ipu_parameters *parameters, uint32_t tile)
{
    return tile / parameters->tiles_per_ipu;
}

/* How long a word takes from leaving one tile to reaching another. It grows with the distance between their
 * columns, or between their IPUs, which are linked as a ladder with IPUs 2k and 2k + 1 on a rung. */
uint64_t ab_ipu_route_cycles(const ab_ipu_parameters *parameters, uint32_t from, uint32_t to);

/* How much later than on idle links the words arrive, in an exchange that sends `bytes` into or out of its
 * busiest IPU. */
uint64_t ab_ipu_link_delay(const ab_ipu_parameters *parameters, uint64_t bytes);

/* Copying `runs` contiguous runs of `run_bytes` each within a tile, without the launch. */
uint64_t ab_ipu_copy_cycles(const ab_ipu_parameters *parameters, uint64_t runs, uint64_t run_bytes);

/* One transfer between the host and an IPU, latency included: `bytes` in all, of which no tile has more than
 * `tile_bytes`. IPUs have host links of their own, so a step takes as long as its slowest IPU. */
uint64_t ab_ipu_host_cycles(const ab_ipu_parameters *parameters, bool to_host, uint64_t bytes,
                            uint64_t tile_bytes);

#endif
