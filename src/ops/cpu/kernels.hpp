#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ops/cpu/integer_operands.hpp"
#include "ops/cpu/layout.hpp"
#include "ops/node.hpp"
#include "ops/step_controls.h"
#include "runtime/cpu/task.hpp"

// The innermost loops, which are all that differs between instruction sets. None allocates, throws or starts a thread.
namespace ingot::cpu {

inline constexpr int max_tile_rows = 6;
inline constexpr int max_tile_panels = 4;

/// Up to this many rows, a tile uses each weight so briefly that memory sets its pace.
inline constexpr int max_prefetching_rows = 4;

/// The processor's own prefetching stops at each page. Asking this far ahead of a stream, into the second-level cache,
/// keeps more lines on their way.
inline constexpr std::int64_t stream_ahead = 8192;

inline void prefetch_lines(const std::byte* first, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += line_bytes) __builtin_prefetch(first + i, /*rw=*/0, /*locality=*/2);
}

/// out = addend + x * weightsᵀ, for a few rows of x and whole panels. The sums stay in registers. Each starts from its
/// addend and takes its terms in order, so neither the size of a tile nor a cut of the depth changes a bit of it.
/// Strides are between rows, in elements.
struct Tile {
  const void* x;  ///< f32, or bf16 for Kernels::dot_tiles.
  std::int64_t x_stride;
  const std::byte* weights;
  std::int64_t panel_bytes;
  std::int64_t depth;
  const float* addend;  ///< May be null, or `out` itself.
  std::int64_t addend_stride;
  float* out;
  std::int64_t out_stride;
  std::int64_t ahead;  ///< How far past each line of weights a tile of few rows prefetches, in bytes.
  /// An integer tile instead prefetches this many bytes with each group, going on from `upcoming`.
  std::int64_t upcoming_bytes;
  const std::byte* upcoming;
  // For a tile over quantized weights as they are stored:
  const std::byte* panel;  ///< The start of the first.
  const quantized::Layout* layout;
  std::int64_t first_group;
};

using TileKernel = void (*)(const Tile&);

/// The same for many rows and columns.
using MatrixKernel = void (*)(const Tile& tile, std::int64_t rows, std::int64_t panels);
inline constexpr std::int64_t matrix_rows = 16;
inline constexpr std::int64_t matrix_depth = 32;

/// Enough independent sums to hide the latency of every multiplier.
inline constexpr int busy_sums = 12;

struct Busy {
  std::int64_t multiplications;
  float result;  ///< Only so that the work is not optimized away.
};

struct TileKernels {
  std::array<int, max_tile_rows> panels{};  ///< The most that one tile covers, indexed by rows - 1.
  /// Indexed by panels - 1, then rows - 1.
  std::array<std::array<TileKernel, max_tile_rows>, max_tile_panels> by_size{};
  /// Runs the tiles' arithmetic on registers alone. May be null.
  Busy (*keep_busy)(std::int64_t rounds) = nullptr;
};

/// Brings a row of x, which is not empty, into the form that a matrix takes. Its groups lie `stride` such groups apart.
using RoundInput = void(std::span<const float> x, const quantized::Format& format, const std::byte* matrix, void* out,
                        std::int64_t stride);

/// Those of one format. Their Tiles count the depth in groups. x is [depth, rows] of what `round_input` makes, and
/// x_stride lies between its groups.
struct FormatKernels {
  using Unpack = void (*)(const quantized::Layout& layout, const std::byte* panel, Interval groups, UnpackedGroup* out);

  RoundInput* round_input = nullptr;
  Unpack unpack = nullptr;
  TileKernels tiles;                  ///< Over unpacked weights.
  TileKernels stored_tiles;           ///< Over panels as they are stored.
  std::int64_t most_stored_rows = 0;  ///< For more rows, unpacking pays.
  MatrixKernel matrices = nullptr;    ///< If it is set: as `tiles` to the bit, for a multiple of `matrix_rows`.
};

class QuantizedKernels {
 public:
  const FormatKernels& operator[](quantized::Code code) const { return by_code_[static_cast<std::size_t>(code)]; }
  FormatKernels& operator[](quantized::Code code) { return by_code_[static_cast<std::size_t>(code)]; }

  /// Sets those of each format of a family to `make.operator()<code>()`.
  template <quantized::Family family, std::size_t index = 0>
  void set(const auto& make) {
    if constexpr (quantized::formats[index].family == family) {
      by_code_[index] = make.template operator()<static_cast<quantized::Code>(index)>();
    }
    if constexpr (index + 1 < quantized::formats.size()) set<family, index + 1>(make);
  }

 private:
  std::array<FormatKernels, quantized::formats.size()> by_code_{};
};

/// For one query: a score near the largest so far, and the sum of exp(score - reference).
struct RunningSoftmax {
  float reference;
  float sum;
};

/// One row of the operands of ops::NormGradient.
struct NormGradientRow {
  const float* x;
  const float* weight;
  const float* gradient;
  float* of_x;
  float* of_weight;
  std::int64_t count;
};

/// A run of the operands of ops::Update. The averages may be null.
struct UpdateRun {
  const float* gradient;
  float* weight;
  float* mean;
  float* square;
  std::int64_t count;
};

struct TrainingKernels {
  float (*maximum)(std::span<const float> x) = nullptr;

  /// Returns the sum of exp(x - shift), and puts each term times `scale` into `out`, which may be null or x itself.
  float (*exponentiate)(std::span<const float> x, float shift, float scale, float* out) = nullptr;

