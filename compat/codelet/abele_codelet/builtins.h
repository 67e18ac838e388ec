/* The IPU's builtins that mean something on any processor, for C and C++ alike. Abele declares any other
 * __builtin_ipu_ name that a source uses, and refuses the vertex types that reach it. */
#ifndef ABELE_CODELET_BUILTINS_H
#define ABELE_CODELET_BUILTINS_H

/* They are the compiler's own, so a source's warning flags are not for them. */
#pragma clang system_header

#include <abele_codelet/builtins/accumulators.h>
#include <abele_codelet/builtins/arithmetic.h>
#include <abele_codelet/builtins/bits.h>
#include <abele_codelet/builtins/random.h>
#include <abele_codelet/builtins/registers.h>

#ifdef __cplusplus
#include <abele_codelet/builtins/quarters.hpp>
#include <abele_codelet/ipu_types.h>
#include <abele_codelet/math.hpp>
#endif

#endif
