// Copying ranges of entries that are known only at run time. See abele_popops_copy_ranges.
#ifndef ABELE_POPOPS_SEQUENCE_SLICE_HPP
#define ABELE_POPOPS_SEQUENCE_SLICE_HPP

#include <abele/popops.h>
#include <poputil/DebugInfo.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline void sequenceSlice(poplar::Graph &, const poplar::Tensor &from, const poplar::Tensor &to,
                          const poplar::Tensor &lengths, const poplar::Tensor &fromOffsets,
                          const poplar::Tensor &toOffsets, bool zeroUnused, poplar::program::Sequence &steps,
                          const poplar::DebugContext &context = {})
{
    abele_program *work = abele_popops_copy_ranges(to.toAbele(), from.toAbele(), lengths.toAbele(),
                                                   fromOffsets.toAbele(), toOffsets.toAbele());
    if (!work) {
        abele_error error;
        abele_error_take(&error);
        throw poplar::graph_connection_error(error.message);
    }
    if (zeroUnused)
        work = abele_program_append(abele_op_fill(to.toAbele(), abele::compat::valuesOf(0)), work);
    abele::compat::addWork(steps, work, context);
}

} // namespace popops

#endif
