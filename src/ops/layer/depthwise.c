/* See depthwise.h. This file has what all instruction sets share, and depthwise.inc the loops. */
#include "ops/layer/depthwise.h"

#include "ops/vector/narrowing.h"

/* So many outputs along a row are done at once, which fills the CPU's pipelines. */
enum { BLOCK = 8 };

/* With a sanitizer's checks in each, the copies of the loops would take a minute to compile. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define INLINED static
#define UNROLLED
#else
#define INLINED __attribute__((always_inline)) static inline
#define UNROLLED _Pragma("GCC unroll 32")
#endif

/* Keeps the compiler from working out each later value of a variable ahead, and holding it on the stack. */
#define HIDE(variable) __asm__ volatile("" : "+r"(variable))

/* Its pitches are in bytes, but that of the weights is in floats. */
typedef struct axis {
    ptrdiff_t inputs, taps, outputs, stride, dilation, padding;
    ptrdiff_t output_pitch, input_pitch, weight_pitch;
} axis;

/* The taps that a loop takes at once, which are along the inner axis from `tap` on. */
typedef struct sweep {
    ptrdiff_t input, weights, tap;
} sweep;

/* Up to BLOCK outputs of a row. A sweep loads entries of the input that are `input_pitch` apart. */
typedef struct block {
    char *output;
    const char *input;
    float *weights;
    ptrdiff_t output_pitch, input_pitch, outputs, groups;
    ptrdiff_t width;                     /* the floats of the weights for each tap */
    ptrdiff_t input_ahead, output_ahead; /* to what is to be prefetched, or 0 */
    bool narrows, saturates;
    bool is_nearly_whole; /* it lacks at most the last output, and entries at its edges */
    const sweep *sweeps, *sweeps_end;
    const unsigned *present; /* by a sweep's tap: a bit for each entry that is not padding */
} block;

/* What a loop is compiled for. */
typedef struct loop_form {
    int taps, stride;
    bool correlates, is_half, is_nearly_whole;
} loop_form;

typedef void block_loop(const block *self);

/* The taps and strides that have loops of their own, in which an entry is loaded once for all its taps. The
 * first takes one tap at a time, and so serves for any window. */
#define EACH_WINDOW(X) X(1, 1) X(3, 1) X(3, 2) X(5, 1) X(7, 1)

INLINED int entries_of(int taps, int stride)
{
    return (BLOCK - 1) * stride + taps;
}

INLINED bool is_edge(int entry, int taps, int stride)
{
    const int margin = taps == 1 ? 2 : taps / 2;
    return entry < margin || entry >= entries_of(taps, stride) - stride - margin;
}

typedef struct walker {
    axis axes[AB_MOST_FIELDS];
    int taps, stride; /* of the loop's window */
    ptrdiff_t entry_step;
    unsigned middle; /* a bit for each entry that is no edge */
    block_loop *loop;
    block block;
    sweep sweeps[AB_MOST_DEPTHWISE_TAPS];
    unsigned present[AB_MOST_DEPTHWISE_TAPS];
} walker;

/* A bit for each entry of a sweep from `place` that is within the input. */
static unsigned entries_within(const walker *self, ptrdiff_t place)
{
    ptrdiff_t first = 0, end = entries_of(self->taps, self->stride);
    while (first < end && place + first * self->entry_step < 0)
        first++;
    while (first < end && place + (end - 1) * self->entry_step >= self->axes[2].inputs)
        end--;
    return (1U << end) - (1U << first);
}

static void list_sweeps(walker *self, ptrdiff_t plane, ptrdiff_t row)
{
    const axis *axes = self->axes;
    sweep *next = self->sweeps;
    for (ptrdiff_t z = 0; z < axes[0].taps; z++)
        for (ptrdiff_t y = 0; y < axes[1].taps; y++) {
            const ptrdiff_t depth = plane * axes[0].stride + z * axes[0].dilation - axes[0].padding,
                            height = row * axes[1].stride + y * axes[1].dilation - axes[1].padding;
            if ((size_t)depth >= (size_t)axes[0].inputs || (size_t)height >= (size_t)axes[1].inputs)
                continue;
            for (ptrdiff_t x = 0; x < axes[2].taps; x += self->taps)
                *next++ = (sweep){
                    depth * axes[0].input_pitch + height * axes[1].input_pitch +
                        x * axes[2].dilation * axes[2].input_pitch,
                    z * axes[0].weight_pitch + y * axes[1].weight_pitch + x * axes[2].weight_pitch, x};
        }
    self->block.sweeps_end = next;
}

static void run_row(walker *self, char *output, const char *input)
{
    const axis *along = &self->axes[2];
    block *next = &self->block;
    for (ptrdiff_t first = 0; first < along->outputs; first += next->outputs) {
        const ptrdiff_t place = first * along->stride - along->padding, left = along->outputs - first;
        next->output = output + first * along->output_pitch;
        next->input = input + place * along->input_pitch;
        next->outputs = AB_MIN(left % BLOCK ? BLOCK - 1 : BLOCK, left); /* so that most rows end evenly */
        unsigned in_all = self->middle;
        for (ptrdiff_t x = 0; x < along->taps; x += self->taps)
            in_all &= self->present[x] = entries_within(self, place + x * along->dilation);
        next->is_nearly_whole = next->outputs >= BLOCK - 1 && in_all == self->middle;
        self->loop(next);
    }
}

