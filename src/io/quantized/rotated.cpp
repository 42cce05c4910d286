#include "io/quantized/rotated.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "io/quantized/checkpoints.hpp"

namespace ingot::io {
namespace {

/// That of a stack, or of one matrix, with these last axes.
Shape for_each_matrix(const Shape& like, int own_rank, std::initializer_list<std::int64_t> last) {
  std::vector<std::int64_t> sizes{like.sizes().begin(), like.sizes().end() - own_rank};
  sizes.insert(sizes.end(), last);
  return Shape{sizes};
}

std::vector<quantized::Column> read_columns(const StoredTensor& spreads, const StoredTensor& means,
                                            std::int64_t matrix) {
  const std::int64_t depth = spreads.shape[-1];
  const std::vector<float> own_spreads = read_floats(spreads, matrix * depth, depth);
  const std::vector<float> own_means = read_floats(means, matrix * depth, depth);
  std::vector<quantized::Column> columns(round_up(depth, quantized::group_size));
  for (std::int64_t i = 0; i < depth; ++i) {
    if (!std::isfinite(own_spreads[i]) || !std::isfinite(own_means[i])) {
      fail(ErrorCode::bad_file, R"({}: "{:.200}" or "{:.200}" is not finite at column {})",
           spreads.file->path().string(), spreads.name, means.name, i);
    }
    columns[i] = {BFloat16{own_spreads[i]}, BFloat16{own_means[i]}};
  }
  return columns;
}

}  // namespace

void assemble_rotated(Assembly& assembly) {
  for (const std::string& name : assembly.stems_before("_codes")) {
    const StoredTensor codes = assembly.take(name + "_codes");
    const StoredTensor scales = assembly.take(name + "_scales", codes);
    const StoredTensor spreads = assembly.take(name + "_spreads", codes);
    const StoredTensor means = assembly.take(name + "_means", codes);
    if (codes.shape.rank() < 3 || spreads.shape.rank() == 0) reject_form(codes);
    const auto* code = std::ranges::find(quantized::rotated_codes, codes.shape[-1], [](quantized::Code own) {
      return format_of(own).bits * quantized::group_size / 8;
    });
    if (code == quantized::rotated_codes.end()) reject_form(codes);
    const std::int64_t rows = codes.shape[-3];
    const std::int64_t depth = spreads.shape[-1];
    const quantized::Layout layout{*code, depth};
    require_form(codes, ElementType::u8, codes.shape.with(-2, layout.groups));
    require_form(scales, ElementType::bf16, for_each_matrix(codes.shape, 3, {rows, layout.groups}));
    for (const StoredTensor& part : {spreads, means})
      require_form(part, ElementType::bf16, for_each_matrix(codes.shape, 3, {depth}));
    const auto read = [=](std::int64_t first, std::int64_t count) {
      quantized::EncodedRows own{layout, count};
      codes.read_bytes(first * layout.code_bytes(), own.codes);
      scales.read_padded_rows(first, count, own.span_entries);
      if (!own.has_short_strands()) {
        fail(ErrorCode::bad_file, R"({}: "{:.200}" has a strand that is too long, in its rows {} to {})",
             codes.file->path().string(), codes.name, first, first + count - 1);
      }
      return own;
    };
    assembly.add(name, {codes, scales, spreads, means},
                 {for_each_matrix(codes.shape, 3, {rows, depth}), layout, read,
                  [=](std::int64_t matrix) { return read_columns(spreads, means, matrix); }});
  }
}

NamedTensors saved_form_of(const std::string& name, const Tensor& packed) {
  const ops::EncodedSource source = ops::encoded_source_of(packed);
  const Shape& shape = packed.shape();
  const std::int64_t matrices = shape.count() / shape[-2] / shape[-1];
  quantized::EncodedRows all{source.layout, matrices * shape[-2]};
  std::vector<BFloat16> spreads;
  std::vector<BFloat16> means;
  for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
    all.place(matrix * shape[-2], source.read(matrix * shape[-2], shape[-2]));
    const std::vector<quantized::Column> columns = source.read_columns(matrix);
    std::ranges::transform(std::span{columns}.first(shape[-1]), std::back_inserter(spreads),
                           &quantized::Column::spread);
    std::ranges::transform(std::span{columns}.first(shape[-1]), std::back_inserter(means), &quantized::Column::mean);
  }
  const DeviceScope scope{Device::cpu()};
  const std::int64_t groups = source.layout.groups;
  const std::span codes{reinterpret_cast<const std::uint8_t*>(all.codes.data()), all.codes.size()};
  const std::span scales{reinterpret_cast<const BFloat16*>(all.span_entries.data()),
                         all.span_entries.size() / sizeof(BFloat16)};
  return {
      {name + "_codes", Tensor::from(codes, for_each_matrix(shape, 1, {groups, source.layout.code_bytes() / groups}))},
      {name + "_scales", Tensor::from(scales, shape.with(-1, groups))},
      {name + "_spreads", Tensor::from(spreads, for_each_matrix(shape, 2, {shape[-1]}))},
      {name + "_means", Tensor::from(means, for_each_matrix(shape, 2, {shape[-1]}))}};
}

}  // namespace ingot::io
