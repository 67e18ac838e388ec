/* Estimates the cycles of a plain call and of a gang's, so that a planner can choose before either is built.
 *
 * In: the analysed scalar function, and typical values of its parameters. Out: the gang's costs. Nothing is
 * changed. Those values give the branches that depend on sizes, and the counts of loops; each block is then
 * weighed by how often it runs. The prices are those of a recent core with its data in cache. */
#include "lanes.h"

#include <math.h>

enum { UNKNOWN_TRIPS = 16, RECENT_ITERATIONS = 4, MOST_COMPARED = 48 };

static const double operation_cycles = 0.35, address_cycles = 0.15, division_cycles = 4, call_cycles = 20;
static const double mask_cycles = 1.5, group_cycles = 12, misprediction_cycles = 8, entry_cycles = 15;
static const double gather_cycles = 1.5; /* for each lane */
static const double slow_latency = 3;    /* of reals, loads and products */

/* ---- How often blocks run ---- */

static bool is_exit(const lanes_function *self, size_t from, size_t to)
{
    return self->blocks[from].loop != AB_ABSENT && !lanes_loop_has(self, self->blocks[from].loop, to);
}

typedef struct loop_summary {
    double trips;
    size_t exits;
} loop_summary;

static loop_summary summarise(lanes_function *self, size_t header)
{
    loop_summary loop = {NAN, 0};
    for (size_t b = header; b <= self->blocks[header].latch; b++) {
        const lanes_block *block = &self->blocks[b];
        if (block->loop != header || block->successor_count < 2 ||
            !(is_exit(self, b, block->successors[0]) || is_exit(self, b, block->successors[1])))
            continue;
        loop.exits++;
        LLVMValueRef test = LLVMGetCondition(LLVMGetBasicBlockTerminator(block->scalar));
        if (!LLVMIsAICmpInst(test))
            continue;
        LLVMValueRef left = LLVMGetOperand(test, 0), right = LLVMGetOperand(test, 1);
        const double gap = lanes_first_value(self, right) - lanes_first_value(self, left),
                     closing = lanes_step_of(self, header, left) - lanes_step_of(self, header, right);
        if (isfinite(gap / closing))
            loop.trips = fmin(loop.trips, fmax(floor(gap / closing), 0) + 1);
    }
    loop.trips = isnan(loop.trips) ? (double)UNKNOWN_TRIPS : loop.trips;
    return loop;
}

static double known_truth(lanes_function *self, const lanes_block *block)
{
    return lanes_first_value(self, LLVMGetCondition(LLVMGetBasicBlockTerminator(block->scalar)));
}

/* A gang takes an edge if any of its lanes does. */
static double share_of_edge(lanes_function *self, const lanes_block *block, size_t edge, bool is_gang)
{
    const double truth = known_truth(self, block);
    const double first =
        isnan(truth) ? lanes_expected_share(LLVMGetBasicBlockTerminator(block->scalar)) : truth != 0;
    return 1 - pow(edge ? first : 1 - first, is_gang && block->diverges ? self->gang->width : 1);
}

/* How often each block runs in a call. */
static double *frequencies(lanes_function *self, const loop_summary *loops, bool is_gang)
{
    double *runs = AB_ARENA_NEW(self->arena, double, self->block_count);
    runs[0] = 1;
    for (size_t b = 0; b < self->block_count; b++) {
        const lanes_block *block = &self->blocks[b];
        const size_t loop = block->loop;
        runs[b] = loop == b ? runs[b] * loops[b].trips : fmin(runs[b], runs[loop == AB_ABSENT ? 0 : loop]);
        const bool forks = block->successor_count == 2 && !is_exit(self, b, block->successors[0]) &&
                           !is_exit(self, b, block->successors[1]);
        for (size_t i = 0; i < block->successor_count; i++) {
            const size_t next = block->successors[i];
            if (is_exit(self, b, next))
                runs[next] += runs[loop] / loops[loop].trips / (double)loops[loop].exits;
            else if (next > b)
                runs[next] += runs[b] * (forks ? share_of_edge(self, block, i, is_gang) : 1);
        }
    }
    return runs;
}

/* ---- What instructions cost ---- */

static bool is_real(LLVMValueRef value)
{
    return lanes_is_element(LLVMTypeOf(value)) && !lanes_has_kind(value, LLVMIntegerTypeKind) &&
           !lanes_has_kind(value, LLVMPointerTypeKind);
}

