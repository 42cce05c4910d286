// Products of two plain matrices. The first is put into rows of the tiles' type once, if it is not in them. The result
// is then cut into bands of rows and strips of columns. Each element is one thread's sum, in an order that the cut does
// not change.
#include <algorithm>

#include "ops/cpu/lowering.hpp"
#include "ops/cpu/plain_product.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

bool is_narrowed(const ops::Matmul& op) { return op.depth > 0 && narrows(op.precision); }

/// Of a row of the workspace. It holds whole lines, and an odd number of them, so that rows share no sets of a cache.
std::int64_t prepared_stride(const ops::Matmul& op) {
  const std::int64_t per_line = panel_rows * (is_narrowed(op) ? 2 : 1);
  return (divide_up(op.depth, per_line) | 1) * per_line;
}

Task narrowing_task(const ops::Matmul& op, const float* a, Rows<BFloat16> out) {
  return for_each(op.batch * op.rows, op.depth,
                  [=, narrow = kernels().narrow](std::int64_t row) { narrow(a + row * op.depth, out[row], op.depth); });
}

Task transposing_task(const ops::Matmul& op, const float* a, std::byte* workspace) {
  constexpr std::int64_t side = 128;
  const std::int64_t bands = divide_up(op.rows, side);
  const std::int64_t runs = divide_up(op.depth, side);
  const std::int64_t stride = prepared_stride(op);
  const bool narrowed = is_narrowed(op);
  return for_each_block(op.batch * bands * runs, [=, &path = kernels()](std::int64_t item, std::byte* scratch) {
    const std::int64_t matrix = item / runs / bands;
    const std::int64_t row = item / runs % bands * side;
    const std::int64_t k = item % runs * side;
    const std::int64_t rows = std::min(op.rows - row, +side);
    const std::int64_t depth = std::min(op.depth - k, +side);
    const std::int64_t place = (matrix * op.rows + row) * stride + k;
    const Rows<float> square = narrowed ? Rows<float>{reinterpret_cast<float*>(scratch), side + panel_rows}
                                        : Rows<float>{reinterpret_cast<float*>(workspace) + place, stride};
    path.transpose_words(a + (matrix * op.depth + k) * op.rows + row, op.rows, square.data, square.stride, depth, rows);
    for (std::int64_t i = 0; narrowed && i < rows; ++i) {
      path.narrow(square[i], reinterpret_cast<BFloat16*>(workspace) + place + i * stride, depth);
    }
  });
}

struct Cut {
  std::int64_t strip;  ///< Columns.
  std::int64_t strips;
  std::int64_t bands;
};

/// Each band packs the strip anew, so bands are tall unless threads would be idle.
Cut cut_for(const ops::Matmul& op) {
  constexpr std::int64_t tallest = 512;
  constexpr std::int64_t shortest = 48;
  const std::int64_t threads = cpu_threads();
  const auto with = [&](std::int64_t strip, std::int64_t bands) {
    return Cut{strip, divide_up(op.columns, strip), bands};
  };
  const auto is_balanced = [&](const Cut& cut) {
    const std::int64_t pieces = op.batch * cut.strips * cut.bands;
    return pieces >= 8 * threads || (pieces % threads == 0 && cut.strips * cut.strip - op.columns < panel_rows);
  };
  Cut cut = with(cached_columns, divide_up(op.rows, tallest));
  if (!is_balanced(cut)) cut = with(cached_columns / 2, cut.bands);
  while (!is_balanced(cut) && op.rows / (2 * cut.bands) >= shortest) cut.bands *= 2;
  return cut;
}

}  // namespace

Tensor matmul_workspace(const ops::Node& node) {
  const auto& op = std::get<ops::Matmul>(node.op);
  const bool narrowed = is_narrowed(op);
  return tensor::placeholder({op.batch, op.rows, narrowed || op.a_transposed ? prepared_stride(op) : 0},
                             narrowed ? ElementType::bf16 : ElementType::f32, node.device());
}

void lower(const ops::Matmul& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  if (node.outputs[0].shape().count() == 0) return;
  const float* a = data_of(in.a);
  const Tensor& workspace = node.outputs[1];
  PlainProduct whole{.b_transposed = op.b_transposed,
                     .addend = {data_of(in.bias), 0},
                     .out = {data_of(node.outputs[0]), op.columns},
                     .depth = op.depth};
  if (op.b_packed) {
    whole.packed_b = {bytes_of(in.b), ElementType::bf16, op.columns};
  } else {
    whole.b = {data_of(in.b), op.b_transposed ? op.depth : op.columns};
  }
  if (is_narrowed(op)) {
    const Rows<BFloat16> rows{data_of<BFloat16>(workspace), prepared_stride(op)};
    whole.narrowed = rows;
    if (!op.a_transposed) tasks.push_back(narrowing_task(op, a, rows));
  } else {
    whole.x = op.a_transposed ? Rows<const float>{data_of(workspace), prepared_stride(op)} : Rows{a, op.depth};
  }
  if (op.a_transposed) tasks.push_back(transposing_task(op, a, bytes_of(workspace)));

  const Cut cut = cut_for(op);
  tasks.push_back(for_each_block(op.batch * cut.bands * cut.strips, [=](std::int64_t item, std::byte* scratch) {
    const std::int64_t matrix = item / cut.strips / cut.bands;
    const Interval band = share(op.rows, item / cut.strips % cut.bands, cut.bands);
    const std::int64_t row = matrix * op.rows + band.begin;
    const std::int64_t column = item % cut.strips * cut.strip;
    PlainProduct part = whole;
    part.x = whole.x.from(row, 0);
    part.narrowed = whole.narrowed.from(row, 0);
    part.b = op.b_transposed ? whole.b.from(matrix * op.columns + column, 0) : whole.b.from(matrix * op.depth, column);
    if (op.b_packed) part.packed_b = whole.packed_b.from(0, column);
    part.addend = whole.addend.from(0, column);
    part.out = whole.out.from(row, column);
    part.rows = band.size();
    part.columns = std::min(cut.strip, op.columns - column);
    part.following_columns = std::min(cut.strip, op.columns - column - part.columns);
    multiply_plain(part, scratch);
  }));
}

}  // namespace ingot::cpu
