/* Decides from what each vertex type's code reaches whether it can run, and what traits it has. */
#include "passes.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

/* Beside libm: what touches only its arguments, what ends the process, and the sanitizers. */
static const char harmless_symbols[] =
    "llvm.* memcpy memmove memset memcmp memchr bcmp strlen strnlen strcmp strncmp strcpy stpcpy strncpy "
    "strcat "
    "strchr strrchr strstr abs labs llabs div ldiv lldiv qsort bsearch snprintf sprintf abort __assert_fail "
    "__errno_location __cxa_pure_virtual __cxa_begin_catch _ZSt9terminatev __gxx_personality_v0 _ZdlPv* "
    "_ZdaPv* "
    "_ZTI* _ZTVN10__cxxabiv1* __mul* __div* " AB_SANITIZER_SYMBOLS;

/* What does the same in any process whose standard output is passed on. No other stream is named. */
static const char portable_symbols[] =
    "printf vprintf puts putchar stdout fprintf vfprintf fputs fputc putc fwrite "
    "fflush __printf_chk __fprintf_chk __cxa_guard_*";

static const char heap_symbols[] =
    "malloc calloc realloc aligned_alloc posix_memalign memalign strdup _Znw* _Zna* __cxa_allocate_exception";

static const char *const markers[][2] = {
    {"abele_marks_assembly", "it uses IPU assembly, which cannot run on a CPU; put the assembly under "
                             "`#ifdef __IPU__`, with C++ beside it"},
    {"abele_marks_fp8",
     "it converts FP8 (quarter) values without their metadata; use toFloat, toHalf and toQuarter"},
    {"abele_marks_no_compute", "it has no compute() to call; a MultiVertex's takes the worker's number, and "
                               "any other's takes nothing"}};

/* One piece of code while it is judged. */
typedef struct judge {
    const ir_program *program;
    const ab_ir_task *task;
    ir_reach reach;
    ab_codelet_type *type;
} judge;

/* The symbol in the libraries that codelets are linked with. The maths library includes the C library. */
static void *address_of(const char *symbol)
{
    void *library = dlopen(ab_is_listed(symbol, AB_CPP_SYMBOLS) ? "libstdc++.so.6" : LIBM_SO, RTLD_LAZY);
    return library ? dlsym(library, symbol) : NULL;
}

bool ir_is_provided(LLVMValueRef declaration)
{
    const char *symbol = ir_name(declaration);
    return ab_is_listed(symbol, harmless_symbols) || LLVMGetLinkage(declaration) == LLVMExternalWeakLinkage ||
           address_of(symbol);
}

static bool is_harmless(const char *symbol)
{
    Dl_info place;
    return ab_is_listed(symbol, harmless_symbols) || strstr(symbol, "__throw_") ||
           strstr(symbol, "assert_fail") ||
           (dladdr(address_of(symbol), &place) && strstr(place.dli_fname, "/libm.") &&
            !ab_is_listed(symbol, "fe*"));
}

static void refuse(const judge *j, size_t from, LLVMValueRef instruction, abele_error_code code,
                   const char *problem)
{
    if (j->type->problem_code == ABELE_OK)
        ab_type_refuse(j->type, code,
                       ab_arena_format(j->program->arena, "%s%s",
                                       ir_place(j->program, &j->task->files, &j->reach, from, instruction),
                                       problem));
}

/* Why no linking can make code that reaches this global run, or NULL. */
static const char *lasting_problem(ab_arena *arena, LLVMValueRef global)
{
    const char *symbol = ir_name(global);
    for (size_t i = 0; i < AB_COUNT_OF(markers); i++)
        if (ab_same(symbol, markers[i][0]))
            return markers[i][1];
    if (LLVMIsDeclaration(global) && ab_starts_with(symbol, "__builtin_ipu_"))
        return ab_arena_format(
            arena, "it calls %s, which needs IPU hardware; put the call under `#ifdef __IPU__`", symbol);
    if (LLVMIsAGlobalVariable(global) && LLVMIsThreadLocal(global) && !ab_starts_with(symbol, "abele_"))
        return ab_arena_format(
            arena,
            "it uses the thread-local variable '%s'; use a plain global, of which each tile has its own",
            ir_readable_name(arena, global));
    return NULL;
}

