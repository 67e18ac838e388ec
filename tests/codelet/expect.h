/* Codelets that check themselves. */
#ifndef TESTS_CODELET_EXPECT_H
#define TESTS_CODELET_EXPECT_H

#include "codelet/rig.h"

/* Put before a vertex whose field is Output<int> out, which then gives the number of its first false EXPECT,
 * or -1 if it reaches DONE. `opaque` keeps the compiler from working a result out, and `has` compares all
 * lanes. */
#define EXPECTING                                                                                            \
    "#define EXPECT(...) if (++*out, !(__VA_ARGS__)) return;\n"                                              \
    "#define DONE *out = -1\n"                                                                               \
    "#define IS(T, ...) (__is_same(T, decltype(__VA_ARGS__)))\n"                                             \
    "template <class T> T opaque(T value) { volatile T copy = value; return copy; }\n"                       \
    "template <class V, class... T> bool has(V v, T... lanes)\n"                                             \
    "{ int i = 0; return sizeof...(T) == __builtin_vectorelements(V) && ((v[i++] == lanes) && ...); }\n"

enum { EXPECTATIONS_MET = -1 };

#endif
