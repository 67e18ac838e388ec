/* Kernels under the checker. They have no hooks, so they run on copies of their operands, between guard
 * bytes.
 *
 * A kernel's results depend on its operands alone. So when some elements are undefined, it is run again with
 * other values in their place, and the results that change are undefined in turn. That follows each element
 * through a slice, a sum or a product without knowing which the kernel is. */
#include "check/kernels.h"

#include "base/error.h"
#include "base/pages.h"
#include "check/finite.h"
#include "check/phrases.h"
#include "check/regions.h"
#include "check/transfers.h"
#include "executable/kernel_registry.h"
#include "runtime/port.h"

#include <math.h>

enum { GUARD_BYTES = 1024, TRIALS = 3 };

/* The operands, and after them the workspace and the scratch memory. */
typedef struct part {
    size_t offset, bytes;
    unsigned use;
    ab_mark *origins;     /* before the step */
    ab_mark *new_origins; /* of an operand that is written, once some other is known to be undefined */
} part;

typedef struct session {
    ab_checker *checker;
    const ab_replay_kernel_run *run;
    size_t operand_count;
    part *parts;
    abele_array *arrays;
    size_t bytes; /* of one copy of all parts */
    ab_mark any_origin;
} session;

static const ab_view *view_of(const session *self, size_t operand)
{
    return &self->run->step->operands[operand].view;
}

static bool lay_out(session *self)
{
    ab_checker *checker = self->checker;
    const size_t count = self->operand_count;
    size_t marks = 0;
    for (size_t o = 0; o < count; o++) {
        self->parts[o] =
            (part){.bytes = ab_view_bytes(view_of(self, o)), .use = self->run->step->operands[o].use};
        marks += 2 * view_of(self, o)->count;
    }
    self->parts[count].bytes = self->run->plan->workspace_bytes;
    self->parts[count + 1].bytes = self->run->plan->scratch_bytes;
    for (size_t p = 0; p < count + 2; p++) {
        self->parts[p].offset = self->bytes + GUARD_BYTES;
        self->bytes = ab_round_up(self->parts[p].offset + self->parts[p].bytes + GUARD_BYTES, AB_CACHE_LINE);
    }
    ab_mark *next = ab_checker_scratch(checker, marks);
    for (size_t o = 0; o < count; next += 2 * view_of(self, o++)->count) {
        self->parts[o].origins = next;
        self->parts[o].new_origins = next + view_of(self, o)->count;
    }
    if (checker->kernel_bytes >= 2 * self->bytes)
        return true;
    ab_pages_release(checker->kernel_pages, checker->kernel_bytes);
    checker->kernel_pages =
        ab_pages_reserve(2 * self->bytes, AB_PAGES_DENSE, "the checker's copy of a kernel's operands");
    checker->kernel_bytes = checker->kernel_pages ? 2 * self->bytes : 0;
    return checker->kernel_pages != NULL;
}

static void copy_in(const session *self, char *memory)
{
    for (size_t p = 0; p < self->operand_count + 2; p++) {
        const part *at = &self->parts[p];
        memset(memory + at->offset - GUARD_BYTES, AB_GUARD, GUARD_BYTES);
        memset(memory + at->offset + at->bytes, AB_GUARD, GUARD_BYTES);
        if (at->use & ABELE_OPERAND_READ)
            memcpy(memory + at->offset, self->run->call->operands[p].data, at->bytes);
    }
}

static bool run_in(const session *self, char *memory)
{
    ab_replay_kernel_run run = *self->run;
    abele_kernel_call call = *run.call;
    for (size_t o = 0; o < self->operand_count; o++) {
        self->arrays[o] = call.operands[o];
        self->arrays[o].data = memory + self->parts[o].offset;
    }
    call.operands = self->arrays;
    call.workspace = memory + self->parts[self->operand_count].offset;
    call.scratch = memory + self->parts[self->operand_count + 1].offset;
    run.call = &call;
    return ab_replay_run_kernel(&run);
}

/* ---- What can be seen from outside ---- */

static ab_tally_entry *count(const session *self, ab_fault kind, size_t operand)
{
    ab_checker *checker = self->checker;
    if (!ab_checker_seeks(checker, kind))
        return NULL;
    return ab_tally_count(&checker->findings, (ab_site){kind, self->run->kernel, operand, NULL},
                          checker->time, 1);
}

