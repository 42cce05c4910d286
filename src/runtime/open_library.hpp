#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "base/fail.hpp"

namespace ingot::runtime {

/// The file that the environment's `variable` names, or else the first of `files` that opens. It is never closed, since
/// drivers keep threads of their own. Throws Error (unsupported) with the library's `name`, the reason and the remedy.
inline void* open_library(std::string_view name, const char* variable, std::vector<std::string> files,
                          std::string remedy) {
  if (std::string chosen = environment(variable); !chosen.empty()) {
    files = {std::move(chosen)};
    remedy = fmt::format("{} names it", variable);
  }
  std::string first_reason;
  for (const std::string& file : files) {
    if (void* handle = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    if (first_reason.empty()) first_reason = ::dlerror();
  }
  fail(ErrorCode::unsupported, "no {} library ({}); {}", name, first_reason, remedy);
}

}  // namespace ingot::runtime
