#pragma once

#include <condition_variable>
#include <cstdint>
#include <ingot/memory_pool.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/block.hpp"
#include "runtime/reservation.hpp"

namespace ingot::runtime {

struct DeviceRecord;

/// What MemoryPool names. Freed blocks are cached whole, by size, which makes a repeated request cheap. Other requests
/// are cut from a reservation, or else get exactly their size from the driver.
class Pool {
 public:
  Pool(DeviceRecord& record, Memory memory) : record_{&record}, memory_{memory} {}

  /// The block has no unfinished work but that of `stream`, which may be null.
  std::unique_ptr<Block> take(std::uint64_t bytes, const Timeline* stream);
  void give_back(std::unique_ptr<Block> block, std::uint64_t bytes) noexcept;

  MemoryStatistics statistics();
  void reserve(std::uint64_t bytes);
  void set_limit(std::optional<std::uint64_t> bytes);
  void trim();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Blocks = std::vector<std::unique_ptr<Block>>;

  std::unique_ptr<Block> find_cached(std::uint64_t bytes, const Timeline* stream, bool ask_driver);
  std::unique_ptr<Block> find_elsewhere(std::uint64_t bytes, Lock& lock);
  std::unique_ptr<Block> cut(std::uint64_t bytes);
  Allocation allocate(std::uint64_t bytes, Lock& lock);
  void require_possible(std::uint64_t bytes, Lock& lock);
  [[noreturn]] void fail_out_of_memory(std::uint64_t bytes, Lock& lock);

  template <class Select>
  Blocks extract(Select select);
  void release(const Block& block);
  void release_cached(Lock& lock);
  void release_others_cached(Lock& lock);
  void release_reservations();

  DeviceRecord* record_;
  Memory memory_;
  std::mutex mutex_;
  std::condition_variable released_;
  int releasing_ = 0;                      ///< Threads that wait for the work on blocks that they took from the cache.
  std::map<std::uint64_t, Blocks> cache_;  ///< By capacity, oldest first.
  std::list<Reservation> reservations_;
  std::optional<std::uint64_t> limit_;
  MemoryStatistics statistics_;  ///< But for `cached`.
  std::uint64_t held_ = 0;       ///< From the driver.
  std::uint64_t lent_ = 0;       ///< The capacity of the blocks in use.
  std::uint64_t spare_ = 0;      ///< That of the cached blocks outside reservations.
};

}  // namespace ingot::runtime