static void judge_external(const judge *j, const ir_reached *item)
{
    ab_arena *arena = j->program->arena;
    const char *symbol = ir_name(item->global);
    const bool is_heap = ab_is_listed(symbol, heap_symbols);
    if (is_heap || !ir_is_provided(item->global))
        refuse(j, item->from, item->instruction, ABELE_ERROR_LINK,
               ab_arena_format(arena, "undefined symbol '%s'%s", ir_readable_name(arena, item->global),
                               is_heap ? ": a codelet has no heap and no exceptions; use a field or the stack"
                               : j->task->has_assembly
                                   ? "; if the IPU assembly beside it defines it, it needs a version in C++"
                                   : "; " AB_LINK_ADVICE));
    else if (!is_harmless(symbol))
        j->type->public.traits |=
            AB_TRAIT_IN_ORDER | (ab_is_listed(symbol, portable_symbols) ? 0 : AB_TRAIT_PROCESS);
}

/* Whether all that the module does with a pointer is to read through it. */
static bool is_only_read(LLVMValueRef pointer, ab_table *seen)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        const bool derives = ir_base(user) != user || LLVMIsAPHINode(user) || LLVMIsASelectInst(user);
        if (derives ? ir_visit(seen, user) && !is_only_read(user, seen)
                    : !LLVMIsALoadInst(user) && !LLVMIsAICmpInst(user) &&
                          !(ir_calls(user, "llvm.memcpy.*") && LLVMGetOperand(user, 0) != pointer))
            return false;
    }
    return true;
}

static bool is_written(LLVMValueRef variable)
{
    ab_table seen = {0};
    const bool is_read = is_only_read(variable, &seen);
    ab_table_free(&seen);
    return !is_read;
}

static void judge_variable(ab_codelet_type *type, LLVMValueRef variable)
{
    const char *name = ir_name(variable);
    if (LLVMIsThreadLocal(variable)) {
        type->uses_context = true;
        type->public.traits |= ab_same(name, "abele_worker_context")  ? AB_TRAIT_RANDOM
                               : ab_same(name, "abele_clock_context") ? AB_TRAIT_IN_ORDER
                                                                      : 0;
    } else if (!LLVMIsGlobalConstant(variable) && LLVMGetLinkage(variable) != LLVMPrivateLinkage) {
        /* A private variable is a sanitizer's own. */
        type->public.traits |= is_written(variable) ? AB_TRAIT_GLOBALS : 0;
    }
}

static void judge_reach(const judge *j)
{
    const ir_reached *end = j->reach.items + j->reach.count;
    for (const ir_reached *item = j->reach.items; item < end; item++) {
        const char *problem = lasting_problem(j->program->arena, item->global);
        if (problem)
            refuse(j, item->from, item->instruction, ABELE_ERROR_UNSUPPORTED, problem);
    }
    for (const ir_reached *item = j->reach.items; item < end; item++)
        if (LLVMIsDeclaration(item->global))
            judge_external(j, item);
        else if (LLVMIsAGlobalVariable(item->global))
            judge_variable(j->type, item->global);
}

static void judge_writes(const judge *j)
{
    ab_vertex_type *type = &j->type->public;
    const ir_writes writes = ir_find_writes(j->program, type, &j->reach);
    if (writes.truncated)
        refuse(j, writes.truncated_in, writes.truncated, ABELE_ERROR_UNSUPPORTED,
               "it makes a pointer from an integer of 32 bits, and addresses here have 64; use uintptr_t");
    type->writes = writes.fields;
    type->deciders = writes.deciders;
    type->keeps_pointers = writes.keeps_pointers;
    type->ignores_alignment = !writes.sees_addresses;
    bool has_results = false, does_something = writes.elsewhere || type->traits & AB_TRAIT_IN_ORDER;
    for (size_t f = 0; f < type->field_count; f++) {
        has_results |= type->fields[f].role == ABELE_OUTPUT || type->fields[f].role == ABELE_INOUT;
        does_something |= writes.fields[f];
        if (writes.fields[f] && type->fields[f].role == ABELE_INPUT)
            type->traits |= AB_TRAIT_WRITES_INPUTS;
    }
    j->type->is_idle = has_results && !does_something;
}

/* What the constructors of globals do, as if they were a vertex. */
static ab_codelet_type judge_loading(const ir_program *program, const ab_ir_task *task)
{
    ab_codelet_type loading = {0};
    judge_reach(&(judge){program, task,
                         ir_reach_from(program, LLVMGetNamedGlobal(program->module, "llvm.global_ctors")),
                         &loading});
    if (loading.public.traits & AB_TRAIT_RANDOM)
        ab_type_refuse(&loading, ABELE_ERROR_UNSUPPORTED,
                       "it draws random numbers, which only a running vertex can");
    return loading;
}

