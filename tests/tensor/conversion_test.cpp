#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <ingot/ops.hpp>
#include <limits>

#include "support/arrays.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// A line in the form that tests/reference/small_floats.py writes.
std::string digest_line(ElementType type, std::string_view what, const std::vector<float>& values) {
  std::uint64_t digest = 0xCBF29CE484222325;
  for (const float value : values) {
    digest = (digest ^ (std::isnan(value) ? 0xFFFFFFFFU : std::bit_cast<std::uint32_t>(value))) * 0x100000001B3;
  }
  return fmt::format("{} {} {}\n", to_string(type), what, digest);
}

/// Every value of every small float, every tie between two of them, and the closest numbers on either side.
std::vector<float> rounding_inputs() {
  std::vector<float> inputs;
  inputs.reserve(3U << 20);
  for (std::uint32_t step = 0; step < 1U << 20; ++step) {
    for (const std::uint32_t low : {0U, 1U, 0xFFFU}) {
      const auto value = std::bit_cast<float>(step << 12 | low);
      if (!std::isnan(value)) inputs.push_back(value);
    }
  }
  return inputs;
}

template <class T>
void expect_as_reference(ElementType type) {
  const std::string reference = read_file(data_path("small_floats.txt"));
  std::vector<float> decoded(std::size_t{1} << element_bits(type));
  for (std::size_t bits = 0; bits < decoded.size(); ++bits) {
    decoded[bits] = static_cast<float>(T::from_bits(static_cast<T::Bits>(bits)));
  }
  EXPECT_THAT(reference, HasSubstr(digest_line(type, "decoded", decoded)));

  std::vector<float> values = rounding_inputs();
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

TEST(Convert, KeepsEveryNanWhereTheTypeHasOne) {
  const Tensor nans = floats({nan, std::bit_cast<float>(0x7F800001U), std::bit_cast<float>(0xFFFFFFFFU)});
  for (const ElementType type : {f16, bf16, f8_e4m3, f8_e5m2}) {
    EXPECT_THAT(convert(convert(nans, type), f32).to_vector(), testing::Each(IsNan())) << to_string(type);
  }
  EXPECT_THAT(convert(convert(nans, f4_e2m1), f32).to_vector(), testing::Each(0));
}

TEST(Convert, KeepsCommonValuesBetweenAnyTwoTypes) {
  const std::vector<float> values{0, 1, 2, 3, 4, 6, 1};
  const std::array types{f32, f16, bf16, f8_e4m3, f8_e5m2, f4_e2m1, i8, u8, i16, u16, i32, u32, i64, u64};
  for (const ElementType from : types) {
    for (const ElementType to : types) {
      const Tensor converted = convert(convert(floats(values), from), to);
      EXPECT_EQ(converted.type(), to);
      EXPECT_EQ(convert(converted, f32).to_vector(), values) << to_string(from) << " to " << to_string(to);
    }
  }
}

TEST(Convert, PutsTheFirstOfTwoF4ValuesInTheLowHalfOfAByte) {
  const Tensor pairs = convert(floats({0.5F, -6, 2}), f4_e2m1);
  EXPECT_THAT(Tensor(pairs.buffer(), {2}, u8).to_vector<std::uint8_t>(), ElementsAre(0xF1, 0x04));
}

TEST(Convert, TruncatesAndSaturatesFloatsToIntegers) {
  const Tensor x = floats({1.9F, -1.9F, 200, nan, 0x1p31F, 0x1p64F, -infinity});
  EXPECT_THAT(convert(x, i8).to_vector<std::int8_t>(), ElementsAre(1, -1, 127, 0, 127, 127, -128));
  EXPECT_THAT(convert(x, i32).to_vector<std::int32_t>(), ElementsAre(1, -1, 200, 0, INT32_MAX, INT32_MAX, INT32_MIN));
  EXPECT_THAT(convert(x, u64).to_vector<std::uint64_t>(), ElementsAre(1, 0, 200, 0, 1U << 31, UINT64_MAX, 0));
}

TEST(Convert, SaturatesBetweenIntegersAndKeepsAll64Bits) {
  const Tensor x = Tensor::from(std::array<std::int64_t, 3>{-1, 40000, INT64_MAX - 1}, {3});
  EXPECT_THAT(convert(x, i16).to_vector<std::int16_t>(), ElementsAre(-1, 32767, 32767));
  EXPECT_THAT(convert(x, u64).to_vector<std::uint64_t>(), ElementsAre(0, 40000, INT64_MAX - 1));
  EXPECT_THAT(convert(Tensor::from(std::array{UINT64_MAX}, {}), i64).to_vector<std::int64_t>(), ElementsAre(INT64_MAX));
}

TEST(Convert, RoundsALargeIntegerOnlyOnce) {
  constexpr std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  const Tensor x = Tensor::from(std::array<std::int64_t, 4>{tie, tie + 1, -tie - 1, INT64_MIN}, {4});
  EXPECT_THAT(convert(convert(x, bf16), f32).to_vector(), ElementsAre(0x1p60F, 0x1.02p60F, -0x1.02p60F, -0x1p63F));
}

TEST(Convert, SharesATensorThatHasTheTypeAlready) {
  const Tensor x = floats({1});
  convert(x, f32).write(std::array{2.0F});
  EXPECT_THAT(x.to_vector(), ElementsAre(2));
}

}  // namespace
}  // namespace ingot::test
