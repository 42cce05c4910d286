#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/tokenizer.hpp>
#include <span>

namespace ingot::training {

/// The tokens of the data, in a file with no name. So they may exceed memory, and can be read in any order.
class TokenStore {
 public:
  /// The file takes room in `folder`. Failures throw Error (bad_file).
  explicit TokenStore(std::filesystem::path folder);
  ~TokenStore();
  TokenStore(const TokenStore&) = delete;
  TokenStore& operator=(const TokenStore&) = delete;

  void append(std::span<const TokenId> tokens);
  void read(std::int64_t first, std::span<TokenId> tokens) const;

  std::int64_t size() const { return size_; }

  /// Tells one text from another.
  std::uint64_t digest() const { return digest_; }

 private:
  std::filesystem::path folder_;
  int descriptor_;
  std::int64_t size_ = 0;
  std::uint64_t digest_ = 0;
};

/// Place `index` of the shuffle of [0, count) that `key` chooses. Resumed runs depend on it, so it never changes.
std::int64_t shuffled(std::int64_t index, std::int64_t count, std::uint64_t key);

}  // namespace ingot::training
