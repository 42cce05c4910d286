#pragma once

#include <ingot/device.hpp>
#include <string>
#include <string_view>
#include <vector>

// What every device must do, as named checks on the public API. `ingot selftest` and the tests both run them.
namespace ingot::conformance {

enum class Length {
  quick,  ///< Part of every run.
  full,   ///< Left out of a quick run.
};

struct Check {
  std::string group;  ///< Such as "ops.LinearKernel".
  std::string behaviour;
  Length length;
  void (*body)();

  std::string name() const { return group + '.' + behaviour; }
};

struct Settings {
  Device device = Device::cpu();
  bool quick = false;  ///< Few and tiny shapes, which still reach every kernel.
};

struct Outcome {
  std::vector<std::string> failures;
  std::string skipped;  ///< Why the check does not apply to the device; empty if it ran.
};

/// Those linked into the program, in the order of their groups.
std::vector<Check> checks();

/// Whether `name` holds one of the comma-separated patterns, in which * stands for any text.
bool matches(std::string_view name, std::string_view patterns);

/// One at a time, while nothing else in the process uses Ingot.
Outcome run(const Check& check, const Settings& settings);

}  // namespace ingot::conformance
