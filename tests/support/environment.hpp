#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace ingot::test {

/// Sets an environment variable, or removes it for null, until the scope ends.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_{name} {
    if (const char* outer = std::getenv(name)) outer_ = outer;
    set(value);
  }
  ~ScopedVariable() { set(outer_ ? outer_->c_str() : nullptr); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const char* value) const { value ? ::setenv(name_, value, 1) : ::unsetenv(name_); }

  const char* name_;
  std::optional<std::string> outer_;
};

}  // namespace ingot::test
