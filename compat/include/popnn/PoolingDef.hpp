// The kinds of pooling.
#ifndef ABELE_POPNN_POOLING_DEF_HPP
#define ABELE_POPNN_POOLING_DEF_HPP

namespace popnn {

enum class PoolingType { MAX, AVG, SUM };

} // namespace popnn

#endif
