// GPTQ and AWQ. A weight is its group's scale times its code less the group's zero. All three lie transposed: `scales`
// is [groups, out], and `qzeros` the same with the outputs packed into words. GPTQ's `qweight` is [in, out] with the
// inputs packed, and AWQ's with the outputs packed.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/fail.hpp"
#include "io/quantized/checkpoints.hpp"

namespace ingot::io {
namespace {

/// The columns [first, first + count) of each row of a matrix of words.
std::vector<std::uint32_t> read_word_columns(const StoredTensor& matrix, std::int64_t first, std::int64_t count) {
  std::vector<std::uint32_t> words(matrix.shape[0] * count);
  for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
    matrix.read_bytes((row * matrix.shape[1] + first) * sizeof(std::uint32_t),
                      std::as_writable_bytes(std::span{words}.subspan(row * count, count)));
  }
  return words;
}

class IntegerMatrix {
 public:
  IntegerMatrix(Assembly& assembly, const std::string& stem, const IntegerPacking& packing)
      : packing_{packing},
        per_word_{32 / packing.bits},
        codes_{assembly.take(stem + ".qweight")},
        zeros_{assembly.take(stem + ".qzeros", codes_)},
        scales_{assembly.take(stem + ".scales", codes_)} {
    if (codes_.type != ElementType::i32 || codes_.shape.rank() != 2 || codes_.shape.count() == 0) reject_form(codes_);
    shape_ = {codes_.shape[1] * (packing.is_awq ? per_word_ : 1), codes_.shape[0] * (packing.is_awq ? 1 : per_word_)};
    group_ = packing.group == 0 ? shape_[1] : std::min(packing.group, shape_[1]);
    const std::int64_t groups = divide_up(shape_[1], group_);
    require_form(zeros_, ElementType::i32, {groups, divide_up(shape_[0], per_word_)});
    // A word of the layout has room for the zero only beside a scale of 16 bits.
    require_form(scales_, scales_.type == ElementType::bf16 ? ElementType::bf16 : ElementType::f16,
                 {groups, shape_[0]});
    layout_ = {packing.bits == 4 ? quantized::Code::int4 : quantized::Code::int8, shape_[1],
               span_within(group_, shape_[1], codes_)};
    if (assembly.rest().contains(stem + ".g_idx")) order_by_group(assembly.take(stem + ".g_idx"));
  }

  void add_to(Assembly& assembly, const std::string& name) const {
    assembly.add(name, {codes_, zeros_, scales_},
                 {.shape = shape_, .layout = layout_, .read = *this, .column_order = order_});
  }

  quantized::EncodedRows operator()(std::int64_t first, std::int64_t count) const {
    quantized::EncodedRows rows{layout_, count};
    read_codes(first, rows);
    read_groups(first, rows);
    return rows;
  }

 private:
  /// With "desc_act" a group's columns lie anywhere. Put side by side, they are a group like any other.
  void order_by_group(const StoredTensor& stored) {
    require_form(stored, ElementType::i32, {shape_[1]});
    std::vector<std::int32_t> groups(shape_[1]);
    stored.read_bytes(0, std::as_writable_bytes(std::span{groups}));
    order_.resize(groups.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](std::int32_t column) { return std::pair{groups[column], column}; });
    for (std::int64_t i = 0; i < shape_[1]; ++i) {
      if (groups[order_[i]] == i / group_) continue;
      fail(ErrorCode::bad_file, "{}: \"{:.200}\" does not give each group {} columns", stored.file->path().string(),
           stored.name, group_);
    }
    if (std::ranges::is_sorted(order_)) order_.clear();
  }

  /// AWQ has the even places in the low half of a word, and the odd ones in the high half.
  std::uint8_t field(std::uint32_t word, std::int64_t index) const {
    const std::int64_t place = index & (per_word_ - 1);
    const std::int64_t shift = packing_.is_awq ? place / 2 * 4 + place % 2 * 16 : place * packing_.bits;
    return static_cast<std::uint8_t>(word >> shift & ((1U << packing_.bits) - 1));
  }

  /// The words that hold some outputs, for each row of a matrix whose outputs are packed, and how many those are.
  std::pair<std::vector<std::uint32_t>, std::int64_t> words_of_outputs(const StoredTensor& matrix, std::int64_t first,
                                                                       std::int64_t count) const {
    const std::int64_t width = divide_up(first + count, per_word_) - first / per_word_;
    return {read_word_columns(matrix, first / per_word_, width), width};
  }

  void read_codes(std::int64_t first, quantized::EncodedRows& rows) const {
    const auto [words, width] = packing_.is_awq ? words_of_outputs(codes_, first, rows.count)
                                                : std::pair{read_word_columns(codes_, first, rows.count), rows.count};
    const int word_shift = std::countr_zero(static_cast<std::uint64_t>(per_word_));
    std::vector<std::uint8_t> codes(layout_.groups * quantized::group_size);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::int64_t own_word = (first + row) / per_word_ - first / per_word_;
      for (std::int64_t i = 0; i < shape_[1]; ++i) {
        const std::int64_t column = order_.empty() ? i : order_[i];
        codes[i] = packing_.is_awq ? field(words[column * width + own_word], first + row)
                                   : field(words[(column >> word_shift) * width + row], column);
      }
      rows.set_codes(row, codes);
    }
  }

  void read_groups(std::int64_t first, quantized::EncodedRows& rows) const {
    const auto [zeros, width] = words_of_outputs(zeros_, first, rows.count);
    for (std::int64_t span = 0; span < layout_.spans() && span << layout_.span_shift < shape_[1]; ++span) {
      const std::int64_t group = (span << layout_.span_shift) / group_;
      const std::vector<float> scales = read_floats(scales_, group * shape_[0] + first, rows.count);
      for (std::int64_t row = 0; row < rows.count; ++row) {
        const std::uint32_t zero =
            field(zeros[group * width + (first + row) / per_word_ - first / per_word_], first + row);
        rows.set_span(
            row, span,
            std::bit_cast<std::uint32_t>(scales[row]) | ((zero + packing_.zero_shift) & ((1U << packing_.bits) - 1)));
      }
    }
  }

  IntegerPacking packing_;
  std::int64_t per_word_;
  StoredTensor codes_;
  StoredTensor zeros_;
  StoredTensor scales_;
  Shape shape_;
  std::int64_t group_ = 0;
  quantized::Layout layout_;
  std::vector<std::int32_t> order_;
};

}  // namespace

void assemble_integers(Assembly& assembly, const IntegerPacking& packing) {
  for (const std::string& stem : assembly.stems_before(".qweight")) {
    IntegerMatrix{assembly, stem, packing}.add_to(assembly, stem + ".weight");
    assembly.excuse_zeros(stem + ".bias");  // AutoGPTQ saves one for every matrix.
  }
}

}  // namespace ingot::io
