/* In the libc++ of Graphcore's compiler, <algorithm>, <array> and <memory> include these, and codelets count
 * on it. The headers of those names in std/ do the same for libstdc++. */
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <utility>
