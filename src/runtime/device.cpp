#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ingot/device.hpp>
#include <optional>

#include "base/fail.hpp"
#include "runtime/backend.hpp"

namespace ingot {
namespace {

thread_local const Device* scoped_device = nullptr;

std::optional<DeviceType> parse_type(std::string_view text) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  for (const DeviceType type : DeviceRegistry::types()) {
    if (std::ranges::equal(text, to_string(type), {}, lower)) return type;
  }
  return std::nullopt;
}

std::optional<int> parse_ordinal(std::string_view text) {
  int ordinal = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, ordinal);
  if (error != std::errc{} || stop != end || text.starts_with('-')) return std::nullopt;
  return ordinal;
}

[[noreturn]] void refuse(std::string_view id, std::string_view reason = {}) {
  std::vector<std::string> ids;
  for (const Device device : Device::enumerate()) ids.push_back(device.id());
  fail(ErrorCode::invalid_argument, "there is no device \"{}\"{}{}; the valid ids are {}", id,
       reason.empty() ? "" : ": ", reason, fmt::join(ids, ", "));
}

}  // namespace

std::string_view to_string(DeviceType type) noexcept {
  switch (type) {
    case DeviceType::cpu: return "cpu";
    case DeviceType::cuda: return "cuda";
    case DeviceType::metal: return "metal";
    case DeviceType::opencl: return "opencl";
  }
  return "unknown";
}

std::string_view to_string(MetalFamily family) noexcept {
  switch (family) {
    case MetalFamily::apple1: return "apple1";
    case MetalFamily::apple2: return "apple2";
    case MetalFamily::apple3: return "apple3";
    case MetalFamily::apple4: return "apple4";
    case MetalFamily::apple5: return "apple5";
    case MetalFamily::apple6: return "apple6";
    case MetalFamily::apple7: return "apple7";
    case MetalFamily::apple8: return "apple8";
    case MetalFamily::apple9: return "apple9";
    case MetalFamily::apple10: return "apple10";
    case MetalFamily::mac2: return "mac2";
    case MetalFamily::common1: return "common1";
    case MetalFamily::common2: return "common2";
    case MetalFamily::common3: return "common3";
    case MetalFamily::metal3: return "metal3";
    case MetalFamily::metal4: return "metal4";
  }
  return "unknown";
}

bool MetalCapabilities::supports(MetalFamily family) const noexcept { return std::ranges::count(families, family) > 0; }

Device Device::get(std::string_view id) {
  const std::size_t colon = id.find(':');
  const auto type = parse_type(id.substr(0, colon));
  const auto ordinal = colon == std::string_view::npos ? 0 : parse_ordinal(id.substr(colon + 1));
  if (!type || !ordinal) refuse(id);
  return get(*type, *ordinal);
}

Device Device::get(DeviceType type, int ordinal) {
  const Device device{type, ordinal};
  if (ordinal < 0 || ordinal >= count(type)) refuse(device.id(), DeviceRegistry::instance().unavailable_reason(type));
  return device;
}

int Device::count() { return static_cast<int>(enumerate().size()); }

int Device::count(DeviceType type) { return static_cast<int>(DeviceRegistry::instance().devices(type).size()); }

std::vector<Device> Device::enumerate() {
  std::vector<Device> all;
  for (const DeviceType type : DeviceRegistry::types()) {
    std::ranges::copy(DeviceRegistry::instance().devices(type), std::back_inserter(all));
  }
  return all;
}

std::vector<Device> Device::enumerate(DeviceType type) {
  const auto devices = DeviceRegistry::instance().devices(type);
  return {devices.begin(), devices.end()};
}

Device Device::current() { return scoped_device ? *scoped_device : best(); }

Device Device::current(DeviceType type) { return get(type, runtime::record_of(get(type)).driver->selected()); }

std::string Device::id() const { return fmt::format("{}:{}", to_string(type_), ordinal_); }

const Capabilities& Device::capabilities() const { return runtime::record_of(*this).capabilities; }

std::uint64_t Device::free_memory() const {
  runtime::DeviceRecord& record = runtime::record_of(*this);
  const MemoryStatistics held = record.device_pool.statistics();
  const std::uint64_t total = record.capabilities.total_memory;
  const std::uint64_t reported = record.driver->free_memory(ordinal_) + held.cached;
  // Drivers that commit memory lazily still count our untouched buffers as free.
  return total == 0 ? reported : std::min(reported, total - std::min(total, held.in_use));
}

NativeDevice Device::native() const { return runtime::record_of(*this).driver->native(ordinal_); }

DeviceScope::DeviceScope(Device device) noexcept : device_{device}, outer_{std::exchange(scoped_device, &device_)} {}

DeviceScope::~DeviceScope() { scoped_device = outer_; }

}  // namespace ingot
