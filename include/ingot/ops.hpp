#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

// An op checks its operands, then runs on their device, on the calling thread's current stream, or is appended to the
// Program being recorded. Wrong shapes, or operands on two devices, throw Error (invalid_argument); a type that the
// device has no kernel for throws Error (unsupported). Arithmetic is in f32 unless an op says otherwise.
namespace ingot {

/// The kernels that CPU ops use: "avx512_bf16", "amx", "avx512_vnni", "avx512", "avx2", "neon_dotprod", "neon" or
/// "portable". The fastest that the processor runs is chosen once, unless the environment variable INGOT_CPU_PATH names
/// another.
std::string_view cpu_path();

/// Elementwise. Shapes broadcast as in NumPy: they are lined up at the last axis, and a size of 1 repeats.
Tensor add(const Tensor& a, const Tensor& b);
Tensor subtract(const Tensor& a, const Tensor& b);
Tensor multiply(const Tensor& a, const Tensor& b);
Tensor divide(const Tensor& a, const Tensor& b);
inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return subtract(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return multiply(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return divide(a, b); }

/// With a number. A Program keeps the one that it was recorded with; one that changes belongs in a tensor.
inline Tensor operator+(const Tensor& a, float b) { return a + Tensor::scalar(b, a.device()); }
inline Tensor operator-(const Tensor& a, float b) { return a - Tensor::scalar(b, a.device()); }
inline Tensor operator*(const Tensor& a, float b) { return a * Tensor::scalar(b, a.device()); }
inline Tensor operator/(const Tensor& a, float b) { return a / Tensor::scalar(b, a.device()); }
inline Tensor operator+(float a, const Tensor& b) { return Tensor::scalar(a, b.device()) + b; }
inline Tensor operator-(float a, const Tensor& b) { return Tensor::scalar(a, b.device()) - b; }
inline Tensor operator*(float a, const Tensor& b) { return Tensor::scalar(a, b.device()) * b; }
inline Tensor operator/(float a, const Tensor& b) { return Tensor::scalar(a, b.device()) / b; }
inline Tensor operator-(const Tensor& x) { return x * -1.0F; }

/// Elementwise, as in C. The sigmoid is 1 / (1 + exp(-x)), and softplus is log(1 + exp(x)).
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);

/// Brings each element into [low, high], either of which may be infinite. NaN stays NaN.
Tensor clamp(const Tensor& x, float low, float high);

/// Of all elements, as a scalar; or along one axis, which is removed.
Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, int axis);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, int axis);

/// Over the last axis. Minus infinity masks an element; a row of nothing else gives NaN.
Tensor softmax(const Tensor& x);

struct TopK {
  Tensor values{};
  Tensor indices{};  ///< i32
};

/// The `k` greatest elements along the last axis, the greatest first, and of equal ones the first. It is made for
/// choosing experts, and throws Error (unsupported) for rows of more than 4,096 elements.
TopK top_k(const Tensor& x, std::int64_t k);

struct MatmulOptions {
  bool transpose_a = false;  ///< Its last two axes are swapped, at less cost than with `transpose`.
  bool transpose_b = false;
};

/// a [..., rows, depth] times b [..., depth, columns]. The leading axes are the same, or b has none and serves all of
/// a, which is then not transposed.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// A view with the same number of elements.
Tensor reshape(const Tensor& x, const Shape& shape);

/// A copy with two axes swapped. Any type of whole bytes.
Tensor transpose(const Tensor& x, int first_axis = -2, int second_axis = -1);

/// A copy of [begin, end) along an axis. Any type of whole bytes.
Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end);

/// Joins tensors that differ only in their size along an axis. Any one type of whole bytes.
Tensor concatenate(const std::vector<Tensor>& parts, int axis);

/// Between any two types; `x` itself if it has the type already. To a float it rounds to nearest, with ties to even.
/// To an integer it rounds toward zero and saturates, and NaN becomes 0.
Tensor convert(const Tensor& x, ElementType type);

struct PackOptions {
  /// For a matrix whose rounding costs a model much: in q4 to q8 each weight keeps at least this many bits, up to 16.
  int least_bits = 0;
};

/// A frozen copy of a matrix [out, in], in the layout that its device multiplies fastest. It serves `linear` and
/// `embedding`, both at once, and no other op. Quantizing waits for the matrix, so a Program cannot record it.
/// The result's `type()` then says nothing of its format. Quantizing throws Error (invalid_argument) for a weight that
/// is not finite, or is 2^112 or more in size. A stack [experts, out, in] gives one for `expert_linear`.
Tensor pack(const Tensor& matrix, Weights format, const PackOptions& options = {});

/// x [..., in] times the transpose of weight [out, in], plus bias [out]. The weight is f32, bf16 or packed.
/// With a quantized one, elements of x above 1e15 may give NaN, and those below 1e-15 may count as 0.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// The f32 rows of table [rows, width] that the i32 `ids` name, as [..., width]. The table is f32, bf16 or packed.
/// An id out of range is a failure of the stream. The row `padding` gets no gradient from the lookup.
Tensor embedding(const Tensor& table, const Tensor& ids, std::optional<std::int32_t> padding = {});

/// Over the last axis. The bias may be null.
Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float epsilon);
Tensor rms_norm(const Tensor& x, const Tensor& weight, float epsilon);

