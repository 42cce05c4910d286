// The ops that gather gradients and change weights.
#include <algorithm>
#include <cstring>
#include <functional>

#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"

namespace ingot::cpu {
namespace {

void add_into(float* total, const float* part, std::int64_t count) {
  std::transform(total, total + count, part, total, std::plus{});
}

}  // namespace

void lower(const ops::Zeros& /*op*/, const ops::Node& node, Tasks& tasks) {
  float* out = data_of(node.outputs[0]);
  tasks.push_back(for_each_run(node.outputs[0].shape().count(),
                               [=](Interval run) { std::fill_n(out + run.begin, run.size(), 0.0F); }));
}

void lower(const ops::AddRuns& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* part = data_of(in.part);
  float* total = data_of(node.outputs[0]);
  tasks.push_back(for_each_part_of_row(in.part.shape().count(), op.length, [=](std::int64_t run, Interval within) {
    add_into(total + op.offset + run * op.stride + within.begin, part + run * op.length + within.begin, within.size());
  }));
}

void lower(const ops::AddRows& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* rows = data_of(in.rows);
  const auto* ids = data_of<std::int32_t>(in.ids);
  float* table = data_of(node.outputs[0]);
  const std::int64_t count = in.ids.shape().count();
  const std::int64_t height = node.outputs[0].shape()[0];
  const std::int64_t width = node.outputs[0].shape()[1];
  // Each row of the table belongs to one piece, so its terms are added in order.
  tasks.push_back({pieces_for(count, width), [=](const Piece& piece) {
                     for (std::int64_t i = 0; i < count; ++i) {
                       const bool names_row = ids[i] >= 0 && ids[i] < height && ids[i] != op.skipped;
                       if (!names_row || ids[i] % piece.count != piece.index) continue;
                       add_into(table + ids[i] * width, rows + i * width, width);
                     }
                   }});
}

void lower(const ops::Squares& /*op*/, const ops::Node& node, Tasks& tasks) {
  constexpr std::int64_t length = ops::Squares::run;
  std::vector<std::span<const float>> runs;
  for (const Tensor& input : node.inputs) {
    const float* x = data_of(input);
    const std::int64_t count = input.shape().count();
    for (std::int64_t i = 0; i < count; i += length) runs.emplace_back(x + i, std::min(length, count - i));
  }
  float* out = data_of(node.outputs[0]);
  tasks.push_back(for_each(std::ssize(runs), length,
                           [=, sum = kernels().training.sum_of_squares](std::int64_t i) { out[i] = sum(runs[i]); }));
}

void lower(const ops::Update& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const float* gradient = data_of(in.gradient);
  const std::byte* shared = bytes_of(in.controls);
  const auto changed = [&](std::size_t i) { return i < node.outputs.size() ? data_of(node.outputs[i]) : nullptr; };
  tasks.push_back(
      for_each_run(in.gradient.shape().count(), [=, weight = changed(0), mean = changed(1), square = changed(2),
                                                 update = kernels().training.update](Interval run) {
        StepControls controls;
        std::memcpy(&controls, shared, sizeof controls);
        if (controls.proceeds == 0) return;
        const auto part = [&](float* whole) { return whole ? whole + run.begin : nullptr; };
        update(op, controls, {gradient + run.begin, part(weight), part(mean), part(square), run.size()});
      }));
}

}  // namespace ingot::cpu
