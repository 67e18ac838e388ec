/* Widens addresses, loads and stores.
 *
 * In: an access at byte offset o of a lane's memory. Out: one at o * width, which is where the granule at o
 * of the first lane lies, with those of the other lanes after it. So a pointer stays scalar with its offsets
 * scaled, and an access of one granule at a uniform address is an access of one vector. A larger one is made
 * of several, and a smaller one shifts its bytes out of a granule or into it. An address that varies needs a
 * gather or scatter.
 *
 * A lane that is off never faults. A vector is only touched if some lane wants it, and then all of it exists;
 * in a gather or scatter, such a lane is masked or sent to a spare place. Nor does it change memory: a store
 * is masked, or where the gang owns the whole vector, puts back what was there. */
#include "emit.h"

LLVMValueRef lanes_emit_local(lanes_emitter *self, LLVMValueRef local)
{
    const uint64_t bytes = lanes_local_bytes(self->function, local) * self->width;
    LLVMValueRef wide = lanes_new_variable(self, LLVMArrayType2(LLVMInt8Type(), bytes), NULL);
    LLVMSetAlignment(wide, lanes_space_of(self->function, local)->granule * self->width);
    return wide;
}

LLVMValueRef lanes_addresses(lanes_emitter *self, LLVMValueRef pointer, unsigned granule)
{
    LLVMValueRef numbers = LLVMGetPoison(lanes_wide_type(self, LLVMInt64Type()));
    for (unsigned lane = 0; lane < self->width; lane++)
        numbers = lanes_insert(self, numbers, lane, ir_i64(lane));
    return lanes_offset_by(self, pointer, numbers, granule);
}

/* ---- Whole vectors ---- */

static LLVMValueRef load_vector(const lanes_emitter *self, LLVMTypeRef type, LLVMValueRef address)
{
    LLVMValueRef load = LLVMBuildLoad2(self->builder, type, address, "");
    LLVMSetAlignment(load, 1);
    return load;
}

static LLVMValueRef byte_aligned(void)
{
    return LLVMConstInt(LLVMInt32Type(), 1, false);
}

static void store_all(const lanes_emitter *self, LLVMValueRef value, LLVMValueRef address)
{
    LLVMSetAlignment(LLVMBuildStore(self->builder, value, address), 1);
}

static void store_masked(const lanes_emitter *self, LLVMValueRef value, LLVMValueRef address)
{
    ir_build_intrinsic(
        self->builder, "llvm.masked.store", ABELE_LIST(LLVMTypeRef, LLVMTypeOf(value), LLVMTypeOf(address)),
        ABELE_LIST(LLVMValueRef, value, address, byte_aligned(), lanes_truths_of(self, self->mask)));
}

static void store_vector(const lanes_emitter *self, const lanes_space *space, LLVMValueRef value,
                         LLVMValueRef address)
{
    if (lanes_are_all_on(self))
        store_all(self, value, address);
    else if (self->has_mask_registers && space->has_fields)
        store_masked(self, value, address);
    else
        store_all(self, lanes_blend(self, self->mask, value, load_vector(self, LLVMTypeOf(value), address)),
                  address);
}

/* ---- Scattered places ---- */

/* Loads if `value` is NULL. Without mask registers, LLVM would test each lane's bit with a branch. */
static LLVMValueRef access_scattered(lanes_emitter *self, LLVMTypeRef type, LLVMValueRef value,
                                     LLVMValueRef addresses)
{
    LLVMValueRef mask = self->mask;
    if (!self->has_mask_registers &&
        ir_bytes(self->function->program, LLVMGetElementType(type)) <= sizeof(uint64_t)) {
        self->spare = self->spare ? self->spare : lanes_new_variable(self, LLVMInt64Type(), ir_i64(0));
        addresses = lanes_blend(self, mask, addresses, lanes_splat(self, self->spare));
        mask = LLVMConstAllOnes(self->mask_type);
    }
    const LLVMTypeRef types[] = {type, LLVMTypeOf(addresses)};
    LLVMValueRef truths = lanes_truths_of(self, mask);
    return value ? ir_build_intrinsic(self->builder, "llvm.masked.scatter", 2, types,
                                      ABELE_LIST(LLVMValueRef, value, addresses, byte_aligned(), truths))
                 : ir_build_intrinsic(
                       self->builder, "llvm.masked.gather", 2, types,
                       ABELE_LIST(LLVMValueRef, addresses, byte_aligned(), truths, LLVMConstNull(type)));
}

