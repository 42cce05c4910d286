#pragma once

#include <cstdint>
#include <ingot/engine.hpp>
#include <optional>

#include "arguments.hpp"

namespace ingot::cli {

inline constexpr Range<std::int64_t> parallel_range{1, 4096};

/// The options of the commands that run an Engine.
class EngineArguments {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--parallel N", parallel_, parallel_range, "The most requests that run at once (default: 16)");
    arguments.option("--cache-size MIB", cache_mebibytes_, {0, 1e9},
                     "The most memory for keys and values (default: what the requests need, if it is free)");
    arguments.option("--step-tokens N", step_tokens_, {1, 65536},
                     "The most tokens in a step (default: 512, or 2048 on a GPU)");
  }

  EngineOptions options() const {
    EngineOptions options{.step_tokens = step_tokens_};
    if (parallel_) options.parallel = *parallel_;
    if (cache_mebibytes_) options.cache_bytes = static_cast<std::uint64_t>(*cache_mebibytes_ * (1 << 20));
    return options;
  }

 private:
  std::optional<std::int64_t> parallel_;
  std::optional<double> cache_mebibytes_;
  std::optional<std::int64_t> step_tokens_;
};

}  // namespace ingot::cli
