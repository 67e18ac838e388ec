/* Cutting one stage of a kernel into a grid of boxes. */
#ifndef AB_EXECUTABLE_KERNEL_CUT_H
#define AB_EXECUTABLE_KERNEL_CUT_H

#include "executable/kernel_call.h"

typedef struct ab_cut {
    abele_space space;
    size_t counts[ABELE_MAX_SPACE_RANK]; /* of boxes along each dimension */
    size_t count;
} ab_cut;

/* What a cut is for. */
typedef struct ab_cut_aim {
    size_t workers;    /* each gets a box, if the grains allow */
    size_t most_boxes; /* more even the load out, but are made only while that costs little */
    double least_ns;   /* no box is made quicker than this */
    double most_bytes; /* boxes that touch more are cut beyond `most_boxes`, if that too costs little */
} ab_cut_aim;

/* Each cut goes where it adds least to the bytes that the boxes touch in all. */
ab_cut ab_cut_stage(const ab_kernel_call *call, size_t stage, ab_cut_aim aim);

/* The boxes are numbered in row-major order. */
abele_box ab_cut_box(const ab_cut *cut, size_t number);

typedef struct ab_box_cost {
    double bytes;       /* that it touches; an even share of the operands if the kernel does not say */
    double nanoseconds; /* a guess */
} ab_box_cost;

ab_box_cost ab_box_cost_of(const ab_kernel_call *call, size_t stage, const abele_box *box);

#endif