/* One type may leave a pointer to a function in a global, and another call it. */
static void share_through_globals(ab_codelet_types *types, const ab_codelet_type *loading)
{
    const unsigned shared = AB_TRAIT_IN_ORDER | AB_TRAIT_RANDOM;
    unsigned traits = loading->public.traits & shared;
    bool uses_context = loading->uses_context;
    for (int pass = 0; pass < 2; pass++)
        for (ab_codelet_type *type = types->items; type < types->items + types->count; type++)
            if (type->public.traits & AB_TRAIT_GLOBALS && type->problem_code == ABELE_OK) {
                type->public.traits |= traits |= type->public.traits & shared;
                type->uses_context = uses_context |= type->uses_context;
            }
}

/* ---- Variables of which each build has its own ---- */

static LLVMMetadataRef twin_mark(LLVMValueRef global)
{
    size_t count = 0;
    LLVMValueMetadataEntry *entries =
        LLVMIsAGlobalVariable(global) ? LLVMGlobalCopyAllMetadata(global, &count) : NULL;
    LLVMMetadataRef mark = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == ir_twin_kind())
            mark = LLVMValueMetadataEntriesGetMetadata(entries, i);
    LLVMDisposeValueMetadataEntries(entries);
    return mark;
}

/* The place of a variable in what a type that will be used reaches, or AB_ABSENT. */
static size_t find_use(judge *j, LLVMValueRef variable)
{
    if (j->type->problem_code != ABELE_OK || ab_type_is_surplus(&j->task->types, j->type))
        return AB_ABSENT;
    j->reach = ir_reach_from(j->program, ir_function_of(j->program, j->type, AB_SYMBOL_CALL));
    for (size_t i = 0; i < j->reach.count; i++)
        if (j->reach.items[i].global == variable)
            return i;
    return AB_ABSENT;
}

/* Returns whether it refused any type. */
static bool refuse_portable_users(const ir_program *program, const ab_ir_task *task, LLVMValueRef portable,
                                  LLVMValueRef alternative)
{
    judge j = {.program = program, .task = task};
    ab_codelet_type *const end = task->types.items + task->types.count;
    const char *rival = NULL;
    for (j.type = task->types.items; j.type < end && !rival; j.type++)
        if (j.type->is_alternative && find_use(&j, alternative) != AB_ABSENT)
            rival = j.type->public.name;
    bool has_refused = false;
    for (j.type = task->types.items; j.type < end && rival; j.type++) {
        const size_t use = j.type->is_alternative ? AB_ABSENT : find_use(&j, portable);
        if (use == AB_ABSENT)
            continue;
        refuse(&j, j.reach.items[use].from, j.reach.items[use].instruction, ABELE_ERROR_UNSUPPORTED,
               ab_arena_format(
                   program->arena,
                   "it shares '%s' with '%s', which needs __IPU__; give the variable the same size and "
                   "initial value with and without that",
                   ir_readable_name(program->arena, portable), rival));
        has_refused = true;
    }
    return has_refused;
}

/* Types that share such a variable must come from one build, if it is ever written. So where one needs
 * __IPU__, the others lose their portable forms, which may in turn involve more. */
static void keep_sharers_together(const ir_program *program, const ab_ir_task *task)
{
    ir_values twins = {0};
    IR_EACH_VARIABLE (variable, program->module)
        if (twin_mark(variable))
            AB_APPEND(program->arena, &twins, variable);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < twins.count; i++)
            for (size_t k = 0; k < twins.count; k++) {
                LLVMValueRef a = twins.items[i], b = twins.items[k];
                if (a != b && twin_mark(a) == twin_mark(b) && (is_written(a) || is_written(b)))
                    has_changed |= refuse_portable_users(program, task, a, b);
            }
    }
}

void ir_find_effects(const ir_program *program, ab_ir_task *task)
{
    const ab_codelet_type loading = judge_loading(program, task);
    for (size_t i = 0; i < task->types.count; i++) {
        ab_codelet_type *type = &task->types.items[i];
        if (type->problem_code != ABELE_OK)
            continue;
        const judge j = {program, task, ir_reach_from(program, ir_function_of(program, type, AB_SYMBOL_CALL)),
                         type};
        judge_reach(&j);
        judge_writes(&j);
        if (type->public.traits & AB_TRAIT_MULTI && ir_may_wait(program, type, &j.reach))
            type->public.traits |= AB_TRAIT_WAITS;
        if (loading.problem_code != ABELE_OK)
            ab_type_refuse(
                type, loading.problem_code,
                ab_arena_format(program->arena, "in the constructor of a global, %s", loading.problem));
    }
    if (task->types.count) {
        keep_sharers_together(program, task);
        share_through_globals(&task->types, &loading);
    }
}
