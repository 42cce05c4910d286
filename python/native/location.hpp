#pragma once

#include <ingot/model_location.hpp>

#include "calls.hpp"
#include "options.hpp"

namespace ingot::python {

/// A call's model, with its `revision` and `base`.
class NamedModel {
 public:
  NamedModel(const std::filesystem::path& name, const Options& given, LongCall& call)
      : name_{name}, options_{.monitor = call.monitor()} {
    given.read("revision", options_.revision);
    if (const auto base = given.get<std::filesystem::path>("base")) options_.base = *base;
  }

  bool has_base() const { return options_.base.has_value(); }

  /// For the call's own thread.
  ModelLocation locate() const {
    ModelLocation location{name_, options_};
    if (has_base() && !location.adapter()) refuse("is no adapter, and so takes no `base`");
    return location;
  }

  [[noreturn]] void refuse(const char* reason) const { throw Error{ErrorCode::invalid_argument, name_ + ' ' + reason}; }

 private:
  std::string name_;
  LocateOptions options_;
};

}  // namespace ingot::python
