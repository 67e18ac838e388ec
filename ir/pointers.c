/* Which of its fields a vertex type may write.
 *
 * This is a points-to analysis in Andersen's manner, which ignores the order of instructions and where a
 * function is called from. Each value has a set of targets: the data of a field, a local, the vertex itself,
 * a global, or anything else. Numbers have them too, as they may hold an address or a piece of one. The sets
 * grow until nothing changes. A pointer that escapes, to a global or to code that cannot be seen, counts as
 * written through. */
#include "deciders.h"

/* Fields and locals beyond these numbers share targets, which only makes the answer more cautious. */
enum { FIELDS = 128, LOCALS = 125, VERTEX = FIELDS + LOCALS, GLOBAL, ELSEWHERE, TARGETS };

#define ANY_OFFSET INT64_MIN

typedef struct targets {
    uint64_t bits[TARGETS / 64];
    int64_t offset; /* within the vertex, if that is among them */
} targets;

typedef struct analysis {
    const ir_program *program;
    const ab_vertex_type *type;
    ab_table numbers; /* from a value to its index in `sets`; a function stands for what it returns */
    AB_ARRAY(targets) sets;
    targets held[VERTEX]; /* what a local holds, and what has replaced a field's pointer in the vertex */
    targets written, escaped;
    targets pieces;   /* what narrow numbers have carried into fields and globals */
    targets numbered; /* what has had its address made a number, other than to measure within it */
    size_t locals;
    bool has_changed;
    ir_writes result;
} analysis;

static bool has(const targets *set, size_t target)
{
    return set->bits[target / 64] >> target % 64 & 1;
}

static targets only(size_t target)
{
    targets set = {0};
    set.bits[target / 64] = UINT64_C(1) << target % 64;
    return set;
}

static bool has_fields(const targets *set)
{
    return set->bits[0] || set->bits[1];
}

static bool is_empty(const targets *set)
{
    return !(set->bits[0] | set->bits[1] | set->bits[2] | set->bits[3]);
}

/* Returns whether `set` has grown. */
static bool join(targets *set, targets more)
{
    const targets before = *set;
    if (has(&more, VERTEX))
        set->offset = has(set, VERTEX) && set->offset != more.offset ? ANY_OFFSET : more.offset;
    for (size_t i = 0; i < AB_COUNT_OF(set->bits); i++)
        set->bits[i] |= more.bits[i];
    return memcmp(set, &before, sizeof before) != 0;
}

static targets without(targets set, size_t target)
{
    set.bits[target / 64] &= ~only(target).bits[target / 64];
    return set;
}

static void grow(analysis *self, targets *set, targets more)
{
    self->has_changed |= join(set, more);
}

static targets targets_of(const analysis *self, LLVMValueRef value)
{
    if (LLVMIsAGlobalValue(value) || LLVMIsAConstantExpr(value))
        return (targets){.bits[GLOBAL / 64] = UINT64_C(3) << GLOBAL % 64}; /* and ELSEWHERE */
    const size_t number = ab_table_get(&self->numbers, &value, sizeof(LLVMValueRef));
    return number == AB_ABSENT ? (targets){0} : self->sets.items[number];
}

static targets *set_of(analysis *self, LLVMValueRef value)
{
    size_t *number = ab_table_slot(&self->numbers, &value, sizeof(LLVMValueRef));
    if (*number == AB_ABSENT) {
        *number = self->sets.count;
        AB_PUSH(&self->sets, (targets){0});
    }
    return &self->sets.items[*number];
}

static void assign(analysis *self, LLVMValueRef value, targets more)
{
    if (!is_empty(&more))
        grow(self, set_of(self, value), more);
}

static targets operand(const analysis *self, LLVMValueRef instruction, unsigned index)
{
    return targets_of(self, LLVMGetOperand(instruction, index));
}

/* ---- Memory ---- */

/* Whether an access within the vertex may touch a field's number, or its pointer to data. */
static bool touches(const abele_field *field, const targets *place, size_t bytes)
{
    const size_t size = ab_field_is_inline(field) ? abele_type_size(field->type) : sizeof(void *);
    const uint64_t offset = (uint64_t)place->offset;
    return has(place, VERTEX) &&
           (place->offset < 0 ||
            (offset < field->offset + size && (field->offset < offset || field->offset - offset < bytes)));
}

