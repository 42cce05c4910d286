#include "runtime/pool.hpp"

#include <ingot/bytes.hpp>
#include <ingot/memory_limit.hpp>
#include <ranges>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory.hpp"

namespace ingot {
namespace runtime {
namespace {

/// A system that overcommits grants any request and kills the process later, so large ones are checked first.
constexpr std::uint64_t checked_bytes = std::uint64_t{32} << 20;

/// Cached blocks that suit no request may raise the pool this far, and a quarter, above the peak of its buffers.
constexpr std::uint64_t tolerated_bytes = std::uint64_t{32} << 20;

/// A first look at the cache tries this many of the newest blocks of each size.
constexpr std::size_t quick_tries = 4;

std::string describe_free_memory(Device device) {
  const std::string limit = device.type() == DeviceType::cpu ? describe_memory_limit() : "";
  return fmt::format("{} is free{}{}", format_bytes(device.free_memory()), limit.empty() ? "" : ", since ", limit);
}

}  // namespace

std::unique_ptr<Block> Pool::take(std::uint64_t bytes, const Timeline* stream) {
  Lock lock{mutex_};
  std::unique_ptr<Block> block = find_cached(bytes, stream, /*ask_driver=*/false);
  if (!block) block = find_cached(bytes, stream, /*ask_driver=*/true);
  if (!block) block = find_elsewhere(bytes, lock);
  lent_ += block->capacity;
  statistics_.in_use += bytes;
  statistics_.peak = std::max(statistics_.peak, statistics_.in_use);
  return block;
}

void Pool::give_back(std::unique_ptr<Block> block, std::uint64_t bytes) noexcept {
  const Lock lock{mutex_};
  lent_ -= block->capacity;
  statistics_.in_use -= bytes;
  if (!block->reservation) spare_ += block->capacity;
  cache_[block->capacity].push_back(std::move(block));

  const auto has_excess = [this](std::uint64_t leaving) {
    return spare_ > record_->capabilities.total_memory / 8 || held_ - leaving > limit_.value_or(held_);
  };
  if (!has_excess(0)) return;
  const auto is_excess = [&, leaving = std::uint64_t{0}](Block& cached) mutable {
    if (cached.reservation || !has_excess(leaving) || !cached.is_free_for(nullptr, /*ask_driver=*/false)) return false;
    leaving += cached.capacity;
    return true;
  };
  for (const auto& excess : extract(is_excess)) release(*excess);
}

MemoryStatistics Pool::statistics() {
  const Lock lock{mutex_};
  MemoryStatistics result = statistics_;
  result.cached = held_ - lent_;
  return result;
}

void Pool::reserve(std::uint64_t bytes) {
  if (bytes == 0) return;
  Lock lock{mutex_};
  require_possible(bytes, lock);
  Allocation allocation = allocate(bytes, lock);
  if (!allocation.handle) {
    release_cached(lock);
    allocation = allocate(bytes, lock);
  }
  if (!allocation.handle) fail_out_of_memory(bytes, lock);
  reservations_.emplace_back(allocation, bytes);
}

void Pool::set_limit(std::optional<std::uint64_t> bytes) {
  Lock lock{mutex_};
  limit_ = bytes;
  if (held_ > bytes.value_or(held_)) release_cached(lock);
  if (held_ > bytes.value_or(held_)) release_reservations();
}

void Pool::trim() {
  Lock lock{mutex_};
  release_cached(lock);
  release_reservations();
}

std::unique_ptr<Block> Pool::find_cached(std::uint64_t bytes, const Timeline* stream, bool ask_driver) {
  const std::uint64_t slack = bytes / 8 + Reservation::step;
  for (auto bin = cache_.lower_bound(bytes); bin != cache_.end() && bin->first - bytes < slack; ++bin) {
    Blocks& blocks = bin->second;
    const std::size_t tries = ask_driver ? blocks.size() : std::min(blocks.size(), quick_tries);
    for (std::size_t i = 0; i < tries; ++i) {
      // The newest are likeliest to be this stream's, and the oldest to be finished.
      const auto place = blocks.begin() + static_cast<std::ptrdiff_t>(ask_driver ? i : blocks.size() - 1 - i);
      if (!(*place)->is_free_for(stream, ask_driver)) continue;
      std::unique_ptr<Block> block = std::move(*place);
      blocks.erase(place);
      if (!block->reservation) spare_ -= block->capacity;
      return block;
    }
  }
  return nullptr;
}

/// Each step costs more than the one before, and only the last waits for queued work.
std::unique_ptr<Block> Pool::find_elsewhere(std::uint64_t bytes, Lock& lock) {
  require_possible(bytes, lock);
  if (auto block = cut(bytes)) return block;

  const std::uint64_t needed = statistics_.in_use + bytes;
  const bool is_bloated = needed + spare_ > std::max(statistics_.peak, needed) / 4 * 5 + tolerated_bytes;
  if (is_bloated || !reservations_.empty()) {
    const auto is_wanted = [=](Block& block) {
      return (is_bloated || block.reservation) && block.is_free_for(nullptr, /*ask_driver=*/true);
    };
    for (const auto& block : extract(is_wanted)) release(*block);
    if (auto block = cut(bytes)) return block;
  }

  Allocation allocation = allocate(bytes, lock);
  if (!allocation.handle) {
    release_cached(lock);
    if (auto block = cut(bytes)) return block;
    release_reservations();
    allocation = allocate(bytes, lock);
  }
  if (!allocation.handle && !limit_) {
    release_others_cached(lock);
    allocation = allocate(bytes, lock);
  }
  if (!allocation.handle) fail_out_of_memory(bytes, lock);
  return std::make_unique<Block>(allocation, bytes);
}

std::unique_ptr<Block> Pool::cut(std::uint64_t bytes) {
  for (Reservation& reservation : reservations_) {
    if (bytes > reservation.bytes) continue;
    const std::uint64_t size = std::min(round_up(bytes, Reservation::step), reservation.bytes);
    if (const auto offset = reservation.cut(size)) {
      return std::make_unique<Block>(reservation.allocation, size, &reservation, *offset);
    }
  }
  return nullptr;
}

Allocation Pool::allocate(std::uint64_t bytes, Lock& lock) {
  if (limit_ && (held_ > *limit_ || bytes > *limit_ - held_)) return {};
  if (bytes >= checked_bytes) {
    const Device owner = memory_ == Memory::host ? Device::cpu() : record_->device;
    const std::uint64_t cached = memory_ == Memory::device ? held_ - lent_ : 0;
    lock.unlock();
    const std::uint64_t free = owner.free_memory();
    lock.lock();
    if (bytes > free - std::min(free, cached) || (limit_ && held_ + bytes > *limit_)) return {};
  }
  const Allocation allocation = record_->driver->allocate(record_->device.ordinal(), memory_, bytes);
  if (allocation.handle) {
    held_ += bytes;
    ++statistics_.driver_allocations;
  }
  return allocation;
}

/// Refuses at once what no amount of waiting would make room for.
void Pool::require_possible(std::uint64_t bytes, Lock& lock) {
  const Capabilities& device = record_->capabilities;
  if (memory_ == Memory::constant && bytes > device.max_constant_bytes) {
    fail(ErrorCode::invalid_argument, "{}: a constant buffer holds at most {} bytes, not {}", record_->device.id(),
         device.max_constant_bytes, bytes);
  }
  const bool is_too_large = device.max_buffer_bytes != 0 && bytes > device.max_buffer_bytes;
  if (is_too_large || bytes > limit_.value_or(bytes)) fail_out_of_memory(bytes, lock);
}

void Pool::fail_out_of_memory(std::uint64_t bytes, Lock& lock) {
  std::string bound;
  if (limit_)
    bound = fmt::format(", and the pool has {} in use of a limit of {}", format_bytes(lent_), format_bytes(*limit_));
  if (const std::uint64_t most = record_->capabilities.max_buffer_bytes; most != 0 && bytes > most) {
    bound += fmt::format("; one buffer holds at most {}", format_bytes(most));
  }
  lock.unlock();
  fail(ErrorCode::out_of_memory, "{}: out of memory: a buffer needs {} ({} bytes) and {}{}", record_->device.id(),
       format_bytes(bytes), bytes, describe_free_memory(record_->device), bound);
}

template <class Select>
Pool::Blocks Pool::extract(Select select) {
  Blocks extracted;
  for (auto& [capacity, blocks] : std::views::reverse(cache_)) {  // The largest go first.
    for (std::unique_ptr<Block>& block : blocks) {
      if (!select(*block)) continue;
      if (!block->reservation) spare_ -= capacity;
      extracted.push_back(std::move(block));
    }
    std::erase(blocks, nullptr);
  }
  std::erase_if(cache_, [](const auto& bin) { return bin.second.empty(); });
  return extracted;
}

void Pool::release(const Block& block) {
  if (block.reservation) {
    block.reservation->mend(block.offset, block.capacity);
  } else {
    record_->driver->free(record_->device.ordinal(), memory_, block.allocation);
    held_ -= block.capacity;
  }
}

void Pool::release_cached(Lock& lock) {
  const Blocks blocks = extract([](const Block&) { return true; });
  ++releasing_;
  lock.unlock();
  for (const auto& block : blocks) block->wait();
  lock.lock();
  for (const auto& block : blocks) release(*block);
  --releasing_;
  released_.notify_all();
  released_.wait(lock, [this] { return releasing_ == 0; });  // The blocks that another thread took are still held.
}

/// The device's pools draw on the same memory. Their reservations stay.
void Pool::release_others_cached(Lock& lock) {
  lock.unlock();
  for (Pool* other : {&record_->device_pool, &record_->host_pool, &record_->constant_pool, &record_->staging_pool}) {
    Lock others{other->mutex_};
    other->release_cached(others);
  }
  lock.lock();
}

void Pool::release_reservations() {
  for (const Reservation& reservation : reservations_) {
    if (reservation.is_unused()) release({reservation.allocation, reservation.bytes});
  }
  reservations_.remove_if([](const Reservation& reservation) { return reservation.is_unused(); });
}

Pool& DeviceRecord::pool(Memory memory) {
  switch (memory) {
    case Memory::device: return device_pool;
    case Memory::host: return host_pool;
    case Memory::constant: return constant_pool;
  }
  fail(ErrorCode::invalid_argument, "{} is not a kind of Memory", static_cast<int>(memory));
}

void require_free_memory(Device device, std::uint64_t bytes, std::string_view purpose) {
  if (bytes > device.free_memory()) {
    fail(ErrorCode::out_of_memory, "{}: out of memory: {} needs {} ({} bytes) and {}", device.id(), purpose,
         format_bytes(bytes), bytes, describe_free_memory(device));
  }
}

}  // namespace runtime

MemoryStatistics MemoryPool::statistics() const { return runtime::record_of(device_).pool(memory_).statistics(); }

void MemoryPool::reserve(std::uint64_t bytes) const { runtime::record_of(device_).pool(memory_).reserve(bytes); }

void MemoryPool::set_limit(std::optional<std::uint64_t> bytes) const {
  runtime::record_of(device_).pool(memory_).set_limit(bytes);
}

void MemoryPool::trim() const {
  runtime::DeviceRecord& record = runtime::record_of(device_);
  record.pool(memory_).trim();
  if (memory_ == Memory::host) record.staging_pool.trim();
}

}  // namespace ingot
