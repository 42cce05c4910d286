#pragma once

#include <gtest/gtest.h>

#include <ingot/grammar.hpp>
#include <string>
#include <vector>

namespace ingot::test {

inline void expect_texts(const Grammar& grammar, const std::vector<std::string>& matched,
                         const std::vector<std::string>& refused) {
  for (const std::string& text : matched) EXPECT_TRUE(grammar.matches(text)) << text;
  for (const std::string& text : refused) EXPECT_FALSE(grammar.matches(text)) << text;
}

inline std::string repeated(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

}  // namespace ingot::test