static ab_phrase kernel_phrase(const session *self)
{
    return ab_phrase_of("Kernel '%.200s'%s", self->run->kernel->name,
                        ab_replica_phrase(self->checker->executable, self->run->replica).text);
}

static void inspect_guard(const session *self, size_t number, const char *data, ptrdiff_t begin)
{
    const size_t breach = ab_first_breach(data + begin, GUARD_BYTES);
    ab_tally_entry *finding = breach < GUARD_BYTES ? count(self, AB_FAULT_OUT_OF_BOUNDS, number) : NULL;
    if (!finding)
        return;
    begin += (ptrdiff_t)breach;
    if (number >= self->operand_count) {
        finding->what = ab_format("%s writes byte %td of its %s, which has %zu", kernel_phrase(self).text,
                                  begin, number == self->operand_count ? "workspace" : "scratch memory",
                                  self->parts[number].bytes);
        finding->hint = "Ask for more in the kernel's plan";
        return;
    }
    const ab_view *view = view_of(self, number);
    const ptrdiff_t size = (ptrdiff_t)abele_type_size(view->type);
    const ab_phrase start =
        view->count ? ab_place_phrase(self->checker->executable, view, 0) : ab_phrase_of("nowhere");
    finding->what = ab_format("%s writes element %td of operand %zu, which has %zu elements, from %s on",
                              kernel_phrase(self).text, begin / size - (begin % size < 0), number,
                              view->count, start.text);
    finding->hint = "Check the bounds of the kernel's chunks or boxes";
}

static void inspect_input(const session *self, size_t operand, const char *data)
{
    const char *before = self->run->call->operands[operand].data;
    if (memcmp(data, before, self->parts[operand].bytes) == 0)
        return;
    ab_tally_entry *finding = count(self, AB_FAULT_INPUT_WRITE, operand);
    if (!finding)
        return;
    size_t at = 0;
    while (data[at] == before[at])
        at++;
    const ab_view *view = view_of(self, operand);
    const size_t place = at / abele_type_size(view->type);
    finding->what =
        ab_format("%s writes element %zu of operand %zu, which is %s, and the operand is only read",
                  kernel_phrase(self).text, place, operand,
                  ab_place_phrase(self->checker->executable, view, place).text);
    finding->hint = "Declare the operand as ABELE_OPERAND_UPDATE";
}

static void inspect(const session *self, const char *memory)
{
    for (size_t p = 0; p < self->operand_count + 2; p++) {
        const part *at = &self->parts[p];
        inspect_guard(self, p, memory + at->offset, -GUARD_BYTES);
        inspect_guard(self, p, memory + at->offset, (ptrdiff_t)at->bytes);
        if (at->use & ABELE_OPERAND_WRITE)
            ab_seek_non_finite(self->checker, ab_phrase_of("Kernel '%.200s'", self->run->kernel->name).text,
                               view_of(self, p), self->run->replica, memory + at->offset);
        else if (p < self->operand_count)
            inspect_input(self, p, memory + at->offset);
    }
}

/* The session's arrays are those of the run that has just ended. The built-in kernels' tests do this for
 * them. */
static void inspect_regions(const session *self)
{
    const size_t operand = ab_kernel_is_built_in(self->run->kernel->name)
                               ? AB_ABSENT
                               : ab_find_undeclared_touch(self->run, self->arrays);
    ab_tally_entry *finding = operand == AB_ABSENT ? NULL : count(self, AB_FAULT_OUT_OF_BOUNDS, operand);
    if (!finding)
        return;
    finding->what = ab_format("%s gives other results when each box has only its regions of operand %zu",
                              kernel_phrase(self).text, operand);
    finding->hint =
        "Make `touch` visit all that a box reads and writes, and let no result depend on the cuts";
}

/* ---- Definedness ---- */

/* Floats become NaN, large and small. Integers that may be indices or counts change only in their low bits.
 */
static void disturb(char *element, abele_type type, bool is_elementwise, size_t place, int trial)
{
    const size_t size = abele_type_size(type);
    if (ab_may_be_non_finite(type)) {
        const double large = 30000 + 32 * (double)(place % 997), value = trial == 0   ? NAN
                                                                         : trial == 1 ? large
                                                                                      : -large;
        abele_type_convert(type, element, ABELE_DOUBLE, &value, 1);
        return;
    }
    uint64_t bits = 0; /* little-endian, as an IPU is */
    memcpy(&bits, element, size);
    const uint64_t noise = (place * 0x9e3779b97f4a7c15U + (uint64_t)trial * 0x632be59bd9b4e019U) >> 62;
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (trial == 0 || type == ABELE_BOOL)
        bits ^= trial == 0 ? 1 : noise & 1;
    else
        bits = !is_elementwise ? bits ^ noise : trial == 1 ? sign - 1 - noise : sign + noise;
    memcpy(element, &bits, size);
}

