/* The geometry of a convolution along one spatial dimension. Once the input and the weights are truncated,
 * which a view does, all their other transforms and the output's come down to one linear rule. */
#ifndef AB_OPS_WINDOW_H
#define AB_OPS_WINDOW_H

#include <abele/ops/linear.h>

/* Spatial extents are below this, so that the rule cannot overflow. */
#define AB_MAX_FIELD ((size_t)1 << 31)

/* Output o multiplies tap t by the input at (origin + (o - begin) * per_output + t * per_tap) / dilation.
 * That is zero if the division leaves a remainder, if the input has no such entry, or if o is not within
 * [begin, end). */
typedef struct ab_slide {
    int64_t begin, end;
    int64_t origin, per_output, per_tap, dilation;
} ab_slide;

ab_slide ab_slide_of(const abele_window *window, const abele_window_extents *extents);

/* Whether a slide, which may come from a file, can be followed without overflow. */
bool ab_slide_is_sound(const ab_slide *slide, size_t taps, size_t outputs);

/* A stretch of the input that holds every entry that outputs [begin, end) meet. */
abele_span ab_slide_sources(const ab_slide *slide, size_t inputs, size_t taps, size_t begin, size_t end);

/* The input entry that `tap` meets at `output`, or -1 for a zero. */
static inline int64_t ab_slide_source(const ab_slide *slide, size_t inputs, size_t output, size_t tap)
{
    if ((int64_t)output < slide->begin || (int64_t)output >= slide->end)
        return -1;
    int64_t place =
        slide->origin + ((int64_t)output - slide->begin) * slide->per_output + (int64_t)tap * slide->per_tap;
    if (slide->dilation > 1)
        place = place % slide->dilation == 0 ? place / slide->dilation : -1;
    return place >= 0 && place < (int64_t)inputs ? place : -1;
}

/* What spreads entries out and what picks them out again have their truncation and padding exchanged. */
static inline abele_transform ab_transform_undone(abele_transform t, bool flip)
{
    return (abele_transform){t.pad_lower, t.pad_upper, t.step, t.truncate_lower, t.truncate_upper, flip};
}

/* With its two ends exchanged. */
static inline abele_transform ab_transform_mirrored(abele_transform t, bool flip)
{
    return (abele_transform){t.truncate_upper, t.truncate_lower, t.step, t.pad_upper, t.pad_lower, flip};
}

#endif