static size_t choose_window(walker *self)
{
#define LIST(taps, stride) {taps, stride},
    static const int windows[][2] = {EACH_WINDOW(LIST)};
    const axis *along = &self->axes[2];
    size_t window = along->dilation == 1 ? AB_COUNT_OF(windows) - 1 : 0;
    while (window > 0 && (along->taps != windows[window][0] || along->stride != windows[window][1]))
        window--;
    self->taps = windows[window][0];
    self->stride = windows[window][1];
    self->entry_step = window ? 1 : along->stride;
    self->middle = 0;
    for (int entry = 0; entry < entries_of(self->taps, self->stride); entry++)
        self->middle |= is_edge(entry, self->taps, self->stride) ? 0 : 1U << entry;
    return window;
}

/* `loops` has those of each window, for floats and for halves. The weights have `width` floats for a tap. */
static void walk(block_loop *const loops[][2], const ab_dnn_problem *problem, const ab_strided *output,
                 const ab_strided *input, float *weights, size_t width, size_t rows_ahead)
{
    const ptrdiff_t output_size = output->type == ABELE_HALF ? 2 : 4,
                    input_size = input->type == ABELE_HALF ? 2 : 4;
    walker self; /* whose long lists are not cleared */
    axis *axes = self.axes;
    axes[0] = axes[1] = axes[2] = (axis){1, 1, 1, 1, 1, .padding = 0};
    ptrdiff_t weight_pitch = (ptrdiff_t)width;
    for (size_t d = problem->rank; d-- > 0; weight_pitch *= (ptrdiff_t)problem->axes[d].taps) {
        const struct ab_dnn_axis *given = &problem->axes[d];
        axes[AB_MOST_FIELDS - problem->rank + d] = (axis){(ptrdiff_t)given->inputs,
                                                          (ptrdiff_t)given->taps,
                                                          (ptrdiff_t)given->outputs,
                                                          (ptrdiff_t)given->stride,
                                                          (ptrdiff_t)given->dilation,
                                                          (ptrdiff_t)given->pad_lower,
                                                          output->strides[AB_FIELD + d] * output_size,
                                                          input->strides[AB_FIELD + d] * input_size,
                                                          weight_pitch};
    }
    self.loop = loops[choose_window(&self)][input->type == ABELE_HALF];
    self.block = (block){.weights = weights,
                         .output_pitch = axes[2].output_pitch,
                         .input_pitch = self.entry_step * axes[2].input_pitch,
                         .groups = (ptrdiff_t)problem->groups,
                         .width = (ptrdiff_t)width,
                         .input_ahead = (ptrdiff_t)rows_ahead * axes[1].stride * axes[1].input_pitch,
                         .output_ahead = (ptrdiff_t)rows_ahead * axes[1].output_pitch,
                         .narrows = output->type == ABELE_HALF,
                         .saturates = ab_thread_saturates,
                         .sweeps = self.sweeps,
                         .present = self.present};
    for (ptrdiff_t image = 0; image < (ptrdiff_t)problem->images; image++)
        for (ptrdiff_t plane = 0; plane < axes[0].outputs; plane++)
            for (ptrdiff_t row = 0; row < axes[1].outputs; row++) {
                list_sweeps(&self, plane, row);
                run_row(&self,
                        output->data + image * output->strides[AB_IMAGE] * output_size +
                            plane * axes[0].output_pitch + row * axes[1].output_pitch,
                        input->data + image * input->strides[AB_IMAGE] * input_size);
            }
}

#define NAMED(name) name##_portably
#define TARGET
#define LANES 4
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#include "ops/layer/depthwise.inc"

#if defined(__x86_64__)
#define NAMED(name) name##_in_avx2
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define LANES 8
#define MULTIPLY_ADD _mm256_fmadd_ps
#define WIDEN(from) _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from)))
#define NARROW(to, floats, saturates) _mm_storeu_si128((void *)(to), ab_narrow_8(floats, saturates))
#include "ops/layer/depthwise.inc"

#define NAMED(name) name##_in_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma")))
#define LANES 16
#define MULTIPLY_ADD _mm512_fmadd_ps
#define WIDEN(from) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(from)))
#define NARROW(to, floats, saturates) _mm256_storeu_si256((void *)(to), ab_narrow_16(floats, saturates))
#include "ops/layer/depthwise.inc"
#endif

const ab_depthwise_loops *ab_depthwise_loops_for(const ab_primitives *set)
{
#if defined(__x86_64__)
    if (set != &ab_portable_primitives)
        return set == &ab_avx512_primitives ? &loops_in_avx512 : &loops_in_avx2;
#endif
    (void)set;
    return &loops_portably;
}
