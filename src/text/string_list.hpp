#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::text {

/// Many short strings in one allocation, at four bytes of overhead each. Together they must stay under 4 GiB.
class StringList {
 public:
  void push_back(std::string_view string) {
    characters_ += string;
    offsets_.push_back(static_cast<std::uint32_t>(characters_.size()));
  }

  std::string_view operator[](std::size_t index) const noexcept {
    return {characters_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }

  std::size_t size() const noexcept { return offsets_.size() - 1; }

 private:
  std::string characters_;
  std::vector<std::uint32_t> offsets_{0};
};

}  // namespace ingot::text
