#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <ingot/device.hpp>
#include <ingot/stream.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/pool.hpp"

namespace ingot::runtime {

/// What the process keeps for one device.
struct DeviceRecord {
  DeviceRecord(Device of, Driver* its_driver, Capabilities its_capabilities)
      : device{of}, driver{its_driver}, capabilities{std::move(its_capabilities)} {}

  /// Throws Error (invalid_argument) for a value that is no Memory.
  Pool& pool(Memory memory);

  Device device;
  Driver* driver;
  Capabilities capabilities;
  Pool device_pool{*this, Memory::device};
  Pool host_pool{*this, Memory::host};
  Pool constant_pool{*this, Memory::constant};
  Pool staging_pool{*this, Memory::host};  ///< For copies from spans; apart, so that users' limits do not count it.
  std::atomic<int> streams{0};
  std::once_flag default_stream_opened;
  std::unique_ptr<Stream> default_stream;
};

/// One type of device, probed when first asked about.
class Backend {
 public:
  using OpenDriver = std::function<std::unique_ptr<Driver>()>;

  /// What `open` or the driver's discovery throws becomes the reason.
  Backend(DeviceType type, OpenDriver open) : type_{type}, open_{std::move(open)} {}

  std::span<const Device> devices();
  std::string_view unavailable_reason();
  DeviceRecord& record(int ordinal);

 private:
  void probe_once();

  DeviceType type_;
  OpenDriver open_;
  std::once_flag probed_;
  std::unique_ptr<Driver> driver_;
  std::vector<Device> devices_;
  std::deque<DeviceRecord> records_;
  std::string reason_;
};

DeviceRecord& record_of(Device device);

}  // namespace ingot::runtime
