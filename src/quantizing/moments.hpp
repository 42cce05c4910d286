#pragma once

#include <cstdint>
#include <vector>

#include "ops/quantized_matrix.hpp"
#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// The second moments of the inputs of a matrix, or of each matrix of a stack.
class Moments {
 public:
  /// Takes the operands of a Linear or an ExpertProduct, once they have their values.
  void add(const ops::Node& product);

  /// Those of another use of the same matrix.
  void add(const Moments& other);

  ops::InputMoments for_rounding(const Matrix& matrix, std::int64_t index) const;

 private:
  struct Sum {
    void add(const Sum& other);

    Tensor products;  ///< Null while there are no rows.
    std::int64_t rows = 0;
  };

  std::vector<Sum> sums_;
  bool shares_inputs_ = false;  ///< The experts choose among the same rows.
  mutable Sum of_all_;
};

}  // namespace ingot::quantizing
