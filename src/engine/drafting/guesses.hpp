#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <limits>
#include <span>
#include <vector>

namespace ingot::engine {

inline constexpr std::int64_t longest_draft = 31;

/// The tokens that one reply is likely to go on with. It learns how often each kind of guess is right from the tokens
/// that are then written, so a guess need not go into a step to be judged.
class Guesses {
 public:
  struct Guess {
    TokenId token;
    float chance;  ///< That it and all before it are right.
    std::size_t kind;
  };

  Guesses() { guesses_.reserve(longest_draft); }

  std::span<const Guess> all() const { return guesses_; }
  bool is_full() const { return std::ssize(guesses_) >= most_; }

  /// Starts anew, with up to `most`: the tokens that a grammar forces, and what followed the same tokens before.
  void look_up(std::span<const TokenId> tokens, std::span<const TokenId> forced, std::int64_t most);

  void clear() { guesses_.clear(); }

  /// The likeliest token of a draft model, with the probability that this gives it.
  void add_from_model(TokenId token, float probability);

  /// That the first `count` are right, and one that a draft model would put after them.
  float chance_with_model(std::size_t count) const;

  /// The reply's next token.
  void observe(TokenId token);

 private:
  /// Recent guesses count most.
  struct Record {
    float right = 0;
    float all = 0;
  };

  static constexpr std::size_t kinds = 15;

  void add(TokenId token, std::size_t kind);
  float chance_after(std::size_t count, std::size_t kind) const;

  std::vector<Guess> guesses_;
  std::int64_t most_ = 0;
  std::int64_t resume_ = std::numeric_limits<std::int64_t>::max();  ///< Where the latest long copy was taken from.
  std::array<Record, kinds> records_{};
};

}  // namespace ingot::engine