static bool is_library_call(LLVMValueRef instruction)
{
    return (ir_is_call(instruction) && !LLVMIsAIntrinsicInst(instruction)) ||
           LLVMGetInstructionOpcode(instruction) == LLVMFRem;
}

static double plain_cycles(lanes_function *self, LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (is_library_call(instruction))
        return call_cycles;
    if (opcode == LLVMFDiv || ir_calls(instruction, "llvm.sqrt.*") ||
        (lanes_is_division(instruction) && !LLVMIsConstant(LLVMGetOperand(instruction, 1))))
        return division_cycles;
    if (opcode == LLVMPHI || opcode == LLVMGetElementPtr || opcode == LLVMAlloca || opcode == LLVMBitCast)
        return 0;
    return lanes_is_varying(self, instruction) ? operation_cycles : address_cycles;
}

static double register_bytes(const lanes_function *self)
{
    return lanes_has_feature(self, "+avx512vl") ? 64 : lanes_has_feature(self, "+avx2") ? 32 : 16;
}

static bool is_gather(lanes_function *self, LLVMValueRef instruction)
{
    return lanes_address(instruction) && lanes_is_varying(self, lanes_address(instruction)) &&
           !lanes_fact_of(self, instruction)->is_grouped;
}

static double gang_cycles(lanes_function *self, LLVMValueRef instruction)
{
    const double plain = plain_cycles(self, instruction), width = self->gang->width;
    if (!lanes_is_varying(self, instruction))
        return plain;
    if (LLVMIsATerminatorInst(instruction))
        return mask_cycles;
    LLVMTypeRef type =
        lanes_address(instruction) ? lanes_accessed_type(instruction) : LLVMTypeOf(instruction);
    if (is_library_call(instruction) || !lanes_is_element(type))
        return (plain + 1) * width;
    const double bytes = (double)ir_bytes(self->program, type);
    const double pieces = lanes_address(instruction) && lanes_is_interleaved(self, lanes_address(instruction))
                              ? bytes / lanes_piece_bytes(self, instruction)
                              : 1;
    return is_gather(self, instruction) ? pieces * gather_cycles * width
                                        : plain * fmax(bytes * width / register_bytes(self), 3 * pieces - 2);
}

/* ---- Loops ---- */

static double latency_of_operation(lanes_function *self, LLVMValueRef operation)
{
    const double cycles = plain_cycles(self, operation);
    return cycles == 0 || LLVMIsACastInst(operation) ? 0
           : cycles >= division_cycles               ? 3 * cycles
           : is_real(operation) || LLVMIsALoadInst(operation) ||
                   LLVMGetInstructionOpcode(operation) == LLVMMul
               ? slow_latency
               : 1;
}

/* The cycles of the longest chain of operations from a phi to `value`; negative if there is none. */
static double chain_cycles(lanes_function *self, LLVMValueRef phi, LLVMValueRef value, ab_table *known)
{
    if (value == phi)
        return 0;
    if (!LLVMIsAInstruction(value) || lanes_home_of(self, value) < lanes_home_of(self, phi) ||
        (LLVMIsAPHINode(value) && lanes_home_of(self, value) == lanes_home_of(self, phi)))
        return -1;
    size_t *plus_one = ab_table_slot(known, &value, sizeof value);
    if (*plus_one == AB_ABSENT) {
        double longest = -1;
        for (unsigned i = 0; i < ir_operand_count(value); i++)
            longest = fmax(longest, chain_cycles(self, phi, LLVMGetOperand(value, i), known));
        *plus_one = longest < 0 ? 0 : (size_t)(longest + latency_of_operation(self, value) + 1);
    }
    return (double)*plus_one - 1;
}

static bool reads_recent_store(lanes_function *self, size_t header, LLVMValueRef load, LLVMValueRef store)
{
    if (lanes_space_of(self, lanes_address(load)) != lanes_space_of(self, lanes_address(store)))
        return false;
    const double step = lanes_step_of(self, header, lanes_address(store)),
                 gap = lanes_first_offset(self, lanes_address(store)) -
                       lanes_first_offset(self, lanes_address(load));
    return step == 0 ? gap == 0
                     : fmod(gap, step) == 0 && gap / step > 0 && gap / step < (double)RECENT_ITERATIONS;
}

