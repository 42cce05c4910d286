#pragma once

#include <cstdint>
#include <functional>
#include <ingot/element_type.hpp>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace ingot::cli {

/// A wrong command line, which ends the program with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The values that an option takes, ends included.
template <class T>
struct Range {
  T least = 0;
  T most = std::numeric_limits<T>::max();
};

/// Where a command declares its arguments. The targets are filled when the command line is parsed.
class Arguments {
 public:
  explicit Arguments(CLI::App& command) : command_{&command} {}

  void positional(const std::string& name, std::string& target, const std::string& help);
  void positional(const std::string& name, std::optional<std::string>& target, const std::string& help);
  void flag(const std::string& name, bool& target, const std::string& help);

  /// `form` is the option and its placeholder, such as "--file FILE".
  void option(const std::string& form, std::optional<std::string>& target, const std::string& help);
  /// One that may be repeated.
  void option(const std::string& form, std::vector<std::string>& target, const std::string& help);
  void option(const std::string& form, std::optional<Weights>& target, const std::string& help);

  template <class T>
  void option(const std::string& form, std::optional<T>& target, Range<T> range, const std::string& help);

 private:
  CLI::Option& add(const std::string& form, const std::string& help,
                   const std::function<void(const std::string&)>& store);

  CLI::App* command_;
};

/// Throws UsageError unless all of `text` is a decimal number within the range.
template <class T>
T parse_number(const std::string& text, Range<T> range);

}  // namespace ingot::cli
