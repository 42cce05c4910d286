// Buffers, and the streams that read and write them.
#include <array>
#include <ingot/bytes.hpp>
#include <ingot/memory_pool.hpp>
#include <ingot/stream.hpp>
#include <limits>

#include "runtime/cpu/driver.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using Bytes = std::vector<std::uint8_t>;

constexpr Device host = Device::cpu();
constexpr std::uint64_t most_bytes = std::numeric_limits<std::uint64_t>::max();

Buffer holding(const Bytes& bytes) {
  Buffer buffer{host, bytes.size()};
  Stream::current(host).copy(buffer, std::span{bytes});
  return buffer;
}

Bytes contents(const Buffer& buffer) {
  Bytes bytes(buffer.size());
  Stream::current(host).copy(std::span{bytes}, buffer);
  return bytes;
}

TEST(FormatBytes, UsesTheLargestBinaryUnitThatFits) {
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(1024), "1.00 KiB");
  EXPECT_EQ(format_bytes(1536), "1.50 KiB");
  EXPECT_EQ(format_bytes(std::uint64_t{5} << 30), "5.00 GiB");
  EXPECT_EQ(format_bytes(most_bytes), "16.00 EiB");
}

TEST(FormatBytes, MovesToTheNextUnitRatherThanRoundUpTo1024) {
  EXPECT_EQ(format_bytes(1048570), "1023.99 KiB");
  EXPECT_EQ(format_bytes(1048571), "1.00 MiB");
}

TEST(Buffer, IsAlignedForTheWidestVector) {
  for (const std::uint64_t bytes : {1, 63, 64, 65, 4097, 1 << 20}) {
    const Buffer buffer{host, bytes};
    EXPECT_EQ(buffer.size(), bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(cpu::address_of(buffer)) % 64, 0);
  }
}

TEST(Buffer, MayBeEmpty) {
  for (const Buffer& empty : {Buffer{}, holding({}), holding({1}).slice(1, 0)}) {
    const Stream stream{empty.device()};
    stream.fill(empty, std::byte{1});
    stream.copy(empty, empty);
    EXPECT_EQ(contents(empty), Bytes{});
  }
}

TEST(Buffer, SharesItsBytesWithItsSlices) {
  const Buffer whole = holding({0, 1, 2, 3, 4, 5});
  Stream::current(host).fill(whole.slice(1, 4).slice(2, 2), std::byte{9});
  EXPECT_EQ(contents(whole), (Bytes{0, 1, 2, 9, 9, 5}));
}

TEST(Buffer, RefusesASlicePastItsEnd) {
  const Buffer part = Buffer{host, 100}.slice(0, 8);
  EXPECT_THAT([&] { part.slice(4, 5); }, fails(invalid_argument, "5 bytes", "offset 4", "buffer of 8"));
  EXPECT_THAT([&] { part.slice(9, 0); }, fails(invalid_argument, "offset 9"));
  EXPECT_THAT([&] { part.slice(2, most_bytes); }, fails(invalid_argument, "offset 2"));
}

TEST(Buffer, IsInUseUntilItsLastSliceIsGone) {
  const std::uint64_t before = MemoryPool{host}.statistics().in_use;
  Buffer part = holding(Bytes(1000, 7)).slice(998, 2);
  EXPECT_EQ(MemoryPool{host}.statistics().in_use, before + 1000);
  EXPECT_EQ(contents(part), (Bytes{7, 7}));
  part = {};
  EXPECT_EQ(MemoryPool{host}.statistics().in_use, before);
  EXPECT_GE(MemoryPool{host}.statistics().peak, before + 1000);
}

TEST(Buffer, NamesTheBytesAskedForAndFreeWhenMemoryRunsOut) {
  const MemoryStatistics before = MemoryPool{host}.statistics();
  for (const std::uint64_t bytes : {host.capabilities().total_memory + 1, most_bytes}) {
    EXPECT_THAT([&] { Buffer(host, bytes); }, fails(out_of_memory, "cpu:0", std::to_string(bytes), "iB is free"));
  }
  EXPECT_EQ(MemoryPool{host}.statistics().in_use, before.in_use);
  EXPECT_EQ(MemoryPool{host}.statistics().peak, before.peak);
  EXPECT_EQ(contents(holding({1})), Bytes{1});
}

TEST(Stream, WorksInOrderAndConsumesHostMemoryAtOnce) {
  const Stream stream{host};
  const Buffer buffer{host, 6};
  std::array<std::uint8_t, 2> source{1, 2};
  stream.fill(buffer, std::byte{7});
  stream.copy(buffer.slice(1, 2), std::span{source});
  source = {};
  stream.copy(buffer.slice(3, 3), buffer.slice(0, 3));
  stream.wait();
  EXPECT_EQ(contents(buffer), (Bytes{7, 1, 2, 7, 1, 2}));
}

TEST(Stream, RefusesCopiesOfUnequalSizeOrThatOverlap) {
  const Stream stream{host};
  const Buffer buffer = holding({1, 2, 3});
  Bytes two(2);
  EXPECT_THAT([&] { stream.copy(buffer, std::span{two}); }, fails(invalid_argument, "has 3 bytes", "has 2"));
  EXPECT_THAT([&] { stream.copy(std::span{two}, buffer); }, fails(invalid_argument, "has 2 bytes", "has 3"));
  EXPECT_THAT([&] { stream.copy(buffer, holding(two)); }, fails(invalid_argument, "has 3 bytes", "has 2"));
  EXPECT_THAT([&] { stream.copy(buffer.slice(1, 2), buffer.slice(0, 2)); }, fails(invalid_argument, "overlap"));
  EXPECT_EQ(contents(buffer), (Bytes{1, 2, 3}));
}

TEST(Stream, IsCurrentWithinItsScopeAndOnItsThreadOnly) {
  const Stream shared = Stream::current(host);
  const Stream own{host};
  EXPECT_NE(own, shared);
  {
    const StreamScope outer{own};
    {
      const StreamScope inner{shared};
      EXPECT_EQ(Stream::current(host), shared);
    }
    EXPECT_EQ(Stream::current(host), own);
    run_together(1, [&](int /*thread*/) { EXPECT_EQ(Stream::current(host), shared); });
  }
  EXPECT_EQ(Stream::current(host), shared);
}

TEST(Stream, NeverInterleavesTheWorkOfSeveralThreads) {
  const Buffer buffer{host, 4096};
  run_together(4, [&](int thread) {
    for (int i = 0; i < 50; ++i) {
      Stream::current(host).fill(buffer, static_cast<std::byte>(thread));
      const Bytes seen = contents(buffer);
      EXPECT_EQ(seen, Bytes(seen.size(), seen.front()));
    }
  });
}

}  // namespace
}  // namespace ingot::test