/// Later releases may add more.
enum class Activation {
  gelu,
  gelu_tanh,
  silu,
  geglu,       ///< gelu(gate) * up
  geglu_tanh,  ///< gelu_tanh(gate) * up
  swiglu,      ///< silu(gate) * up
  relu,
};

constexpr bool is_gated(Activation activation) noexcept {
  return activation == Activation::geglu || activation == Activation::geglu_tanh || activation == Activation::swiglu;
}

/// The first form takes the plain activations and the second the gated ones.
Tensor activate(const Tensor& x, Activation activation);
Tensor activate(const Tensor& gate, const Tensor& up, Activation activation);

/// Makes each element 0 with probability `rate`, in [0, 1), and divides the others by 1 - rate. The choice is the same
/// on every device, and depends on the element's place, the u64 seed and `salt`, which tells apart the uses of one
/// seed. `seeds` is a scalar, or a vector with one seed for each equal part of x.
Tensor dropout(const Tensor& x, float rate, const Tensor& seeds, std::uint64_t salt = 0);

/// The cosines and sines of i32 positions [tokens] times frequencies [half], as [tokens, 2, half].
Tensor rope_rotations(const Tensor& positions, const Tensor& frequencies);

/// Rotates the first 2 * half elements of each head of x [tokens, heads, size], pairing element i with i + half.
Tensor rope(const Tensor& x, const Tensor& rotations);

struct KvCacheOptions {
  std::int64_t capacity = 0;  ///< In tokens.
  std::int64_t heads = 0;
  std::int64_t head_size = 0;
  ElementType type = ElementType::f32;  ///< f32, bf16, or i8, with which each head of a token has a scale.
};

/// The keys and values of one attention layer, by position, in the device's own layout. Copies share them.
class KvCache {
 public:
  static constexpr std::int64_t page_tokens = 64;  ///< See PageTables.

  explicit KvCache(const KvCacheOptions& options, Device device = Device::current());

  KvCacheOptions options() const;

  /// A new cache of at least this capacity, which starts with this one's contents.
  KvCache grown(std::int64_t capacity) const;

  /// The least capacity with which a window serves any position, for up to `tokens` consecutive ones at a time. Such a
  /// cache, or one larger by a multiple of 128, is a ring: a position replaces that which lies a capacity before it.
  static std::int64_t ring_capacity(std::int64_t window, std::int64_t tokens);

 private:
  friend struct detail::Access;

  explicit KvCache(Tensor state) noexcept : state_{std::move(state)} {}

  Tensor state_;
};

struct AttentionOptions {
  std::optional<float> scale{};          ///< Of the scores; by default 1 / sqrt(head size).
  std::optional<std::int64_t> window{};  ///< A query sees this many of the latest keys, its own among them.
  /// The rate at which training drops weights after the softmax. It acts only where there are seeds.
  float dropout = 0;
  Tensor sinks{};  ///< [heads]: for each head, one more score in every softmax, which has no value.
  /// If not, a query also sees the keys after it, as far as it does those before. That needs whole sequences.
  bool causal = true;
};

/// Causal grouped-query attention. Stores keys and values [tokens, cache heads, head size] in the cache at the i32
/// `positions` [tokens]; then each of queries [tokens, heads, head size] attends to the cache up to its own position.
/// A negative position marks padding: nothing is stored, and the result is zeros. One past the capacity of a cache that
/// is no ring is a failure of the stream. It has no gradient. Every form of attention throws Error (unsupported) for
/// heads of more than 512 elements, or more than 128 query heads to a key head.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                 const KvCache& cache, const AttentionOptions& options = {});

/// Where the keys and values of several sequences lie in one cache, which is whole pages. Token i finds its position p
/// in page `pages[starts[i] + p / page_tokens]`. Neighbouring tokens with one start belong to one sequence. Sequences
/// may share the pages that they only read, and need none for positions behind their window.
struct PageTables {
  Tensor pages{};   ///< i32 [any]
  Tensor starts{};  ///< i32 [tokens]
  /// A promise that no token sees a position which another token of the call stores. That spares a pass.
  bool one_token_each = false;
};

/// The same for tokens of several sequences. To store a token in a page that the tables or the cache lack is a failure
/// of the stream, and to read such a page gives any result.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                 const KvCache& cache, const PageTables& tables, const AttentionOptions& options);

/// The same within whole sequences, with no cache and with a gradient. Queries are [..., tokens, heads, head size], and
/// keys and values [..., tokens, shared heads, head size]. Neither pass stores the scores.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options = {});

/// The same in a step of training: each weight becomes 0 with probability `options.dropout`, in [0, 1), and the others
/// are divided by 1 minus that. `seeds` has a u64 for each sequence, or is null for no dropout. The choice is the same
/// on every device, and depends on that seed, on `salt`, on the head and on the places of the query and the key, but
/// not on the sequences' length.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options,
                 const Tensor& seeds, std::uint64_t salt = 0);

/// Whole sequences of any lengths, one after another with no padding. Both are i32, with an element for each token.
struct PackedSequences {
  Tensor positions{};  ///< Within the token's sequence.
  Tensor lengths{};    ///< Of that sequence.
};

/// The same where each run of `tokens` holds several sequences, which do not see each other. One seed serves them all.
/// Positions and lengths that describe no such sequences give any result.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const PackedSequences& sequences,
                 const AttentionOptions& options, const Tensor& seeds = {}, std::uint64_t salt = 0);

}  // namespace ingot
