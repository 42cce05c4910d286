#pragma once

#include <fmt/core.h>

#include <functional>
#include <ingot/error.hpp>
#include <initializer_list>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

#include "conformance/suite.hpp"

/// Stands before the body of a check, which runs as a member of a new `Fixture` with the device under test current.
/// The file's `area` names the part of the suite.
#define INGOT_CHECK(Fixture, Behaviour) INGOT_DEFINE_CHECK(Fixture, Behaviour, quick)

/// The same for one that a quick run leaves out.
#define INGOT_FULL_CHECK(Fixture, Behaviour) INGOT_DEFINE_CHECK(Fixture, Behaviour, full)

// NOLINTBEGIN(bugprone-macro-parentheses): a base class cannot stand in parentheses
#define INGOT_DEFINE_CHECK(Fixture, Behaviour, length)                                            \
  struct Fixture##Behaviour : Fixture {                                                           \
    void body();                                                                                  \
    static const bool added;                                                                      \
  };                                                                                              \
  [[maybe_unused]] const bool Fixture##Behaviour::added =                                         \
      add_check(area, #Fixture, #Behaviour, Length::length, [] { Fixture##Behaviour().body(); }); \
  void Fixture##Behaviour::body()
// NOLINTEND(bugprone-macro-parentheses)

// What checks are written with. An expectation that fails is reported and the check goes on; any thread may state one.
namespace ingot::conformance {

using Place = std::source_location;

bool add_check(const char* area, const char* fixture, const char* behaviour, Length length, void (*body)());

/// The device under test.
Device device();
bool is_quick();

/// The cases of a full run, or those of a quick one.
template <class T = std::int64_t>
std::vector<T> cases(std::initializer_list<std::type_identity_t<T>> full,
                     std::initializer_list<std::type_identity_t<T>> quick) {
  return is_quick() ? quick : full;
}

/// Ends a check that does not apply to the device.
[[noreturn]] void skip(const std::string& reason);

/// Calls `body(index)` on `count` new threads at once, with the device current, and waits for them.
void on_threads(int count, const std::function<void(int)>& body);

/// Names the case at hand in this thread's failures, until the scope ends.
class Note {
 public:
  explicit Note(std::string text);
  ~Note();
  Note(const Note&) = delete;
  Note& operator=(const Note&) = delete;
};

void report_failure(const std::string& message, Place place = Place::current());

void expect(bool holds, const char* claim, Place place = Place::current());

/// `action` throws an Error with this code, whose message holds every one of `parts`.
void expect_error(const std::function<void()>& action, ErrorCode code, const std::vector<std::string>& parts = {},
                  Place place = Place::current());

/// Equal, or both NaN.
template <class T>
bool is_same_value(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (__builtin_isnan(a) && __builtin_isnan(b)) return true;
  }
  return a == b;
}

template <class T>
std::string describe(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return std::string{to_string(value)};
  } else {
    return fmt::format("{}", value);
  }
}

template <class T>
void expect_equal(const T& actual, const std::type_identity_t<T>& expected, Place place = Place::current()) {
  if (!is_same_value(actual, expected))
    report_failure("got " + describe(actual) + ", not " + describe(expected), place);
}

template <class T>
void expect_equal(const std::vector<T>& actual, const std::type_identity_t<std::vector<T>>& expected,
                  Place place = Place::current()) {
  if (actual.size() != expected.size()) {
    report_failure(fmt::format("got {} elements, not {}", actual.size(), expected.size()), place);
    return;
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (is_same_value(actual[i], expected[i])) continue;
    report_failure(
        fmt::format("element {} of {} is {}, not {}", i, actual.size(), describe(actual[i]), describe(expected[i])),
        place);
    return;
  }
}

}  // namespace ingot::conformance