/* The origin of the same place of some operand, if there is one, is the likeliest. */
static ab_mark origin_for(const session *self, size_t operand, size_t place)
{
    const size_t places = view_of(self, operand)->count;
    if (self->parts[operand].use & ABELE_OPERAND_READ && self->parts[operand].origins[place])
        return self->parts[operand].origins[place];
    for (size_t o = 0; o < self->operand_count; o++)
        if (self->parts[o].use & ABELE_OPERAND_READ && view_of(self, o)->count == places &&
            self->parts[o].origins[place])
            return self->parts[o].origins[place];
    return self->any_origin;
}

static void try_other_values(const session *self, const char *results, char *memory, int trial)
{
    copy_in(self, memory);
    for (size_t o = 0; o < self->operand_count; o++) {
        const part *at = &self->parts[o];
        const ab_view *view = view_of(self, o);
        for (size_t place = 0; at->use & ABELE_OPERAND_READ && place < view->count; place++)
            if (at->origins[place])
                disturb(memory + at->offset + place * abele_type_size(view->type), view->type,
                        at->use & ABELE_OPERAND_ELEMENTWISE, place, trial);
    }
    const bool is_refused = !run_in(self, memory);
    if (is_refused)
        abele_error_take(NULL);
    for (size_t o = 0; o < self->operand_count; o++) {
        const part *at = &self->parts[o];
        const size_t size = abele_type_size(view_of(self, o)->type);
        for (size_t place = 0; at->use & ABELE_OPERAND_WRITE && place < view_of(self, o)->count; place++)
            if (is_refused ||
                memcmp(memory + at->offset + place * size, results + at->offset + place * size, size) != 0)
                at->new_origins[place] = origin_for(self, o, place);
    }
}

static void follow_origins(session *self, char *memory)
{
    const ab_origins *origins = &self->checker->origins;
    const size_t replica = self->run->replica;
    for (size_t o = 0; o < self->operand_count; o++) {
        const part *at = &self->parts[o];
        const ab_view *view = view_of(self, o);
        if (!(at->use & ABELE_OPERAND_READ))
            continue;
        ab_marks_gather(&origins->marks, replica, view, at->origins);
        const size_t first = ab_marks_first(at->origins, view->count);
        if (first < view->count && (!self->any_origin || !(at->use & ABELE_OPERAND_WRITE)))
            self->any_origin = at->origins[first];
    }
    for (size_t o = 0; self->any_origin && o < self->operand_count; o++)
        memset(self->parts[o].new_origins, 0, view_of(self, o)->count * sizeof(ab_mark));
    for (int trial = 0; self->any_origin && trial < TRIALS; trial++)
        try_other_values(self, memory, memory + self->bytes, trial);
    for (size_t o = 0; o < self->operand_count; o++) {
        if (self->parts[o].use & ABELE_OPERAND_WRITE && self->any_origin)
            ab_marks_scatter(&origins->marks, replica, view_of(self, o), self->parts[o].new_origins);
        else if (self->parts[o].use & ABELE_OPERAND_WRITE)
            ab_origins_define(origins, view_of(self, o), replica);
    }
}

bool ab_kernels_run(ab_replay_observer *observer, const ab_replay_kernel_run *run)
{
    const size_t operands = run->call->operand_count;
    session self = {.checker = (ab_checker *)observer,
                    .run = run,
                    .operand_count = operands,
                    .parts = AB_NEW(part, operands + 2),
                    .arrays = AB_NEW(abele_array, operands)};
    bool ok = lay_out(&self);
    char *memory = self.checker->kernel_pages;
    if (ok) {
        copy_in(&self, memory);
        ok = run_in(&self, memory);
    }
    if (ok) {
        inspect(&self, memory);
        inspect_regions(&self);
        follow_origins(&self, memory);
        for (size_t o = 0; o < operands; o++)
            if (self.parts[o].use & ABELE_OPERAND_WRITE)
                memcpy(run->call->operands[o].data, memory + self.parts[o].offset, self.parts[o].bytes);
    }
    self.checker->time++;
    free(self.parts);
    free(self.arrays);
    return ok;
}
