#include "codelet/traits.h"

#include "codelet/entry.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

/* Beside libm: what touches only its arguments, what ends the process, and the compilers' own support. */
static const char harmless_symbols[] = "memcpy memmove memset memcmp memchr bcmp strlen strnlen strcmp "
                                       "strncmp strcpy stpcpy strncpy strcat strchr strrchr "
                                       "strstr abs labs llabs div ldiv lldiv qsort bsearch snprintf sprintf "
                                       "abort __assert_fail __errno_location "
                                       "_GLOBAL_OFFSET_TABLE_ __dso_handle __tls_get_addr __stack_chk_* "
                                       "__cxa_atexit _Unwind_Resume __gxx_personality_v0 "
                                       "__gcc_personality_v0 _ZdlPv* _ZdaPv* __asan_* __ubsan_* __tsan_* "
                                       "__msan_* __sanitizer_* __start_asan* __stop_asan* "
                                       "__gcov* __aarch64_* __udiv* __umod* __div* __mod* __mul* __add* "
                                       "__sub* __pow* __float* __fix* __extend* __trunc* "
                                       "__popcount* __gnu_h2f_ieee __gnu_f2h_ieee";

static const char heap_symbols[] =
    "malloc calloc realloc aligned_alloc posix_memalign memalign strdup _Znw* _Zna* "
    "__cxa_allocate_exception";

static const struct {
    const char *symbol, *problem;
} markers[] = {
    {"abele_marks_assembly", "it uses IPU assembly, which cannot run on a CPU; put the assembly under "
                             "`#ifdef __IPU__`, with C++ beside it"},
    {"abele_marks_fp8", "it computes with FP8 (quarter) values, which Abele can only copy"},
    {"abele_marks_no_compute",
     "it has no compute() to call; a MultiVertex's takes the worker's number, and any other's takes nothing"},
};

typedef struct judge {
    ab_arena *arena;
    bool has_outer_assembly;
    void *math_library, *cpp_library; /* the first includes the C library; the second is opened on demand */
} judge;

static void *cpp_symbol(judge *j, const char *symbol)
{
    if (!j->cpp_library)
        j->cpp_library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    return j->cpp_library ? dlsym(j->cpp_library, symbol) : NULL;
}

static const char *readable(judge *j, const char *symbol)
{
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;
    if (ab_starts_with(symbol, "_Z"))
        *(void **)&demangle = cpp_symbol(j, "__cxa_demangle");
    int status;
    char *name = demangle ? demangle(symbol, NULL, NULL, &status) : NULL;
    return name ? ab_arena_adopt(j->arena, name) : symbol;
}

static bool is_pure_math(void *address, const char *symbol)
{
    Dl_info place;
    return dladdr(address, &place) && strstr(place.dli_fname, "/libm.") && !ab_is_listed(symbol, "fe*");
}

/* Of the C++ library: type information, and the failures of its checked accessors. */
static bool is_harmless_cpp(const char *symbol)
{
    return ab_is_listed(symbol, "_ZTI* _ZTVN10__cxxabiv1*") || strstr(symbol, "__throw_") ||
           strstr(symbol, "assert_fail");
}

static void judge_external(judge *j, const char *symbol, ab_codelet_type *type)
{
    for (size_t i = 0; i < AB_COUNT_OF(markers); i++)
        if (ab_same(symbol, markers[i].symbol))
            ab_type_refuse(type, ABELE_ERROR_UNSUPPORTED, markers[i].problem);
    if (ab_starts_with(symbol, "__builtin_ipu_"))
        ab_type_refuse(
            type, ABELE_ERROR_UNSUPPORTED,
            ab_arena_format(j->arena,
                            "it calls %s, which needs IPU hardware; put the call under `#ifdef __IPU__`",
                            symbol));
    if (ab_is_listed(symbol, heap_symbols))
        ab_type_refuse(
            type, ABELE_ERROR_LINK,
            ab_arena_format(
                j->arena,
                "undefined symbol '%s': a codelet has no heap and no exceptions; use a field or the stack",
                readable(j, symbol)));
    if (type->problem_code != ABELE_OK || ab_is_listed(symbol, harmless_symbols))
        return;

    const bool is_cpp = ab_is_listed(symbol, "_Z* __cxa_* __dynamic_cast");
    void *address = is_cpp ? cpp_symbol(j, symbol) : dlsym(j->math_library, symbol);
    if (!address)
        ab_type_refuse(
            type, ABELE_ERROR_LINK,
            ab_arena_format(j->arena, "undefined symbol '%s'; %s", readable(j, symbol),
                            j->has_outer_assembly
                                ? "if the file's IPU assembly defines it, it needs a version in C++"
                                : AB_LINK_ADVICE));
    else if (is_cpp ? !is_harmless_cpp(symbol) : !is_pure_math(address, symbol))
        type->public.traits |= AB_TRAIT_IN_ORDER;
}

