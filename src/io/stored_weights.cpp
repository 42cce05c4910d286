#include "io/stored_weights.hpp"

#include <utility>

#include "base/fail.hpp"

namespace ingot::io {

StoredWeights plain_weights(Checkpoint checkpoint) {
  StoredWeights weights;
  for (auto& [name, tensor] : checkpoint) weights.emplace(name, StoredWeight{std::move(tensor)});
  return weights;
}

StoredWeight quantized_weight(StoredTensor described, ops::EncodedSource source) {
  source.read = [read = std::move(source.read), file = described.file, name = described.name](std::int64_t first,
                                                                                              std::int64_t count) {
    quantized::EncodedRows rows = read(first, count);
    if (!rows.is_finite()) {
      fail(ErrorCode::bad_file, "{}: \"{:.200}\" has a weight that is not finite, in its rows {} to {}",
           file->path().string(), name, first, first + count - 1);
    }
    return rows;
  };
  described.type.reset();
  described.type_name = source.layout.format().name;
  described.shape = source.shape;
  return {std::move(described), std::move(source), /*rows_are_outputs=*/true};
}

StoredWeight held_as_f16(const StoredTensor& matrix) {
  const quantized::Layout layout{quantized::Code::f16, matrix.shape[-1]};
  const auto read = [=](std::int64_t first, std::int64_t count) {
    quantized::EncodedRows rows{layout, count};
    matrix.read_padded_rows(first, count, rows.codes);
    return rows;
  };
  return quantized_weight(matrix, {matrix.shape, layout, read});
}

}  // namespace ingot::io
