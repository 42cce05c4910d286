#pragma once

#include <ingot/buffer.hpp>
#include <memory>

#include "base/access.hpp"
#include "runtime/pool.hpp"

namespace ingot {

struct Buffer::State {
  State(runtime::Pool& from, std::uint64_t size, const runtime::Timeline* stream)
      : pool{&from}, bytes{size}, block{from.take(size, stream)}, inherited{block->unfinished()} {}
  State(runtime::Allocation wrapped, std::uint64_t size, std::shared_ptr<const void> keeper)
      : owner{std::move(keeper)}, bytes{size}, block{std::make_unique<runtime::Block>(wrapped, size)} {}
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  runtime::Pool* pool = nullptr;  ///< Null for the caller's own memory.
  std::shared_ptr<const void> owner;
  std::uint64_t bytes;
  std::unique_ptr<runtime::Block> block;
  runtime::Use inherited;  ///< Work on the block's last buffer, which any other stream must wait for.
};

namespace runtime {

/// A buffer as the driver of `device` sees it: with a handle if it is that device's, and not host memory.
Range range_of(const Buffer& buffer, Device device);

/// Host memory for a copy to or from `device`.
Buffer staging_buffer(Device device, std::uint64_t bytes);

}  // namespace runtime
}  // namespace ingot
