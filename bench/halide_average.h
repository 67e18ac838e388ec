/* The nine-point average as a time-tiled Halide pipeline with strict floats. Halide has only a C++ interface.
 */
#ifndef BENCH_HALIDE_AVERAGE_H
#define BENCH_HALIDE_AVERAGE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct halide_average halide_average;

/* For grids of `rows` x `columns` inside a border of zeros. One pass does `depth` steps, in strips of rows.
 */
halide_average *halide_average_create(int rows, int columns, int depth, int strip);
void halide_average_pass(halide_average *self, float *from, float *to);
void halide_average_destroy(halide_average *self);

#ifdef __cplusplus
}
#endif

#endif
