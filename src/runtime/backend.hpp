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

namespace ingot::runtime {

/// What the process keeps for one device.
struct DeviceRecord {
  Driver* driver = nullptr;
  Capabilities capabilities;
  std::atomic<std::uint64_t> bytes_in_use{0};
  std::atomic<std::uint64_t> peak_bytes{0};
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
