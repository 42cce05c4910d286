#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <ingot/ops.hpp>
#include <limits>

#include "conformance/ops/rounding.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using enum ElementType;
using testing::HasSubstr;

/// A line in the form that tests/reference/small_floats.py writes.
std::string digest_line(ElementType type, std::string_view what, const std::vector<float>& values) {
  std::uint64_t digest = 0xCBF29CE484222325;
  for (const float value : values) {
    digest = (digest ^ (std::isnan(value) ? 0xFFFFFFFFU : std::bit_cast<std::uint32_t>(value))) * 0x100000001B3;
  }
  return fmt::format("{} {} {}\n", to_string(type), what, digest);
}

template <class T>
void expect_as_reference(ElementType type) {
  const std::string reference = read_file(data_path("small_floats.txt"));
  std::vector<float> decoded(std::size_t{1} << element_bits(type));
  for (std::size_t bits = 0; bits < decoded.size(); ++bits) {
    decoded[bits] = static_cast<float>(T::from_bits(static_cast<T::Bits>(bits)));
  }
  EXPECT_THAT(reference, HasSubstr(digest_line(type, "decoded", decoded)));

  std::vector<float> values = conformance::rounding_inputs();
  EXPECT_THAT(reference,
              HasSubstr(digest_line(type, "rounded", convert(convert(floats(values), type), f32).to_vector())));
  for (float& value : values) value = static_cast<float>(T{value});
  EXPECT_THAT(reference, HasSubstr(digest_line(type, "rounded", values)));
}

TEST(SmallFloat, F16ConvertsAsMlDtypesDoes) { expect_as_reference<Float16>(f16); }
TEST(SmallFloat, Bf16ConvertsAsMlDtypesDoes) { expect_as_reference<BFloat16>(bf16); }
TEST(SmallFloat, E4m3ConvertsAsMlDtypesDoes) { expect_as_reference<Float8E4M3>(f8_e4m3); }
TEST(SmallFloat, E5m2ConvertsAsMlDtypesDoes) { expect_as_reference<Float8E5M2>(f8_e5m2); }
TEST(SmallFloat, E2m1ConvertsAsMlDtypesDoes) { expect_as_reference<Float4E2M1>(f4_e2m1); }

TEST(SmallFloat, RoundsADoubleOnlyOnce) {
  static_assert(Float16{1.0}.bits() == 0x3C00 && static_cast<float>(BFloat16::from_bits(0xC000)) == -2);
  EXPECT_EQ(Float16{1 + 0x1p-11 + 0x1p-50}.bits(), 0x3C01);  // By way of f32 it would be a tie, and go down.
  EXPECT_EQ(BFloat16{1e300}.bits(), 0x7F80);
  EXPECT_EQ(BFloat16{-std::numeric_limits<double>::denorm_min()}.bits(), 0x8000);
}

}  // namespace
}  // namespace ingot::test