/* ---- Pieces of granules ---- */

/* A number in the shape of `model`, which may be a vector. */
static LLVMValueRef shaped_like(const lanes_emitter *self, LLVMValueRef model, LLVMValueRef number)
{
    return lanes_has_kind(model, LLVMVectorTypeKind) ? lanes_splat(self, number) : number;
}

/* How many bytes into its granule a pointer is. Locals are aligned to whole vectors. */
static LLVMValueRef place_in_granule(lanes_emitter *self, const lanes_space *space, LLVMValueRef pointer)
{
    LLVMBuilderRef builder = self->builder;
    LLVMValueRef origin =
        space->origin ? LLVMBuildPtrToInt(builder, lanes_get(self, space->origin), LLVMInt64Type(), "")
                      : ir_i64(0);
    origin = shaped_like(self, pointer, origin);
    LLVMValueRef scaled =
        LLVMBuildSub(builder, LLVMBuildPtrToInt(builder, pointer, LLVMTypeOf(origin), ""), origin, "");
    return LLVMBuildURem(builder,
                         LLVMBuildUDiv(builder, scaled, shaped_like(self, pointer, ir_i64(self->width)), ""),
                         shaped_like(self, pointer, ir_i64(space->granule)), "");
}

static LLVMValueRef access_part_of_vector(lanes_emitter *self, const lanes_space *space, LLVMTypeRef type,
                                          LLVMValueRef value, LLVMValueRef address, LLVMValueRef place)
{
    LLVMBuilderRef builder = self->builder;
    LLVMTypeRef granule = LLVMIntType(8 * space->granule), granules = lanes_wide_type(self, granule);
    LLVMValueRef shift = lanes_splat(
        self, LLVMBuildTruncOrBitCast(builder, LLVMBuildMul(builder, place, ir_i64(8), ""), granule, ""));
    /* The other bytes of a local may have no value yet. */
    LLVMValueRef whole = LLVMBuildFreeze(builder, load_vector(self, granules, address), "");
    if (!value)
        return LLVMBuildTrunc(builder, LLVMBuildLShr(builder, whole, shift, ""), type, "");
    LLVMValueRef changed =
        LLVMBuildShl(builder, LLVMBuildZExt(builder, LLVMConstAllOnes(type), granules, ""), shift, "");
    LLVMValueRef kept = LLVMBuildAnd(builder, whole, LLVMBuildNot(builder, changed, ""), "");
    LLVMValueRef added = LLVMBuildShl(
        builder, LLVMBuildZExt(builder, LLVMBuildFreeze(builder, value, ""), granules, ""), shift, "");
    store_vector(self, space, LLVMBuildOr(builder, kept, added, ""), address);
    return NULL;
}

/* Loads or stores a vector whose elements are granules, or integers that lie within one. */
static LLVMValueRef access_piece(lanes_emitter *self, const lanes_space *space, LLVMTypeRef type,
                                 LLVMValueRef value, LLVMValueRef pointer)
{
    LLVMValueRef place = NULL;
    if (ir_bytes(self->function->program, LLVMGetElementType(type)) < space->granule) {
        place = place_in_granule(self, space, pointer);
        pointer = lanes_offset_by(self, pointer, LLVMBuildNeg(self->builder, place, ""), self->width);
    }
    if (lanes_has_kind(pointer, LLVMVectorTypeKind)) {
        LLVMValueRef addresses = lanes_addresses(self, pointer, space->granule);
        return access_scattered(self, type, value,
                                place ? lanes_offset_by(self, addresses, place, 1) : addresses);
    }
    if (place)
        return access_part_of_vector(self, space, type, value, pointer, place);
    if (!value)
        return load_vector(self, type, pointer);
    store_vector(self, space, value, pointer);
    return NULL;
}

