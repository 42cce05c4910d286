#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "io/utf8.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

TEST(Encode, IsUndoneByDecode) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const auto in_range = [](int first, int end) { return rc::gen::resize(100, rc::gen::inRange(first, end)); };
  const auto code_point = rc::gen::oneOf(in_range(0, 0x80), in_range(0x80, 0xD800), in_range(0xE000, 0x110000));
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const int character : *rc::gen::container<std::vector<int>>(code_point)) {
      append_code_point(text, character);
    }
    RC_ASSERT(tokenizer.decode(tokenizer.encode(text)) == text);
  }));
}

}  // namespace
}  // namespace ingot::test