static targets load(const analysis *self, targets place, size_t bytes)
{
    targets found = only(ELSEWHERE);
    if (has(&place, GLOBAL) || has_fields(&place))
        join(&found, self->pieces);
    for (size_t local = FIELDS; local < VERTEX; local++)
        if (has(&place, local))
            join(&found, self->held[local]);
    for (size_t f = 0; f < self->type->field_count; f++) {
        if (!touches(&self->type->fields[f], &place, bytes))
            continue;
        if (ab_field_is_inline(&self->type->fields[f])) {
            join(&found, self->pieces);
        } else {
            join(&found, only(f % FIELDS));
            join(&found, self->held[f % FIELDS]);
        }
    }
    return found;
}

static void store(analysis *self, targets place, size_t bytes, targets value)
{
    grow(self, &self->written, place);
    bool lasts = has(&place, GLOBAL) || has_fields(&place);
    for (size_t local = FIELDS; local < VERTEX && !is_empty(&value); local++)
        if (has(&place, local))
            grow(self, &self->held[local], value);
    for (size_t f = 0; f < self->type->field_count; f++) {
        if (!touches(&self->type->fields[f], &place, bytes))
            continue;
        if (ab_field_is_inline(&self->type->fields[f]))
            lasts = self->result.fields[f] = true;
        else
            grow(self, &self->held[f % FIELDS], value);
    }
    if (bytes < sizeof(void *) && !has(&place, GLOBAL)) {
        if (lasts)
            grow(self, &self->pieces, without(value, ELSEWHERE));
        return;
    }
    self->result.keeps_pointers |= lasts && has_fields(&value);
    if (lasts || has(&place, ELSEWHERE))
        grow(self, &self->escaped, value);
}

/* Unknown code can follow whatever an escaped pointer leads to. */
static void spread_escapes(analysis *self)
{
    targets everything = self->escaped;
    everything.offset = ANY_OFFSET;
    store(self, everything, SIZE_MAX, (targets){0});
    grow(self, &self->escaped, load(self, everything, SIZE_MAX));
}

/* Other types hold only pieces of the addresses that are known to have gone into them. */
static bool may_hold_address(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type) == 8 || LLVMGetIntTypeWidth(type) >= 64;
    case LLVMVectorTypeKind:
    case LLVMArrayTypeKind:
        return may_hold_address(LLVMGetElementType(type));
    default:
        return LLVMGetTypeKind(type) == LLVMPointerTypeKind || LLVMGetTypeKind(type) == LLVMStructTypeKind;
    }
}

/* ---- Instructions ---- */

static int64_t offset_after(const analysis *self, LLVMValueRef step, int64_t offset)
{
    for (ir_address_walk term = ir_address_begin(LLVMGetModuleDataLayout(self->program->module), step);
         ir_address_next(&term);) {
        if (offset == ANY_OFFSET || !LLVMIsAConstantInt(term.index))
            return ANY_OFFSET;
        offset = (int64_t)((uint64_t)offset + (uint64_t)LLVMConstIntGetSExtValue(term.index) * term.scale);
    }
    return offset;
}

static bool only_reads(LLVMValueRef function, unsigned argument)
{
    enum { WRITES_ARGUMENTS = 2 }; /* the bit of LLVM's `memory` attribute */
    LLVMAttributeRef memory =
        LLVMGetEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("memory"));
    return (memory && !(LLVMGetEnumAttributeValue(memory) & WRITES_ARGUMENTS)) ||
           (LLVMGetEnumAttributeAtIndex(function, argument + 1, ir_attribute("readonly")) &&
            !ab_starts_with(ir_name(function), "strto")) || /* those store a pointer into it */
           (argument >= LLVMCountParams(function) && strstr(ir_name(function), "printf"));
}

