#include "tensor/storage.hpp"

#include <stdexcept>
#include <utility>

#include "base/fail.hpp"

namespace ingot::tensor {
namespace {

thread_local DryRun* dry_run = nullptr;

}  // namespace

Storage::~Storage() {
  if (dry_run_bytes_) *dry_run_bytes_ -= bytes_;
}

const Buffer& Storage::buffer() const {
  require(has_memory_,
          "this tensor was a step inside a Program and has no value; make it one of the Program's outputs");
  return buffer_;
}

void Storage::allocate() {
  if (dry_run) {
    std::uint64_t total = 0;
    if (__builtin_add_overflow(*dry_run->bytes_, bytes_, &total)) {
      throw std::overflow_error{"the tensors' total size in bytes exceeds 64 bits"};
    }
    dry_run_bytes_ = dry_run->bytes_;
    *dry_run_bytes_ = total;
  } else {
    buffer_ = Buffer{device_, bytes_};
  }
  has_memory_ = true;
}

void Storage::borrow(Buffer buffer) {
  buffer_ = std::move(buffer);
  has_memory_ = true;
}

void Storage::give_back() {
  buffer_ = {};
  has_memory_ = false;
}

DryRun::DryRun() : outer_{std::exchange(dry_run, this)} {}

DryRun::~DryRun() { dry_run = outer_; }

bool DryRun::active() { return dry_run != nullptr; }

}  // namespace ingot::tensor
