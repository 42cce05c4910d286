#pragma once

#include <cstddef>
#include <ingot/tokenizer.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/budget.hpp"

namespace ingot::chat {

/// Whose words some text is. Only the template's may spell special tokens.
enum class Author { program, user };

/// Valid UTF-8 that remembers which of its bytes came from the user. Offsets are in bytes.
class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, Author author = Author::program) { append(bytes, author); }

  std::string_view view() const { return bytes_; }
  std::size_t size() const { return bytes_.size(); }

  /// Ordered, and neither empty nor touching.
  const std::vector<TextRange>& user_ranges() const { return user_ranges_; }
  Author author_at(std::size_t offset) const;

  void append(std::string_view bytes, Author author = Author::program);
  void append(const Text& other) { append(other, 0, other.size()); }
  void append(const Text& other, std::size_t begin, std::size_t end);

  Text slice(std::size_t begin, std::size_t end) const;

 private:
  void mark(std::size_t begin, std::size_t end);

  Charge charge_;
  std::string bytes_;
  std::vector<TextRange> user_ranges_;
};

}  // namespace ingot::chat
