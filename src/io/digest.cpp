#include "io/digest.hpp"

#include <algorithm>
#include <cstring>

#include "tensor/split_mix.hpp"

namespace ingot::io {

Digest& Digest::add(std::string_view bytes) {
  constexpr std::size_t stripe = sizeof lanes_;
  if (!rest_.empty()) {
    const std::string_view filling = bytes.substr(0, stripe - rest_.size());
    bytes.remove_prefix(filling.size());
    if (rest_.append(filling).size() < stripe) return *this;
    mix(rest_.data());
  }
  for (; bytes.size() >= stripe; bytes.remove_prefix(stripe)) mix(&bytes.front());
  rest_ = bytes;
  return *this;
}

Digest& Digest::add(const InputFile& file, std::uint64_t length) {
  constexpr std::uint64_t part_bytes = std::uint64_t{256} << 10;
  for (std::uint64_t done = 0; done < length; done += part_bytes) {
    add(file.read_text(done, std::min(part_bytes, length - done)));
  }
  return *this;
}

std::uint64_t Digest::value() const {
  std::uint64_t all = 0;
  for (const std::uint64_t lane : lanes_) all = split_mix(all, lane);
  return digest_of(rest_, all);
}

void Digest::mix(const char* stripe) {
  decltype(lanes_) words{};
  std::memcpy(words.data(), stripe, sizeof words);
  for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i] = split_mix(lanes_[i], words[i]);
}

}  // namespace ingot::io
