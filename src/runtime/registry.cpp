#include <array>
#include <exception>
#include <ingot/device.hpp>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/cpu/driver.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/metal/driver.hpp"
#include "runtime/opencl/driver.hpp"

namespace ingot {
namespace runtime {
namespace {

constexpr std::array all_types{DeviceType::cpu, DeviceType::cuda, DeviceType::metal, DeviceType::opencl};

std::unique_ptr<Driver> open_driver(DeviceType type) {
  switch (type) {
    case DeviceType::cuda: return cuda::open_driver();
    case DeviceType::metal: return metal::open_driver();
    case DeviceType::opencl: return opencl::open_driver();
    case DeviceType::cpu: break;
  }
  return cpu::open_driver();
}

}  // namespace

void Backend::probe_once() {
  std::call_once(probed_, [this] {
    try {
      driver_ = open_();
      for (Capabilities& capabilities : driver_->discover()) {
        devices_.push_back(detail::Access::make<Device>(type_, static_cast<int>(devices_.size())));
        records_.emplace_back(devices_.back(), driver_.get(), std::move(capabilities));
      }
      if (devices_.empty()) reason_ = "the driver reports no devices";
    } catch (const std::exception& error) {
      reason_ = error.what();
    }
  });
}

std::span<const Device> Backend::devices() {
  probe_once();
  return devices_;
}

std::string_view Backend::unavailable_reason() {
  probe_once();
  return reason_;
}

DeviceRecord& Backend::record(int ordinal) {
  probe_once();
  return records_.at(ordinal);
}

}  // namespace runtime

struct DeviceRegistry::State {
  std::deque<runtime::Backend> backends;

  runtime::Backend& backend(DeviceType type) {
    const auto index = static_cast<std::size_t>(type);
    require(index < backends.size(), "{} is not a device type", index);
    return backends[index];
  }
};

DeviceRegistry::DeviceRegistry() : state_{std::make_unique<State>()} {
  for (const DeviceType type : types()) {
    state_->backends.emplace_back(type, [type] { return runtime::open_driver(type); });
  }
}

DeviceRegistry::~DeviceRegistry() = default;

DeviceRegistry& DeviceRegistry::instance() {
  static auto* const registry = new DeviceRegistry;  // Never destroyed, since users' static objects may hold buffers.
  return *registry;
}

std::span<const DeviceType> DeviceRegistry::types() noexcept { return runtime::all_types; }

std::span<const Device> DeviceRegistry::devices(DeviceType type) const { return state_->backend(type).devices(); }

std::string_view DeviceRegistry::unavailable_reason(DeviceType type) const {
  return state_->backend(type).unavailable_reason();
}

runtime::DeviceRecord& runtime::record_of(Device device) {
  return detail::Access::state(DeviceRegistry::instance())->backend(device.type()).record(device.ordinal());
}

}  // namespace ingot
