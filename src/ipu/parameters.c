/* The architectures as data. docs/ipu-calibration.md says what the figures rest on. */
#include "ipu/parameters.h"

#include "ops/tiling/costs.h"

#include <string.h>

#define KIB UINT64_C(1024)
#define MEGA UINT64_C(1000000)
#define GIGA UINT64_C(1000000000)

/* Delays off the chip are times, so that they follow the target's clock. */
typedef struct architecture {
    const char *name;
    uint64_t memory_base, plain_bytes;
    uint32_t tiles_per_column;
    uint64_t near_latency, column_latency, global_sync_cycles;
    uint64_t link_ns, hop_ns, host_ns;
    uint64_t from_host_rate, to_host_rate; /* bytes per second, one way */
} architecture;

/* Delays off the chip are published for ipu1 alone, and are assumed for the later chips. A cpu has one tile,
 * so only its host figures matter; they are those of a memcpy. */
/* clang-format off */
static const architecture architectures[] = {
    /*         memory              columns    sync link hop  host  from host    to host */
    {"ipu1",  0x40000, 128 * KIB, 76, 59, 7, 570, 167, 160, 8810, 1100 * MEGA, 2600 * MEGA},
    {"ipu2",  0x4C000, 208 * KIB, 92, 58, 7, 600, 167, 160, 8810, 8 * GIGA,    8 * GIGA},
    {"bow",   0x4C000, 208 * KIB, 92, 58, 7, 600, 167, 160, 8810, 8 * GIGA,    8 * GIGA},
    {"ipu21", 0x4C000, 208 * KIB, 92, 58, 7, 600, 167, 160, 8810, 8 * GIGA,    8 * GIGA},
    {"cpu",   0x40000, 128 * KIB, 92,  0, 0,   0,   0,   0,    0, 8 * GIGA,    8 * GIGA},
};

static const ab_ipu_parameters common_to_all = {
    .element_bytes = {16 * KIB, 32 * KIB},
    .stack_bytes = 3168, .control_code_bytes = 700, .step_code_bytes = 12, .vertex_code_bytes = 256,
    .operator_state_bytes = 48, .pointer_bytes = 4,
    .paired_minimum_words = 128,
    .phase_code_bytes = 16, .send_code_bytes = 8, .receive_code_bytes = 8,
    .send_instruction_words = 64, .continuation_words = 4096, .continuation_code_bytes = 4,
    .copy_launch_cycles = 216, .copy_run_cycles = 4, .copy_short_run_cycles = 45,
};
/* clang-format on */

/* The least latency that was published for ipu1's links under load, less the least when they are idle. */
#define FULL_LINK_NS (2500 - 524)

/* The cycles that `amount` takes at `per_second`, rounded up. */
static uint64_t cycles_for(uint64_t amount, uint64_t per_second, uint64_t clock_hz)
{
    __extension__ const unsigned __int128 product = (unsigned __int128)amount * clock_hz;
    return (uint64_t)((product + per_second - 1) / per_second);
}

ab_ipu_parameters ab_ipu_parameters_of(const abele_target *target)
{
    const architecture *chip = architectures;
    while (chip + 1 < architectures + AB_COUNT_OF(architectures) &&
           strcmp(chip->name, target->architecture) != 0)
        chip++;
    const uint64_t *values = target->values;

    ab_ipu_parameters result = common_to_all;
    result.architecture = chip->name;
    result.tiles_per_ipu = (uint32_t)AB_MAX(values[ABELE_TARGET_TILES_PER_IPU], 1);
    result.workers = (uint32_t)values[ABELE_TARGET_WORKERS];
    result.clock_hz = values[ABELE_TARGET_CLOCK_HZ];

    result.memory_base = chip->memory_base;
    result.memory_bytes = values[ABELE_TARGET_BYTES_PER_TILE];
    result.interleaved_base = chip->memory_base + chip->plain_bytes;

    result.sync_cycles = values[ABELE_TARGET_SYNC_CYCLES];
    result.global_sync_cycles = AB_MAX(chip->global_sync_cycles, result.sync_cycles);

    result.exchange_bytes_per_cycle = values[ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE];
    result.has_pairs = values[ABELE_TARGET_TILES_PER_EXCHANGE_BUS] == 2;
    result.tiles_per_column = chip->tiles_per_column;
    result.near_latency = chip->near_latency;
    result.column_latency = chip->column_latency;
    result.link_latency = cycles_for(chip->link_ns, GIGA, result.clock_hz);
    result.hop_latency = cycles_for(chip->hop_ns, GIGA, result.clock_hz);
    result.full_link_delay = chip->link_ns ? cycles_for(FULL_LINK_NS, GIGA, result.clock_hz) : 0;
    result.link_lanes = (uint32_t)ab_chip_of(target).link_lanes;

    result.host_latency = cycles_for(chip->host_ns, GIGA, result.clock_hz);
    result.from_host_bytes_per_second = chip->from_host_rate;
    result.to_host_bytes_per_second = chip->to_host_rate;

    result.copy_bytes_per_cycle = values[ABELE_TARGET_MEMCPY_BYTES_PER_CYCLE];
    return result;
}

