#pragma once

#include <cstdint>
#include <functional>
#include <ingot/language_model.hpp>
#include <initializer_list>
#include <memory>
#include <span>

namespace ingot {

/// What the model expects after one token, valid during its callback.
struct Prediction {
  std::int64_t position = 0;  ///< Of that token.
  std::span<const float> logits{};
};

struct AppendOptions {
  /// For every appended token, in order; it costs their logits.
  std::function<void(const Prediction&)> on_prediction{};
  Monitor monitor{};  ///< Stage "prompt", after each chunk of up to 512 tokens, or 2048 on a GPU.
};

/// The tokens that a model has read, with their state. It takes the steps of an Engine, alone and on the calling
/// thread. It keeps its model alive. For one thread at a time.
///
/// The cache grows by doubling. Between growths, appending one token and reading its logits allocates no tensor
/// memory, and on the CPU nothing at all.
class Sequence {
 public:
  explicit Sequence(const LanguageModel& model);
  ~Sequence();
  Sequence(Sequence&& other) noexcept;
  Sequence& operator=(Sequence&& other) noexcept;

  /// Throws Error before reading any: context_full with both numbers, or invalid_argument for an id outside the
  /// vocabulary. If it is cancelled, or a callback throws, the tokens read by then stay.
  void append(std::span<const TokenId> tokens, const AppendOptions& options = {});
  void append(std::initializer_list<TokenId> tokens) { append(std::span{tokens}); }
  void append(TokenId token) { append(std::span<const TokenId>{&token, 1}); }

  /// Appends `tokens`, which may be none, and continues the sequence as LanguageModel::generate does a prompt. The
  /// sequence gains the generated tokens, as far as the context holds them.
  Generation generate(std::span<const TokenId> tokens, const GenerateOptions& options = {},
                      const TokenCallback& on_token = {});

  /// For the token after the last; valid until the sequence changes. Throws Error (invalid_argument) if it is empty.
  /// The monitor watches any tokens that must be read first.
  std::span<const float> logits(const Monitor& monitor = {});

  std::int64_t size() const noexcept;

  /// Valid until the sequence changes.
  std::span<const TokenId> tokens() const noexcept;

  /// Keeps the first `size` tokens. Throws Error (invalid_argument) if there are fewer. A layer with a sliding window
  /// keeps at least 511 tokens beyond it; after a longer step back, the next use may read all the tokens again.
  /// A recurrent layer goes back to its latest snapshot, and reads the tokens since.
  void truncate(std::int64_t size);

  /// Grows the cache now, to hold `size` tokens. Throws Error (context_full) if the context does not.
  void reserve(std::int64_t size);

 private:
  friend struct detail::Access;
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot
