/* How an ordinary layer is divided into the library's convolutions.
 *
 * A cell is some images, a band of rows along the first spatial dimension, and a chunk of output channels.
 * Where the input is dilated, only every few outputs meet it with the same taps. Each such phase of a cell is
 * a plain convolution with those taps alone, so no work is done on the zeros. */
#ifndef AB_OPS_LAYER_CELLS_H
#define AB_OPS_LAYER_CELLS_H

#include "ops/layer/dnn.h"

enum { AB_CELL_IMAGES, AB_CELL_ROWS, AB_CELL_OUTS, AB_CELL_RANK };

/* The grains are the sides of a cell. */
abele_space ab_cells_of(const ab_layer_sizes *sizes);

/* The cell whose corner is `begin`. */
abele_box ab_cell_at(const abele_space *cells, const size_t *begin);

/* Moves on to the next cell of a box along its images and rows, if there is one. */
bool ab_cell_next(const abele_space *cells, const abele_box *box, abele_box *cell);

double ab_phase_count(const ab_layer_sizes *sizes);

/* A bound on the elements of the input of any phase. */
double ab_phase_most_inputs(const ab_layer_sizes *sizes, const abele_space *cells);

typedef struct ab_layer_phase {
    ab_dnn_problem problem; /* with no outputs or no taps along some axis if there is nothing to do */
    struct ab_phase_axis {
        ptrdiff_t first_output, output_step, first_tap, tap_step;

        /* The problem's input has `zeros` first, then `inputs` entries of the layer's, and then zeros again.
         */
        size_t zeros, first_input, inputs;
    } axes[AB_MOST_FIELDS];
    bool has_outputs, has_taps;
} ab_layer_phase;

ab_layer_phase ab_phase_of(const ab_layer_sizes *sizes, const abele_box *cell, size_t number);

#endif