  float (*sum_of_squares)(std::span<const float> x) = nullptr;
  void (*norm_gradient)(ops::Norm op, const NormGradientRow& row) = nullptr;
  void (*update)(const ops::Update& op, const StepControls& controls, const UpdateRun& run) = nullptr;

  /// What dropout multiplies a query's weights by, for a multiple of 16 keys. `state` is that of the first of them.
  void (*dropout_factors)(ops::AttentionDropout op, std::uint32_t state, std::span<float> factors) = nullptr;
};

/// One token of ops::Convolution, for `count` channels. A row of a state has `stride` elements.
struct ConvolutionStep {
  const float* x;
  const float* taps;    ///< [width, count]
  const float* before;  ///< Null for zeros; it may be `after`.
  float* after;
  float* out;
  std::int64_t count;
  std::int64_t stride;
  std::int64_t width;
};

/// One token of ops::DeltaRule, for one head.
struct DeltaStep {
  const float* query;
  const float* key;
  const float* value;
  float decay;
  float rate;
  const float* before;  ///< Null for zeros; it may be `after`.
  float* after;
  float* out;
  std::int64_t key_size;
  std::int64_t value_size;
};

struct RecurrentKernels {
  void (*convolve)(const ConvolutionStep& step) = nullptr;
  void (*delta_step)(const DeltaStep& step) = nullptr;
};

/// out [columns, rows] = the transpose of x [rows, columns], for elements of any 32 bits. Strides count such words.
using TransposeWords = void(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride, std::int64_t rows,
                            std::int64_t columns);

struct Kernels {
  TileKernels f32_tiles;
  TileKernels bf16_tiles;

  /// Whether asking ahead for a stream of f32 or bf16 weights is faster than leaving it to the processor.
  bool prefetches_floats = true;

  /// Where the processor has matrix tiles: a Tile of bf16 pairs of any size, in whole panels and with a depth that is a
  /// multiple of `matrix_depth`. It rounds its sums otherwise than `dot_tiles`, so a matrix always takes the same.
  MatrixKernel dot_matrices = nullptr;
  std::string refusal{};  ///< Why the processor's matrix tiles are not used, if it has any.

  /// Where the processor multiplies pairs of bf16: tiles whose x is bf16 too, and the rounding of a row of x for them,
  /// which pads it with zeros to a multiple of 16.
  TileKernels dot_tiles;
  void (*narrow)(const float* x, BFloat16* out, std::int64_t count) = nullptr;

  /// With `narrow`: rounds `count` elements of two rows into one line of each panel. A null `second` stands for zeros.
  void (*narrow_pairs)(const float* first, const float* second, const Panels& out, std::int64_t count) = nullptr;

  /// With `narrow`: the first `count` columns of a panel of bf16 become rows of `out`, in eight lines of each panel.
  void (*transpose_panel)(const std::byte* panel, const Panels& out, std::int64_t count) = nullptr;

  /// Signed bytes, a multiple of 32, as bf16. As many bytes from `upcoming` on are prefetched.
  void (*widen_levels)(std::span<const std::byte> levels, const std::byte* upcoming, BFloat16* out) = nullptr;

  TransposeWords* transpose_words = nullptr;
  TrainingKernels training;
  RecurrentKernels recurrent;
  QuantizedKernels quantized;
  void (*rotate_group)(const GroupToRotate& group, Targets& targets) = nullptr;
  void (*encode_group)(const GroupToEncode& group) = nullptr;

  /// out = op(x) * factor. The factor may be null, and `out` may be either input.
  void (*activate)(ops::Activate op, const float* x, const float* factor, float* out, std::int64_t count) = nullptr;

  /// total += x * factor.
  void (*add_scaled)(const float* x, float factor, float* total, std::int64_t count) = nullptr;

  /// One row. The bias may be null.
  void (*norm)(ops::Norm op, const float* x, const float* weight, const float* bias, float* out,
               std::int64_t count) = nullptr;

  /// One head of 2 * half elements; `rotation` holds the cosines, then the sines.
  void (*rotate)(const float* x, const float* rotation, float* out, std::int64_t half) = nullptr;

  /// Takes more scores, a multiple of 16, into `running` and turns them into weights relative to its new reference.
  /// Rescales `mixed`, the sum of the earlier values times their weights, to match.
  void (*softmax_step)(RunningSoftmax& running, std::span<float> scores, std::span<float> mixed) = nullptr;

  /// Takes a result over other keys, whose sum is not 0, into `total` and `mixed`. While the total's sum is 0, `mixed`
  /// may hold anything.
  void (*merge_softmax)(RunningSoftmax& total, std::span<float> mixed, RunningSoftmax part,
                        const float* part_mixed) = nullptr;

  /// The first of the greatest elements, or else the first that is NaN or plus infinity; 0 if there is none.
  std::int64_t (*likeliest)(std::span<const float> scores) = nullptr;
};

/// A set of kernels, and the instruction sets that it needs, under the names of Capabilities.
struct KernelPath {
  std::string_view name;
  std::vector<std::string> needs;
  Kernels (*load)();
};

/// The fastest path for a processor, or the one named by `forced` unless that is empty.
/// Throws Error (unsupported) if the processor cannot run that one.
KernelPath choose_path(std::span<const std::string> instruction_sets, std::string_view forced);

/// The kernels of this process, chosen once, with the environment variable INGOT_CPU_PATH as `forced`.
const Kernels& kernels();

}  // namespace ingot::cpu