static uint64_t plain_elements(const ab_ipu_parameters *parameters)
{
    return (parameters->interleaved_base - parameters->memory_base) / parameters->element_bytes[0];
}

uint64_t ab_ipu_element(const ab_ipu_parameters *parameters, uint64_t address)
{
    if (address < parameters->interleaved_base)
        return (address - parameters->memory_base) / parameters->element_bytes[0];
    return plain_elements(parameters) +
           (address - parameters->interleaved_base) / parameters->element_bytes[1];
}

uint64_t ab_ipu_element_address(const ab_ipu_parameters *parameters, uint64_t element)
{
    const uint64_t plain = plain_elements(parameters);
    if (element < plain)
        return parameters->memory_base + element * parameters->element_bytes[0];
    return parameters->interleaved_base + (element - plain) * parameters->element_bytes[1];
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return a > b ? a - b : b - a;
}

uint64_t ab_ipu_route_cycles(const ab_ipu_parameters *parameters, uint32_t from, uint32_t to)
{
    const uint32_t from_ipu = ab_ipu_of(parameters, from), to_ipu = ab_ipu_of(parameters, to);
    if (from_ipu != to_ipu) {
        const uint32_t hops = distance(from_ipu / 2, to_ipu / 2) + (from_ipu % 2 != to_ipu % 2);
        return parameters->link_latency + (hops - 1) * parameters->hop_latency;
    }
    const uint32_t first = from_ipu * parameters->tiles_per_ipu, height = parameters->tiles_per_column;
    return parameters->near_latency +
           distance((from - first) / height, (to - first) / height) * parameters->column_latency;
}

/* Links are full once they hold all that they can send in the time that a word takes to cross. */
uint64_t ab_ipu_link_delay(const ab_ipu_parameters *parameters, uint64_t bytes)
{
    const uint64_t full =
        parameters->link_lanes * parameters->exchange_bytes_per_cycle * parameters->link_latency;
    return bytes >= full ? parameters->full_link_delay : parameters->full_link_delay * bytes / full;
}

uint64_t ab_ipu_copy_cycles(const ab_ipu_parameters *parameters, uint64_t runs, uint64_t run_bytes)
{
    const uint64_t streaming = ab_divide_up(runs * run_bytes, parameters->copy_bytes_per_cycle);
    return run_bytes < parameters->copy_bytes_per_cycle ? runs * parameters->copy_short_run_cycles
                                                        : runs * parameters->copy_run_cycles + streaming;
}

uint64_t ab_ipu_host_cycles(const ab_ipu_parameters *parameters, bool to_host, uint64_t bytes,
                            uint64_t tile_bytes)
{
    const uint64_t rate =
        to_host ? parameters->to_host_bytes_per_second : parameters->from_host_bytes_per_second;
    const uint64_t link = cycles_for(bytes, rate, parameters->clock_hz);
    const uint64_t tile = ab_divide_up(tile_bytes, parameters->exchange_bytes_per_cycle);
    return parameters->host_latency + AB_MAX(link, tile);
}
