#pragma once

#include <cmath>
#include <exception>
#include <ingot/error.hpp>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(...) compatibility::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

// Apart from the names that later releases may add to `ingot`.
namespace compatibility {

inline void check(bool holds, const char* text, int line) {
  if (!holds) throw std::logic_error{"line " + std::to_string(line) + ": " + text};
}

template <class Call>
bool fails_with(ingot::ErrorCode code, const Call& call) {
  try {
    call();
  } catch (const ingot::Error& error) {
    return error.code() == code;
  }
  return false;
}

inline bool near(const std::vector<float>& actual, const std::vector<float>& expected, double limit = 1e-4) {
  bool holds = actual.size() == expected.size();
  for (std::size_t i = 0; holds && i < actual.size(); ++i) holds = std::abs(actual[i] - expected[i]) <= limit;
  return holds;
}

template <class Body>
int status_of(const Body& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace compatibility