static void follow_call(analysis *self, LLVMValueRef call)
{
    if (ir_calls(call, "llvm.lifetime.* llvm.invariant.* llvm.assume llvm.prefetch* llvm.stackrestore*"))
        return;
    if (ir_calls(call, "llvm.memcpy.* llvm.memmove.* llvm.memset.*")) {
        LLVMValueRef length = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
        const size_t bytes = length ? LLVMConstIntGetZExtValue(length) : SIZE_MAX;
        store(self, operand(self, call, 0), bytes, load(self, operand(self, call, 1), bytes));
        return;
    }
    LLVMValueRef callee = ir_callee(call);
    const bool is_seen = callee && !LLVMIsDeclaration(callee);
    const bool is_whole = may_hold_address(LLVMTypeOf(call));
    targets result = is_seen ? *set_of(self, callee) : is_whole ? only(ELSEWHERE) : (targets){0};
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        targets argument = operand(self, call, i);
        if (is_seen && i < LLVMCountParams(callee)) {
            assign(self, LLVMGetParam(callee, i), argument);
            continue;
        }
        if (!callee || is_seen || !only_reads(callee, i))
            grow(self, &self->escaped, argument);
        argument.offset = ANY_OFFSET;
        if (is_whole || LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call, i))) != LLVMPointerTypeKind)
            join(&result, argument);
    }
    assign(self, call, result);
}

static targets of_all_operands(const analysis *self, LLVMValueRef instruction)
{
    targets all = {0};
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        join(&all, operand(self, instruction, (unsigned)i));
    if (!LLVMIsAPHINode(instruction) && !LLVMIsASelectInst(instruction))
        all.offset = ANY_OFFSET;
    return all;
}

/* An integer that no address is known to have gone into may still have been pieced together from any. */
static targets from_integer(analysis *self, LLVMValueRef cast, size_t function)
{
    LLVMValueRef integer = LLVMGetOperand(cast, 0);
    targets found = of_all_operands(self, cast);
    const targets known = without(found, ELSEWHERE);
    if (is_empty(&known)) {
        join(&found, load(self, only(VERTEX), SIZE_MAX));
    } else if (LLVMIsAZExtInst(integer) || LLVMIsASExtInst(integer)) {
        self->result.truncated = cast;
        self->result.truncated_in = function;
    }
    return found;
}

/* Whether the integer is only ever taken from another address, or another from it. */
static bool only_measures(LLVMValueRef cast)
{
    IR_EACH_USE (use, cast) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMGetInstructionOpcode(user) != LLVMSub || !LLVMIsAPtrToIntInst(LLVMGetOperand(user, 0)) ||
            !LLVMIsAPtrToIntInst(LLVMGetOperand(user, 1)))
            return false;
    }
    return true;
}

/* A distance within one field leads nowhere else. That between two leads from one to the other. */
static void follow_distance(analysis *self, LLVMValueRef difference)
{
    const targets end = operand(self, difference, 0), begin = operand(self, difference, 1),
                  both = without(of_all_operands(self, difference), ELSEWHERE);
    int count = 0;
    for (size_t i = 0; i < AB_COUNT_OF(both.bits); i++)
        count += __builtin_popcountll(both.bits[i]);
    if (is_empty(&end) || is_empty(&begin) || (count == 1 && has_fields(&end) && has_fields(&begin)))
        return;
    grow(self, &self->numbered, both);
    assign(self, difference, of_all_operands(self, difference));
}

/* An index may be an address, or a distance to another field. A size that lay beside a pointer is neither. */
static targets after_step(const analysis *self, LLVMValueRef step)
{
    targets found = of_all_operands(self, step);
    if (LLVMIsNull(LLVMGetOperand(step, 0)))
        return found;
    for (size_t i = 0; i < AB_COUNT_OF(found.bits); i++)
        found.bits[i] &= i < FIELDS / 64 ? self->numbered.bits[i] : 0;
    join(&found, operand(self, step, 0));
    return found;
}

static bool keeps_only_alignment(LLVMValueRef instruction)
{
    enum { MOST_ALIGNMENT = 64 };
    LLVMValueRef mask = LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
    return mask && LLVMGetIntTypeWidth(LLVMTypeOf(mask)) <= 64 &&
           LLVMConstIntGetZExtValue(mask) <= MOST_ALIGNMENT;
}

