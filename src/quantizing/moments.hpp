#pragma once

#include <cstdint>
#include <vector>

#include "ops/quantized_matrix.hpp"
#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// The second moments of the inputs of a matrix, or of each matrix of a stack.
class Moments {
 public:
  /// Takes the operands of a Linear or an ExpertProduct, once they have their values. An expert's error counts by its
  /// share of the token, so `shares` [tokens, chosen] weigh its inputs, unless they are null.
  void add(const ops::Node& product, const Tensor& shares);

  /// Those of another use of the same matrix.
  void add(const Moments& other);

  ops::InputMoments for_rounding(const Matrix& matrix, std::int64_t index) const;

 private:
  struct Sum {
    void add(const Sum& other);

    /// As many rows of one weight would tell as much.
    double rows() const { return weight > 0 ? weight * weight / squared_weight : 0; }

    /// The same moments, with the weight of so many rows.
    Sum counting_for(double count) const;

    Tensor products;    ///< Null while there is no weight.
    double weight = 0;  ///< This and the next are sums over the rows.
    double squared_weight = 0;
  };

  std::vector<Sum> sums_;
  bool shares_inputs_ = false;  ///< The experts choose among the same rows.
  mutable Sum of_all_;
};

}  // namespace ingot::quantizing