/* Between any vector and one of integers that is as large in memory. */
static LLVMValueRef reinterpret(const lanes_emitter *self, LLVMValueRef value, LLVMTypeRef type)
{
    const LLVMTypeKind from = LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(value))),
                       to = LLVMGetTypeKind(LLVMGetElementType(type));
    return from == to                    ? LLVMBuildIntCast2(self->builder, value, type, false, "")
           : from == LLVMPointerTypeKind ? LLVMBuildPtrToInt(self->builder, value, type, "")
           : to == LLVMPointerTypeKind   ? LLVMBuildIntToPtr(self->builder, value, type, "")
                                         : LLVMBuildBitCast(self->builder, value, type, "");
}

static LLVMValueRef access_in_pieces(lanes_emitter *self, LLVMValueRef access, LLVMValueRef value,
                                     LLVMValueRef pointer)
{
    LLVMBuilderRef builder = self->builder;
    const lanes_space *space = lanes_space_of(self->function, lanes_address(access));
    const unsigned bytes = (unsigned)ir_bytes(self->function->program, lanes_accessed_type(access)),
                   piece = lanes_piece_bytes(self->function, access);
    LLVMTypeRef whole = LLVMIntType(8 * bytes), wholes = lanes_wide_type(self, whole),
                pieces = lanes_wide_type(self, LLVMIntType(8 * piece));
    LLVMValueRef bits = value ? reinterpret(self, value, wholes) : LLVMConstNull(wholes);
    for (unsigned at = 0; at < bytes; at += piece) {
        LLVMValueRef shift = lanes_splat(self, LLVMConstInt(whole, 8 * at, false));
        LLVMValueRef part =
            value ? LLVMBuildTruncOrBitCast(builder, LLVMBuildLShr(builder, bits, shift, ""), pieces, "")
                  : NULL;
        part =
            access_piece(self, space, pieces, part, lanes_offset_by(self, pointer, ir_i64(at), self->width));
        if (!value)
            bits = LLVMBuildOr(
                builder, bits,
                LLVMBuildShl(builder, LLVMBuildZExtOrBitCast(builder, part, wholes, ""), shift, ""), "");
    }
    return value ? NULL : reinterpret(self, bits, lanes_wide_type(self, LLVMTypeOf(access)));
}

static void prefetch_after(const lanes_emitter *self, LLVMValueRef pointer)
{
    enum { BYTES_AHEAD = 1536, TO_READ = 0, INTO_ALL_CACHES = 3, OF_DATA = 1 };
    LLVMTypeRef word = LLVMInt32Type();
    ir_build_intrinsic(self->builder, "llvm.prefetch", ABELE_LIST(LLVMTypeRef, LLVMTypeOf(pointer)),
                       ABELE_LIST(LLVMValueRef, lanes_offset_by(self, pointer, ir_i64(BYTES_AHEAD), 1),
                                  LLVMConstInt(word, TO_READ, false),
                                  LLVMConstInt(word, INTO_ALL_CACHES, false),
                                  LLVMConstInt(word, OF_DATA, false)));
}

LLVMValueRef lanes_emit_access(lanes_emitter *self, LLVMValueRef access)
{
    lanes_function *function = self->function;
    const lanes_space *space = lanes_space_of(function, lanes_address(access));
    const bool is_grouped = lanes_fact_of(function, access)->is_grouped;
    LLVMTypeRef type = lanes_accessed_type(access), wide = lanes_wide_type(self, type);
    if (!space->granule)
        return is_grouped ? lanes_splat(self, lanes_get_in_group(self, access))
                          : access_scattered(self, wide, NULL, lanes_get(self, lanes_address(access)));

    LLVMValueRef pointer = (is_grouped ? lanes_get_in_group : lanes_get)(self, lanes_address(access));
    LLVMValueRef value = LLVMIsAStoreInst(access) ? lanes_get_wide(self, LLVMGetOperand(access, 0)) : NULL;
    if (lanes_fact_of(function, access)->prefetches)
        prefetch_after(self, pointer);
    const bool is_one_granule =
        ir_bytes(function->program, wide) == space->granule * self->width &&
        lanes_piece_bytes(function, access) == space->granule &&
        (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) % 8 == 0);
    return is_one_granule ? access_piece(self, space, wide, value, pointer)
                          : access_in_pieces(self, access, value, pointer);
}
