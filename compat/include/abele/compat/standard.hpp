// The standard headers that programs are known to get through Poplar's. Each of those includes this.
#ifndef ABELE_COMPAT_STANDARD_HPP
#define ABELE_COMPAT_STANDARD_HPP

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

namespace abele {
namespace compat {

template <bool condition> using If = typename std::enable_if<condition, int>::type;

} // namespace compat
} // namespace abele

#endif