static void follow(analysis *self, LLVMValueRef instruction, size_t function)
{
    LLVMTypeRef type = LLVMTypeOf(instruction);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAlloca:
        if (is_empty(set_of(self, instruction)))
            assign(self, instruction, only(FIELDS + self->locals++ % LOCALS));
        return;
    case LLVMLoad: {
        const targets found = load(self, operand(self, instruction, 0), ir_bytes(self->program, type));
        assign(self, instruction, may_hold_address(type) ? found : without(found, ELSEWHERE));
        return;
    }
    case LLVMStore:
        store(self, operand(self, instruction, 1),
              ir_bytes(self->program, LLVMTypeOf(LLVMGetOperand(instruction, 0))),
              operand(self, instruction, 0));
        return;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        store(self, operand(self, instruction, 0), sizeof(void *),
              operand(self, instruction, (unsigned)LLVMGetNumOperands(instruction) - 1));
        assign(self, instruction, load(self, operand(self, instruction, 0), sizeof(void *)));
        return;
    case LLVMGetElementPtr: {
        targets base = after_step(self, instruction);
        base.offset = has(&base, VERTEX) ? offset_after(self, instruction, base.offset) : 0;
        assign(self, instruction, base);
        return;
    }
    case LLVMPtrToInt: {
        const targets address = of_all_operands(self, instruction);
        if (!only_measures(instruction)) {
            self->result.sees_addresses |= has_fields(&address);
            grow(self, &self->numbered, address);
        }
        assign(self, instruction, address);
        return;
    }
    case LLVMIntToPtr:
        assign(self, instruction, from_integer(self, instruction, function));
        return;
    case LLVMCall:
    case LLVMInvoke:
        follow_call(self, instruction);
        return;
    case LLVMRet:
        if (LLVMGetNumOperands(instruction))
            assign(self, LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)),
                   operand(self, instruction, 0));
        return;
    case LLVMICmp:
    case LLVMFCmp:
        return;
    case LLVMSub:
        if (LLVMIsAPtrToIntInst(LLVMGetOperand(instruction, 0)) &&
            LLVMIsAPtrToIntInst(LLVMGetOperand(instruction, 1)))
            follow_distance(self, instruction);
        else
            assign(self, instruction, of_all_operands(self, instruction));
        return;
    case LLVMAnd:
    case LLVMURem:
        if (!keeps_only_alignment(instruction))
            assign(self, instruction, of_all_operands(self, instruction));
        return;
    default:
        assign(self, instruction, of_all_operands(self, instruction));
    }
}

/* Callers that cannot be seen pass only what has escaped, and take whatever is returned. */
static void follow_unseen_calls(analysis *self, LLVMValueRef function)
{
    bool is_taken = false;
    IR_EACH_USE (use, function)
        is_taken |= ir_callee(LLVMGetUser(use)) != function;
    if (!is_taken)
        return;
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        assign(self, LLVMGetParam(function, i), only(ELSEWHERE));
    grow(self, &self->escaped, *set_of(self, function));
}

static ir_pointees pointees_of(const void *context, LLVMValueRef pointer)
{
    const analysis *self = context;
    const targets found = targets_of(self, pointer), own = without(without(found, GLOBAL), ELSEWHERE),
                  changing = has(&self->written, VERTEX) ? own : without(own, VERTEX);
    return (ir_pointees){own.bits[0], own.bits[FIELDS / 64] | own.bits[FIELDS / 64 + 1], is_empty(&changing)};
}

ir_writes ir_find_writes(const ir_program *program, const ab_vertex_type *type, const ir_reach *reach)
{
    analysis *self = AB_NEW(analysis, 1);
    self->program = program;
    self->type = type;
    self->result.fields = AB_ARENA_NEW(program->arena, bool, type->field_count);
    assign(self, LLVMGetParam(reach->items[0].global, 0), only(VERTEX));
    while (self->has_changed) {
        self->has_changed = false;
        for (size_t i = 0; i < reach->count; i++) {
            LLVMValueRef function = LLVMIsAFunction(reach->items[i].global);
            if (!function || LLVMIsDeclaration(function))
                continue;
            follow_unseen_calls(self, function);
            IR_EACH_INSTRUCTION (instruction, function)
                follow(self, instruction, i);
        }
        if (!is_empty(&self->escaped))
            spread_escapes(self);
    }

    ir_writes result = self->result;
    result.sees_addresses |= has_fields(&self->escaped);
    result.elsewhere = has(&self->written, ELSEWHERE);
    for (size_t f = 0; f < type->field_count; f++)
        result.fields[f] |= !ab_field_is_inline(&type->fields[f]) && has(&self->written, f % FIELDS);
    if (!result.sees_addresses && !result.keeps_pointers)
        result.deciders = ir_find_deciders(program, type, reach, pointees_of, self);
    ab_table_free(&self->numbers);
    free(self->sets.items);
    free(self);
    return result;
}
