#pragma once

#include <unordered_set>
#include <utility>
#include <vector>

#include "ops/node.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {

/// Runs or records a node whose shapes are checked, and shows it to the Tape. Returns its first output.
Tensor dispatch(Node node);

/// The same for an op with one new result, on the device of its first input.
Tensor dispatch(std::string_view name, const Op& op, std::vector<Tensor> inputs, const Shape& shape,
                ElementType type = ElementType::f32);

/// The same for several new f32 results.
std::vector<Tensor> dispatch_several(std::string_view name, const Op& op, std::vector<Tensor> inputs,
                                     std::initializer_list<Shape> shapes);

/// Zeros that are made afresh at each run, so that ops may change them in place.
Tensor fresh_zeros(const Shape& shape, Device device);

/// The values of `x` in memory of their own.
Tensor duplicate(const Tensor& x);

/// Takes this thread's nodes for as long as it lives.
class Recording {
 public:
  explicit Recording(Device device);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  void append(Node node);

  /// Throws for a tensor that neither has a value nor will get one here.
  void require_known(const Tensor& tensor) const;

  std::vector<Node> take_nodes() { return std::exchange(nodes_, {}); }

 private:
  Device device_;
  std::vector<Node> nodes_;
  std::unordered_set<const tensor::Storage*> results_;
};

/// Whether a Tape sees this thread's ops. Those that have no gradient in their fused form then take the plain one.
bool is_taped();

/// Called by `dispatch`, and by ops that only make views or change the device.
void show_to_tape(const Node& node);

}  // namespace ingot::ops
