// The optimizers' constructors that know of Parameters. The rest of them lies among the ops.
#include <ingot/optimizer.hpp>
#include <ingot/parameters.hpp>

namespace ingot {

AdamW::AdamW(const Parameters& parameters, const AdamWOptions& options) : AdamW{parameters.trainable(), options} {}

Sgd::Sgd(const Parameters& parameters, const SgdOptions& options) : Sgd{parameters.trainable(), options} {}

}  // namespace ingot
