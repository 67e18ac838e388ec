/* The figures that PopLibs gives for recurrent layers. */
#include "ops/common.h"

#include <abele/popnn_recurrent.h>

/* The longest run of a row that is kept on one tile. */
#define MOST_GRAIN 16

static uint64_t plain_flops(abele_popnn_pass pass, abele_popnn_layer_sizes sizes, uint64_t inputs)
{
    const uint64_t outputs = (uint64_t)sizes.steps * sizes.batch * sizes.size;
    if (pass == ABELE_POPNN_WEIGHT_UPDATE)
        return outputs * (2 * (inputs + sizes.size) + 1);
    const uint64_t products = outputs * (2 * sizes.size - 1 + (inputs > 0 ? 2 * inputs - 1 : 0));
    return products + (pass == ABELE_POPNN_FORWARD ? 2 * sizes.steps * sizes.size : 0);
}

uint64_t abele_popnn_recurrent_flops(abele_cell cell, abele_popnn_pass pass, abele_popnn_layer_sizes sizes,
                                     bool weighs_input)
{
    const uint64_t inputs = weighs_input ? sizes.inputs : 0;
    if (cell == ABELE_CELL_PLAIN)
        return plain_flops(pass, sizes, inputs);
    const bool is_lstm = cell == ABELE_CELL_LSTM;
    uint64_t each = (is_lstm ? 8 : 6) * (inputs + sizes.size);
    if (pass == ABELE_POPNN_FORWARD)
        each += is_lstm ? 4 : 5;
    else if (pass == ABELE_POPNN_BACKWARD)
        each += is_lstm ? 6 : 8 + 6 * sizes.size;
    else
        each += is_lstm ? 8 : 6;
    return each * sizes.steps * sizes.batch * sizes.size;
}

size_t abele_popnn_step_share(size_t tiles, size_t batch, size_t size)
{
    size_t grain = MOST_GRAIN;
    while (size % grain != 0)
        grain /= 2;
    return ab_divide_up(batch * size / grain, AB_MAX(tiles, 1)) * grain;
}

static size_t tiles_for_step(size_t tiles, size_t batch, size_t size)
{
    const size_t share = abele_popnn_step_share(tiles, batch, size);
    return share > 0 ? ab_divide_up(batch * size, share) : 1;
}

size_t abele_popnn_most_shards(size_t tiles, abele_popnn_layer_sizes sizes)
{
    const size_t for_input = tiles_for_step(tiles, sizes.batch, sizes.inputs);
    const size_t for_output = tiles_for_step(tiles, sizes.batch, sizes.size);
    const size_t room = tiles / AB_MAX(for_input, for_output);
    return room > 0 && sizes.steps > 0 ? ab_divide_up(sizes.steps, ab_divide_up(sizes.steps, room)) : 1;
}
