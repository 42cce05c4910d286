#pragma once

#include <cstdint>
#include <ingot/buffer.hpp>
#include <memory>

namespace ingot::tensor {

/// The memory behind a tensor and its views. An op's result gets its buffer only when the op is about to run.
class Storage {
 public:
  Storage(Device device, std::uint64_t bytes) : device_{device}, bytes_{bytes} {}
  explicit Storage(Buffer buffer) : Storage{buffer.device(), buffer.size()} { borrow(std::move(buffer)); }
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Device device() const { return device_; }
  std::uint64_t bytes() const { return bytes_; }
  bool has_memory() const { return has_memory_; }

  /// Throws if there is none: the tensor was a step inside a Program.
  const Buffer& buffer() const;

  void allocate();

  /// Lives in part of an arena, until `give_back`.
  void borrow(Buffer buffer);
  void give_back();

 private:
  Device device_;
  std::uint64_t bytes_;
  Buffer buffer_;
  bool has_memory_ = false;
  std::shared_ptr<std::uint64_t> dry_run_bytes_;
};

/// While one exists, this thread's tensors are counted instead of allocated, nothing runs, and reading gives zeros.
/// So the code that would use the memory is also the code that predicts it.
class DryRun {
 public:
  DryRun();
  ~DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

  static bool active();

  /// Of the tensors made during the run that are still alive.
  std::uint64_t bytes() const { return *bytes_; }

 private:
  friend class Storage;

  std::shared_ptr<std::uint64_t> bytes_ = std::make_shared<std::uint64_t>(0);
  DryRun* outer_;
};

}  // namespace ingot::tensor
