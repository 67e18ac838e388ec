#include "halide_average.h"

#include <Halide.h>

using namespace Halide;

struct halide_average {
    int rows, columns;
    ImageParam input{Float(32), 2};
    Func output{"average"};
};

halide_average *halide_average_create(int rows, int columns, int depth, int strip)
{
    auto *self = new halide_average{rows, columns};
    Var x, y, outer, inner;

    // An inner step is a zero border and an interior, so that its region is never wider than the grid.
    std::vector<Func> steps;
    Func previous;
    previous(x, y) = self->input(x, clamp(y, 0, rows + 1));
    for (int step = 0; step < depth; step++) {
        Expr sum;
        for (int down = -1; down <= 1; down++)
            for (int right = -1; right <= 1; right++) {
                const Expr cell = previous(unsafe_promise_clamped(x + right, 0, columns + 1), y + down);
                sum = sum.defined() ? sum + cell : cell;
            }
        Func next;
        if (step + 1 == depth) {
            next(x, y) = sum / 9;
        } else {
            const RDom interior(1, columns);
            next(x, y) = undef<float>();
            next(0, y) = 0.0F;
            next(columns + 1, y) = 0.0F;
            next(interior, y) =
                select(y >= 1 && y <= rows, Internal::substitute(x.name(), interior.x, sum) / 9, 0.0F);
            next.update(0).unscheduled();
            next.update(1).unscheduled();
            next.update(2).vectorize(interior.x, 8, TailStrategy::GuardWithIf);
        }
        steps.push_back(previous = next);
    }

    self->output = steps.back();
    self->output.bound(x, 1, columns)
        .bound(y, 1, rows)
        .split(y, outer, inner, strip)
        .parallel(outer)
        .vectorize(x, 8);
    for (int step = 0; step + 1 < depth; step++)
        steps[size_t(step)].compute_at(self->output, outer);
    self->output.compile_jit(
        get_jit_target_from_environment().with_feature(Target::StrictFloat).with_feature(Target::NoAsserts));
    return self;
}

void halide_average_pass(halide_average *self, float *from, float *to)
{
    self->input.set(Buffer<float>(from, self->columns + 2, self->rows + 2));
    Buffer<float> interior(to, self->columns + 2, self->rows + 2);
    interior.crop({{1, self->columns}, {1, self->rows}});
    self->output.realize(interior);
}

void halide_average_destroy(halide_average *self)
{
    delete self;
}