static void judge_reach(judge *j, const ab_reach *reach, ab_codelet_type *type)
{
    /* What no linking can cure is the better reason to give. */
    for (size_t i = 0; i < reach->externals.count; i++)
        if (ab_is_listed(reach->externals.items[i], "abele_marks_* __builtin_ipu_*"))
            judge_external(j, reach->externals.items[i], type);
    for (size_t i = 0; i < reach->externals.count; i++)
        judge_external(j, reach->externals.items[i], type);

    for (size_t i = 0; i < reach->thread_locals.count; i++) {
        const char *name = reach->thread_locals.items[i];
        type->uses_context |= ab_same(name, "abele_worker_context");
        if (ab_same(name, "abele_worker_context"))
            type->public.traits |= AB_TRAIT_RANDOM;
        else if (ab_same(name, "abele_clock_context"))
            type->public.traits |= AB_TRAIT_IN_ORDER;
        else if (ab_is_listed(name, "abele_tile_context abele_accumulators"))
            type->uses_context = true;
        else
            ab_type_refuse(type, ABELE_ERROR_UNSUPPORTED,
                           ab_arena_format(j->arena,
                                           "it uses the thread-local variable '%s'; use a plain global, of "
                                           "which each tile has its own",
                                           readable(j, name)));
    }
    if (reach->has_globals)
        type->public.traits |= AB_TRAIT_GLOBALS;
}

/* One type may leave a pointer to a function in a global, and another call it. */
static void share_through_globals(ab_codelet_types *types, ab_codelet_type common)
{
    const unsigned shared = AB_TRAIT_IN_ORDER | AB_TRAIT_RANDOM;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < types->count; i++) {
            ab_codelet_type *type = &types->items[i];
            if (type->public.traits & AB_TRAIT_GLOBALS && type->problem_code == ABELE_OK) {
                type->public.traits |= common.public.traits |= type->public.traits & shared;
                type->uses_context = common.uses_context |= type->uses_context;
            }
        }
}

void ab_find_traits(ab_reach_graph *graph, bool has_outer_assembly, ab_arena *arena, ab_codelet_types *types)
{
    judge j = {arena, has_outer_assembly, dlopen(LIBM_SO, RTLD_LAZY), NULL};
    ab_codelet_type loading = {0};
    const ab_reach constructors = ab_reach_from_constructors(graph);
    judge_reach(&j, &constructors, &loading);
    loading.public.traits &= ~(unsigned)AB_TRAIT_GLOBALS;
    if (loading.public.traits & AB_TRAIT_RANDOM)
        ab_type_refuse(&loading, ABELE_ERROR_UNSUPPORTED,
                       "it draws random numbers, which only a running vertex can");

    for (size_t i = 0; i < types->count; i++) {
        ab_codelet_type *type = &types->items[i];
        if (type->problem_code != ABELE_OK)
            continue;
        const ab_reach reach = ab_reach_from(graph, ab_entry_symbol(arena, type));
        judge_reach(&j, &reach, type);
        /* Each source was examined alone, and another's function may cast const away. */
        if (reach.calls_other_object && type->lends_inputs)
            type->public.traits |= AB_TRAIT_WRITES_INPUTS;
        if (loading.problem_code != ABELE_OK)
            ab_type_refuse(type, loading.problem_code,
                           ab_arena_format(arena, "in the constructor of a global, %s", loading.problem));
    }
    share_through_globals(types, loading);

    if (j.math_library)
        dlclose(j.math_library);
    if (j.cpp_library)
        dlclose(j.cpp_library);
    dlerror();
}
