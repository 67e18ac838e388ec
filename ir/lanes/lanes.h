/* Widening: from a function that runs one vertex to one, with the same parameters, that runs a gang of them
 * in the lanes of a vector. widen.c lists the steps. This header has the rewrites of the scalar function and
 * what is known of it; emit.h has the making of the wide one.
 *
 * A value is *uniform* if all lanes that compute it at once get the same, and otherwise *varying*. A pointer
 * stands for a place in each lane's own memory, so it is uniform if the lanes' offsets are equal. */
#ifndef AB_IR_LANES_LANES_H
#define AB_IR_LANES_LANES_H

#include "../ir.h"

/* Memory that one pointer may lead to. */
typedef struct lanes_space {
    struct lanes_space *merged_into;
    bool has_shared, has_fields, has_locals;
    unsigned granule;    /* the bytes of one lane that lie together, unless the space is shared */
    LLVMValueRef origin; /* the one parameter or local in it; NULL if there are several */
    size_t accesses[4];  /* of 1, 2, 4 and 8 bytes */
} lanes_space;

typedef struct lanes_fact {
    lanes_space *space;
    unsigned misalignment; /* of a pointer: bits whose lowest is the lowest that its offset may have */
    bool is_varying;
    bool is_grouped;      /* an access whose address is uniform in each group of its block */
    bool moves_addresses; /* a given number that such an address depends on */
    bool is_agreed;       /* it is taken to be uniform, for an estimate */
    bool prefetches;      /* an access that also asks for what lies ahead of it */
    bool outlives_block;
    struct lanes_copy *copy; /* see emit.h */
} lanes_fact;

typedef uint64_t *lanes_set; /* of blocks */

/* Blocks are numbered so that every edge but a loop's last leads forward, and a loop's blocks are together.
 */
typedef struct lanes_block {
    LLVMBasicBlockRef scalar;
    size_t successors[2], successor_count;
    size_t loop;         /* the header of the innermost loop that has this block, or AB_ABSENT */
    size_t outer, latch; /* for a header: the loop around its own, and its last block */
    bool diverges;       /* its lanes may take different successors */
    bool is_awaited;     /* control may come to it when no lane has */
    bool is_join;        /* its lanes may have come by different edges, or at different times */
    bool is_rare;        /* a branch that leads to it says that few vertices will come */
    ir_values keys;      /* if there are any, it runs once for each group of lanes that agree in them */
} lanes_block;

typedef struct lanes_function {
    const ir_program *program;
    ab_arena *arena;
    ab_ir_gang *gang;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    ab_table numbers; /* from a value to its index in `facts`, and from a block to its number */
    AB_ARRAY(lanes_fact *) facts;
    lanes_block *blocks;
    size_t block_count;
    lanes_set *waiting; /* for each block, those at which other lanes may be waiting while it runs */
} lanes_function;

#define LANES_EACH_IN_BLOCK(instruction, block)                                                              \
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(block), LLVMGetNextInstruction)
#define LANES_EACH_PHI(phi, block)                                                                           \
    for (LLVMValueRef phi = LLVMGetFirstInstruction(block); LLVMIsAPHINode(phi);                             \
         phi = LLVMGetNextInstruction(phi))

/* ---- function.c ---- */

lanes_fact *lanes_fact_of(lanes_function *self, LLVMValueRef value);

/* Notes the first reason why the function cannot be widened, with the instruction's line. Returns false. */
bool lanes_refuse(lanes_function *self, LLVMValueRef instruction, const char *reason);

const ab_ir_parameter *lanes_parameter(const lanes_function *self, LLVMValueRef value); /* or NULL */

static inline bool lanes_has_kind(LLVMValueRef value, LLVMTypeKind kind)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == kind;
}

/* Whether LLVM has good vectors of the type. */
bool lanes_is_element(LLVMTypeRef type);

/* The address of a load or store, or NULL; and the type that it moves. */
LLVMValueRef lanes_address(LLVMValueRef instruction);
LLVMTypeRef lanes_accessed_type(LLVMValueRef access);

bool lanes_is_division(LLVMValueRef instruction); /* of integers, or a remainder */

/* The bytes that a function of libm writes through each pointer that the call gives it; 0 for other calls. */
size_t lanes_result_bytes(const lanes_function *self, LLVMValueRef call);

static inline unsigned lanes_profile_kind(void)
{
    return LLVMGetMDKindID("prof", sizeof "prof" - 1);
}

/* The share of a vertex's visits that take a branch's first edge, as __builtin_expect says; or else a half.
 */
double lanes_expected_share(LLVMValueRef branch);

/* Whether the function is built for a processor with a feature, such as "+avx2". */
bool lanes_has_feature(const lanes_function *self, const char *feature);

/* What a getelementptr adds to its base: `index` times `bytes`, for each term. */
typedef struct lanes_term {
    LLVMValueRef index;
    uint64_t bytes;
} lanes_term;
typedef AB_ARRAY(lanes_term) lanes_terms;
lanes_terms lanes_terms_of(const lanes_function *self, LLVMValueRef offsetting);

