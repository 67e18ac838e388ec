// A plan of a CTC loss or search. The work is divided by batch entry, so a plan only records what it is for.
#ifndef ABELE_POPNN_CTC_PLAN_HPP
#define ABELE_POPNN_CTC_PLAN_HPP

#include <abele/popnn_recurrent.h>
#include <poputil/DebugInfo.hpp>
#include <poputil/detail/operators.hpp>

#include <array>
#include <memory>
#include <tuple>

namespace popnn {
namespace ctc {

class Plan {
public:
    enum class Use { NONE, LOSS, SEARCH };

    Plan() = default;

    // The sizes are the steps, the batch, the classes, and the labels or the beam's width.
    Plan(Use use, const poplar::Type &in, const poplar::Type &partials, const poplar::Type &out,
         std::initializer_list<unsigned> sizes)
        : use_(use), in_(in), partials_(partials), out_(out), sizes_(sizes)
    {
    }

    void require(Use use) const
    {
        if (use != use_)
            throw poputil::poplibs_error(std::string("this call needs a plan made by ") +
                                         (use == Use::LOSS ? "popnn::ctc::plan" : "popnn::ctc_infer::plan"));
    }

    // PopLibs writes the least finite half for the logarithm of zero.
    abele_ctc toAbele(const poplar::Tensor &logProbs, const poplar::Tensor &lengths, unsigned blank) const
    {
        if (partials_ == poplar::HALF && logProbs.elementType() == poplar::FLOAT)
            throw poputil::poplibs_error("CTC: a partialsType of half needs an input of half, not float");
        return {sizeof(abele_ctc), logProbs.toAbele(), lengths.flatten().toAbele(), blank, -65504, 0};
    }

    friend bool operator<(const Plan &a, const Plan &b)
    {
        return std::tie(a.use_, a.in_, a.partials_, a.out_, a.sizes_) <
               std::tie(b.use_, b.in_, b.partials_, b.out_, b.sizes_);
    }

    friend bool operator!=(const Plan &a, const Plan &b) { return a < b || b < a; }
    friend bool operator==(const Plan &a, const Plan &b) { return !(a != b); }

    friend std::ostream &operator<<(std::ostream &out, const Plan &plan)
    {
        if (plan.use_ == Use::NONE)
            return out << "no CTC plan\n";
        const bool isLoss = plan.use_ == Use::LOSS;
        return out << (isLoss ? "CTC loss" : "CTC beam search") << " from " << plan.in_ << " to " << plan.out_
                   << ": " << plan.sizes_[0] << " steps, a batch of " << plan.sizes_[1] << ", "
                   << plan.sizes_[2] << " classes, " << plan.sizes_[3] << (isLoss ? " labels\n" : " beams\n");
    }

private:
    Use use_ = Use::NONE;
    poplar::Type in_, partials_, out_;
    std::vector<unsigned> sizes_;
};

} // namespace ctc
} // namespace popnn

#endif
