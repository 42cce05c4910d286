#include "training/token_store.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "io/output_file.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::training {

TokenStore::TokenStore(std::filesystem::path folder) : folder_{std::move(folder)} {
  std::string name = fmt::format("{}/tokens.XXXXXX{}", folder_.string(), io::partial_extension);
  descriptor_ = ::mkstemps(name.data(), io::partial_extension.size());
  if (descriptor_ < 0) io::fail_to_write(folder_);
  ::unlink(name.c_str());
}

TokenStore::~TokenStore() { ::close(descriptor_); }

void TokenStore::append(std::span<const TokenId> tokens) {
  io::write_all(descriptor_, {reinterpret_cast<const char*>(tokens.data()), tokens.size_bytes()}, folder_);
  for (const TokenId token : tokens) digest_ = split_mix(digest_, token);
  size_ += std::ssize(tokens);
}

void TokenStore::read(std::int64_t first, std::span<TokenId> tokens) const {
  const auto count =
      ::pread(descriptor_, tokens.data(), tokens.size_bytes(), static_cast<off_t>(first * sizeof(TokenId)));
  if (std::cmp_not_equal(count, tokens.size_bytes())) {
    fail(ErrorCode::bad_file, "{}: the tokens that were written there cannot be read back", folder_.string());
  }
}

// A Feistel network shuffles the numbers below a power of four. Following it until it comes back below `count` shuffles
// those.
std::int64_t shuffled(std::int64_t index, std::int64_t count, std::uint64_t key) {
  constexpr std::uint64_t rounds = 6;
  const auto half_bits = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(count)) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  auto place = static_cast<std::uint64_t>(index);
  do {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::uint64_t low = place & mask;
      place = low << half_bits | ((place >> half_bits ^ split_mix(split_mix(key, round), low)) & mask);
    }
  } while (std::cmp_greater_equal(place, count));
  return static_cast<std::int64_t>(place);
}

}  // namespace ingot::training
