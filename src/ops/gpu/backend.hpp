#pragma once

#include <utility>

#include "ops/backend.hpp"
#include "ops/gpu/replacing.hpp"

namespace ingot::gpu {

/// The ops of every device but the CPU: portable kernels, except where a tuning is chosen.
class Backend final : public ops::Backend {
 public:
  explicit Backend(Choice choose) : choose_{std::move(choose)} {}

  std::uint64_t packed_bytes(const Shape& shape, ElementType type) const override;
  std::uint64_t cache_bytes(const KvCacheOptions& options) const override;
  bool is_invariant() const override { return chosen_path() == Path::invariant; }
  std::vector<ops::Node> prepare(std::vector<ops::Node> nodes) const override;
  std::unique_ptr<ops::Executable> compile(std::span<const ops::Node> nodes) const override;

 private:
  Choice choose_;
};

/// The one that chooses among a device's own tunings.
const ops::Backend& backend();

}  // namespace ingot::gpu
