/* How builtins are defined. Most have a name for each instruction, such as __builtin_ipu_f32v2max, and one
 * that is overloaded for all of them, such as __builtin_ipu_max. */
#ifndef ABELE_CODELET_BUILTINS_DEFINE_H
#define ABELE_CODELET_BUILTINS_DEFINE_H

#include <abele_codelet/types.h>

/* A debugger steps over a builtin, and a fault in one is reported at the line of its call. */
#define ABELE_BUILTIN static inline __attribute__((always_inline, nodebug, unused))
#define ABELE_OVERLOAD ABELE_BUILTIN __attribute__((overloadable))

/* An integer converts as readily to a vector as to a float. This makes it the float. */
#define ABELE_TIE_f32 __attribute__((enable_if(1, "")))
#define ABELE_TIE_f32v2
#define ABELE_TIE_f16v2
#define ABELE_TIE_f16v4

#define ABELE_UNPACK(...) __VA_ARGS__
#define ABELE_BOTH_NAMES(Result, instruction, name, tie, parameters, ...)                                    \
    ABELE_BUILTIN Result __builtin_ipu_##instruction(ABELE_UNPACK parameters)                                \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }                                                                                                        \
    ABELE_OVERLOAD Result __builtin_ipu_##name(ABELE_UNPACK parameters) tie                                  \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }

/* The usual case, where the instruction's name is its operands' form and then the overloaded name. */
#define ABELE_INSTRUCTION(Result, form, name, parameters, ...)                                               \
    ABELE_BOTH_NAMES(Result, form##name, name, ABELE_TIE_##form, parameters, __VA_ARGS__)

#define ABELE_BITS_AS(T, ...) __builtin_bit_cast(T, __VA_ARGS__)

#endif