/* A power of two, up to 8, that is known to divide an integer. */
unsigned lanes_known_factor(LLVMValueRef integer);

/* Moves all that precedes the instruction to a new block, which takes over the edges that lead in. Returns
 * that block, with the builder at its end and no terminator. */
LLVMBasicBlockRef lanes_split_before(lanes_function *self, LLVMValueRef instruction);

/* ---- inlining.c ---- */

/* Refuses a function that would be too long to inline into. */
void lanes_check_inlining(lanes_function *self);
void lanes_inline_everything(const ir_program *program);

/* ---- Rewrites of the scalar function ---- */

void lanes_split_vectors(lanes_function *self);             /* vectors.c */
void lanes_split_choices_of_pointers(lanes_function *self); /* choices.c; it needs the order */
void lanes_split_choices_of_indices(lanes_function *self);  /* choices.c; it needs the divergence */
void lanes_expand_transfers(lanes_function *self);          /* transfers.c; it needs the spaces */

/* ---- order.c ---- */

void lanes_find_order(lanes_function *self);
size_t lanes_number_of(const lanes_function *self, LLVMBasicBlockRef block);

static inline size_t lanes_home_of(const lanes_function *self, LLVMValueRef instruction)
{
    return lanes_number_of(self, LLVMGetInstructionParent(instruction));
}

static inline bool lanes_loop_has(const lanes_function *self, size_t header, size_t block)
{
    return header <= block && block <= self->blocks[header].latch;
}

bool lanes_is_innermost(const lanes_function *self, size_t header);

/* What a phi in a header takes from the latch, or from outside. */
LLVMValueRef lanes_carried(const lanes_function *self, LLVMValueRef phi, bool is_from_latch);

/* Whether the value is a phi of a loop's header to which each iteration adds something. */
bool lanes_is_induction(const lanes_function *self, LLVMValueRef value);

/* ---- legality.c ---- */

/* Whether every instruction is of a kind that can be widened. */
bool lanes_check_instructions(lanes_function *self);

/* Whether memory is used in ways that interleaving keeps. It needs the spaces. */
bool lanes_check_memory(lanes_function *self);

/* ---- spaces.c ---- */

bool lanes_find_spaces(lanes_function *self);
lanes_space *lanes_space_of(lanes_function *self, LLVMValueRef pointer);

static inline bool lanes_is_interleaved(lanes_function *self, LLVMValueRef value)
{
    return lanes_has_kind(value, LLVMPointerTypeKind) && lanes_space_of(self, value)->granule;
}

/* A power of two, up to 8, that divides the pointer's offset, given the alignment that an access declares. */
unsigned lanes_alignment(lanes_function *self, LLVMValueRef pointer, unsigned declared);

/* The bytes that an access to interleaved memory moves at a time: each such piece lies within a granule. */
unsigned lanes_piece_bytes(lanes_function *self, LLVMValueRef access);

/* A local's size in one lane. */
uint64_t lanes_local_bytes(lanes_function *self, LLVMValueRef local);

/* ---- divergence.c ---- */

void lanes_find_divergence(lanes_function *self);

static inline bool lanes_is_varying(lanes_function *self, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && lanes_fact_of(self, value)->is_varying;
}

/* The same as `waiting`, for one iteration of a loop that begins with all lanes on. */
lanes_set *lanes_waiting_in_full_loop(lanes_function *self, size_t header);

static inline bool lanes_set_has(const uint64_t *set, size_t block)
{
    return set[block / 64] >> block % 64 & 1;
}

/* The lowest member, or AB_ABSENT. */
size_t lanes_set_first(const lanes_function *self, const uint64_t *set);

/* ---- typical.c ---- */

/* An integer, or a pointer's offset, at the first iteration of its loops; NaN if it depends on data. */
double lanes_first_value(lanes_function *self, LLVMValueRef value);

/* The same, and what an iteration of a loop adds to it, with data from outside innermost loops taken as zero.
 */
double lanes_first_offset(lanes_function *self, LLVMValueRef value);
double lanes_step_of(lanes_function *self, size_t loop, LLVMValueRef value);

/* ---- groups.c, analyse.c, rounds.c, cost.c, prefetch.c and control.c ---- */

void lanes_find_groups(lanes_function *self);

/* Finds the order, the spaces, the divergence and the groups, unless it refuses the function. */
bool lanes_analyse(lanes_function *self);

/* A function, with a suffix, whose result is its argument in the first lane that is on. */
#define LANES_AGREED "abele_lanes_agreed"

void lanes_estimate_costs(lanes_function *self);
void lanes_consider_rounds(lanes_function *self); /* it needs the costs, and corrects them */

void lanes_choose_prefetches(lanes_function *self);

/* Appends the wide blocks to the function, and returns the first. */
LLVMBasicBlockRef lanes_emit(lanes_function *self);

#endif