/* Whether an iteration reads what one just before it wrote. */
static bool recurs_through_memory(lanes_function *self, size_t header)
{
    ir_values accesses[2] = {0};
    for (size_t b = header; b <= self->blocks[header].latch; b++)
        LANES_EACH_IN_BLOCK (access, self->blocks[b].scalar)
            if (lanes_address(access) && accesses[LLVMIsAStoreInst(access) != NULL].count < MOST_COMPARED)
                AB_APPEND(self->arena, &accesses[LLVMIsAStoreInst(access) != NULL], access);
    for (size_t i = 0; i < accesses[0].count * accesses[1].count; i++)
        if (reads_recent_store(self, header, accesses[0].items[i / accesses[1].count],
                               accesses[1].items[i % accesses[1].count]))
            return true;
    return false;
}

/* The least that an iteration of an innermost loop takes, however many operations the core does at once. */
static double latency_of(lanes_function *self, size_t header)
{
    double longest = recurs_through_memory(self, header) ? 3 * slow_latency : 0;
    LANES_EACH_PHI (phi, self->blocks[header].scalar) {
        ab_table known = {0};
        longest = fmax(longest, chain_cycles(self, phi, lanes_carried(self, phi, true), &known));
        ab_table_free(&known);
    }
    return longest;
}

/* How many times faster LLVM makes the plain version of an innermost loop by vectorising it. The only
 * recurrences that it can, counters and the sums and extremes of integers, are also the only quick ones. */
static double vectoriser_gain(lanes_function *self, size_t header, const loop_summary *loop)
{
    if (loop->exits != 1 || latency_of(self, header) >= slow_latency)
        return 1;
    double widest_step = 1;
    for (size_t b = header; b <= self->blocks[header].latch; b++)
        LANES_EACH_IN_BLOCK (instruction, self->blocks[b].scalar) {
            const double step = lanes_address(instruction)
                                    ? fabs(lanes_step_of(self, header, lanes_address(instruction))) /
                                          (double)ir_bytes(self->program, lanes_accessed_type(instruction))
                                    : 0;
            if (is_library_call(instruction) || !(step <= 4))
                return 1;
            widest_step = fmax(widest_step, step);
        }
    /* It tests for overlap first, and leaves half a vector to scalar code on average. */
    const double each = fmax(register_bytes(self) / sizeof(float) / widest_step, 1),
                 left = fmin(loop->trips, each / 2);
    return fmax(loop->trips / ((loop->trips - left) / each + left + 2), 1);
}

static double block_cycles(lanes_function *self, size_t b, bool is_gang)
{
    const lanes_block *block = &self->blocks[b];
    double cycles = 0;
    LANES_EACH_IN_BLOCK (instruction, block->scalar) {
        cycles += (is_gang ? gang_cycles : plain_cycles)(self, instruction);
        self->gang->gathers |= is_gather(self, instruction);
    }
    if (is_gang)
        return block->keys.count ? 1.5 * (cycles + group_cycles) : cycles;
    const double share = block->diverges ? share_of_edge(self, block, 0, false) : 0;
    return cycles + fmin(share, 1 - share) * misprediction_cycles;
}

static double call_cost(lanes_function *self, const loop_summary *loops, bool is_gang)
{
    const double *runs = frequencies(self, loops, is_gang);
    double total = entry_cycles + (double)self->gang->parameters.count;
    for (size_t b = 0; b < self->block_count; b++) {
        const size_t header = b;
        const bool is_inner = self->blocks[b].loop == b && lanes_is_innermost(self, b);
        double cycles = runs[b] * block_cycles(self, b, is_gang);
        while (is_inner && b < self->blocks[header].latch) {
            b++;
            cycles += runs[b] * block_cycles(self, b, is_gang);
        }
        const double gain = is_inner && !is_gang ? vectoriser_gain(self, header, &loops[header]) : 1;
        total += fmax(cycles / gain, is_inner && gain == 1 ? runs[header] * latency_of(self, header) : 0);
    }
    return fmin(total, 0x1p60);
}

void lanes_estimate_costs(lanes_function *self)
{
    loop_summary *loops = AB_ARENA_NEW(self->arena, loop_summary, self->block_count);
    for (size_t b = 0; b < self->block_count; b++)
        if (self->blocks[b].loop == b)
            loops[b] = summarise(self, b);
    self->gang->plain_cycles = (uint64_t)call_cost(self, loops, false);
    self->gang->gang_cycles = (uint64_t)call_cost(self, loops, true);
}
