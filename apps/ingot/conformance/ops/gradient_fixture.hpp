#pragma once

#include <ingot/tape.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/network_reference.hpp"

// In this namespace, a function that calls ops by their plain names takes Tensors or Arrays.
namespace ingot::conformance::reference {

/// x where it is a Tensor, and its values where it is an Array.
template <class Kind>
Kind like(const Kind& /*kind*/, const Tensor& x) {
  return Kind{x};
}

class GradientKernel : public OpFixture {
 protected:
  /// The loss weights each element of `function(operands)` at random.
  template <class Function>
  void expect_gradients(const std::vector<Shape>& shapes, const Function& function) {
    std::vector<Tensor> operands;
    operands.reserve(shapes.size());
    for (const Shape& shape : shapes)
      operands.push_back(trainable(random.reals(shape), std::to_string(operands.size())));
    const Tape tape;
    const Tensor result = function(operands);
    const Tensor weights = random.reals(result.shape());
    const Gradients gradients = tape.gradients(sum(result * weights));

    std::vector<Array> point(operands.begin(), operands.end());
    const Array exact_weights{weights};
    expect_close(result, roughly(function(point)));
    const auto loss = [&] { return sum(multiply(function(point), exact_weights))[0]; };
    expect_equal(gradients.size(), shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Note note{fmt::format("operand {}", i)};
      expect_close(gradients.at(std::to_string(i)), roughly(central_differences(point[i], loss)));
    }
  }

 private:
  /// No path through these functions and back takes more than 64 roundings, each of a partial sum of about the size of
  /// the largest result, or of an operand.
  static Expected roughly(const Array& exact) {
    double largest = 1;
    for (const double value : exact.values) largest = std::max(largest, std::abs(value));
    Expected expected{exact, 0};
    std::ranges::fill(expected.tolerance.values, 64 * f32_unit * largest);
    return expected;
  }

  /// They are within 1e-9.
  static Array central_differences(Array& operand, const std::function<double()>& loss) {
    constexpr double step = 0x1p-17;
    Array slopes{operand.shape};
    for (std::int64_t i = 0; i < operand.size(); ++i) {
      const double centre = operand[i];
      operand[i] = centre + step;
      const double above = loss();
      operand[i] = centre - step;
      slopes[i] = (above - loss()) / (2 * step);
      operand[i] = centre;
    }
    return slopes;
  }
};

}  // namespace ingot::conformance::reference
