/* The loops of depthwise.c for one instruction set. The includer defines these, and this file forgets them:
 *
 *   NAMED(name)                      a name that only this set has
 *   TARGET, LANES                    the attribute that selects the set, and the floats in one of its vectors
 *   MULTIPLY_ADD(a, b, c)            a * b + c for such vectors
 *   WIDEN(from), NARROW(to, floats, saturates)
 *                                    optional, for x86: load and store a vector as halves
 *
 * Nothing here depends on a value's lane, so the last vectors of groups may overlap those before them. */

#define V NAMED(vector)
typedef float V __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

#ifdef WIDEN
#define TAKES_HALVES true
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector)) /* or each of its uses may load it again */
#else
#define TAKES_HALVES false
#define KEEP_IN_REGISTER(vector) ((void)0)
#define WIDEN(from) ((V){0})
#define NARROW(to, floats, saturates) ((void)(to))
#endif

#define LOAD(from) (TAKES_HALVES && form.is_half ? (V)WIDEN(from) : *(const V *)(from))
#define HAS_OUTPUT(i) ((form.is_nearly_whole && (i) < BLOCK - 1) || (i) < self->outputs)

/* Multiplies each entry by its weights and adds to the outputs, or the other way about. */
TARGET INLINED void NAMED(run_sweep)(const block *self, loop_form form, V *outputs, V *weights,
                                        const char *input, unsigned present)
{
    const ptrdiff_t pitch = self->input_pitch;
    UNROLLED for (int j = 0; j < entries_of(form.taps, form.stride); j++, input += pitch) {
        HIDE(input);
        if ((!form.is_nearly_whole || is_edge(j, form.taps, form.stride)) &&
            __builtin_expect(!(present & 1U << j), 0))
            continue;
        V entry = LOAD(input);
        KEEP_IN_REGISTER(entry);
        UNROLLED for (int t = 0; t < form.taps; t++) {
            const int i = (j - t) / form.stride;
            if (j < t || (j - t) % form.stride != 0 || i >= BLOCK)
                continue;
            if (!form.correlates)
                outputs[i] = MULTIPLY_ADD(entry, weights[t], outputs[i]);
            else if (HAS_OUTPUT(i))
                weights[t] = MULTIPLY_ADD(entry, outputs[i], weights[t]);
        }
    }
}

TARGET INLINED void NAMED(store)(const block *self, loop_form form, ptrdiff_t group, const V *outputs)
{
    const ptrdiff_t pitch = self->output_pitch;
    if (TAKES_HALVES && self->narrows) {
        char *to = self->output + 2 * group;
        UNROLLED for (int i = 0; i < BLOCK; i++)
            if (HAS_OUTPUT(i))
                NARROW(to + i * pitch, outputs[i], self->saturates);
    } else {
        char *to = self->output + 4 * group;
        UNROLLED for (int i = 0; i < BLOCK; i++)
            if (HAS_OUTPUT(i))
                *(V *)(to + i * pitch) = outputs[i];
    }
}

TARGET INLINED void NAMED(run_block)(const block *given, loop_form form)
{
    const block copy = *given, *self = &copy; /* which no store can change */
    const ptrdiff_t size = form.is_half ? 2 : 4, width = self->width,
                    tail = width - (form.correlates ? AB_FEWEST_GROUPS : 0);
    for (ptrdiff_t next = 0; next < width; next += LANES) {
        const ptrdiff_t group = form.correlates ? next - (next < tail ? 0 : width - self->groups)
                                                : AB_MIN(next, width - LANES);
        V outputs[BLOCK], weights[BLOCK];
        UNROLLED for (int i = 0; i < BLOCK; i++)
            outputs[i] = form.correlates && HAS_OUTPUT(i)
                             ? LOAD(self->output + group * size + i * self->output_pitch)
                             : (V){0};
        const char *input = self->input + group * size;
        if (form.correlates && self->output_ahead && self->sweeps < self->sweeps_end)
            UNROLLED for (int i = 0; i < BLOCK; i++) {
                const ptrdiff_t entry = self->sweeps_end[-1].input + i * self->input_pitch,
                                output = group * size + i * self->output_pitch;
                __builtin_prefetch(input + entry + self->input_ahead, 0, 2);
                __builtin_prefetch(self->output + output + self->output_ahead, 0, 2);
            }
        float *first = self->weights + (form.correlates ? next : group);
        for (const sweep *at = self->sweeps; at < self->sweeps_end; at++) {
            float *stored = first + at->weights;
            UNROLLED for (int t = 0; t < form.taps; t++)
                weights[t] = *(const V *)(stored + t * width);
            NAMED(run_sweep)(self, form, outputs, weights, input + at->input,
                             self->present[form.taps == 1 ? at->tap : 0]);
            UNROLLED for (int t = 0; t < form.taps; t++)
                if (form.correlates)
                    *(V *)(stored + t * width) = weights[t];
        }
        if (!form.correlates)
            NAMED(store)(self, form, group, outputs);
    }
}

#define DEFINE_LOOP(name, ...)                                                                               \
    TARGET static void NAMED(name)(const block *self)                                                        \
    {                                                                                                        \
        if (self->is_nearly_whole)                                                                           \
            NAMED(run_block)(self, (loop_form){__VA_ARGS__, true});                                          \
        else                                                                                                 \
            NAMED(run_block)(self, (loop_form){__VA_ARGS__, false});                                         \
    }
#define DEFINE_LOOPS(taps, stride)                                                                           \
    DEFINE_LOOP(convolve_floats_##taps##_by_##stride, taps, stride, false, false)                            \
    DEFINE_LOOP(convolve_halves_##taps##_by_##stride, taps, stride, false, true)                             \
    DEFINE_LOOP(correlate_floats_##taps##_by_##stride, taps, stride, true, false)                            \
    DEFINE_LOOP(correlate_halves_##taps##_by_##stride, taps, stride, true, true)
EACH_WINDOW(DEFINE_LOOPS)

#define BY_TYPE(verb, window)                                                                                \
    {NAMED(verb##_floats_##window), TAKES_HALVES ? NAMED(verb##_halves_##window) : NULL},
#define CONVOLVING(taps, stride) BY_TYPE(convolve, taps##_by_##stride)
#define CORRELATING(taps, stride) BY_TYPE(correlate, taps##_by_##stride)

static void NAMED(convolve)(const ab_dnn_problem *problem, const ab_strided *output, const ab_strided *input,
                            float *weights)
{
    static block_loop *const loops[][2] = {EACH_WINDOW(CONVOLVING)};
    walk(loops, problem, output, input, weights, problem->groups, 0);
}

static void NAMED(correlate)(const ab_dnn_problem *problem, const ab_strided *output, const ab_strided *input,
                             float *sums, size_t rows_ahead)
{
    static block_loop *const loops[][2] = {EACH_WINDOW(CORRELATING)};
    walk(loops, problem, output, input, sums, ab_round_up(problem->groups, AB_FEWEST_GROUPS), rows_ahead);
}

static const ab_depthwise_loops NAMED(loops) = {TAKES_HALVES, NAMED(convolve), NAMED(correlate)};

#undef NAMED
#undef TARGET
#undef LANES
#undef MULTIPLY_ADD
#undef WIDEN
#undef NARROW
#undef TAKES_HALVES
#undef KEEP_IN_REGISTER
