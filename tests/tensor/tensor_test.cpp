#include <ingot/memory_pool.hpp>
#include <ingot/ops.hpp>
#include <ingot/program.hpp>

#include "support/arrays.hpp"
#include "support/errors.hpp"
#include "tensor/storage.hpp"

namespace ingot::test {
namespace {

using enum ElementType;
using enum ErrorCode;
using testing::ElementsAre;

constexpr std::int64_t power_of_two(int exponent) { return std::int64_t{1} << exponent; }

TEST(Shape, NamesAxesFromEitherEnd) {
  const Shape shape{2, 3, 5};
  EXPECT_THAT(shape.sizes(), ElementsAre(2, 3, 5));
  EXPECT_EQ(shape[0], 2);
  EXPECT_EQ(shape[-1], 5);
  EXPECT_EQ(to_string(shape.with(-2, 7)), "[2, 7, 5]");
  EXPECT_THAT([&] { shape[3]; }, fails(invalid_argument, "[2, 3, 5]", "no axis 3"));
  EXPECT_THAT([&] { shape.with(-4, 1); }, fails(invalid_argument, "no axis -4"));
}

TEST(Shape, EqualsOnlyTheSameSizes) {
  EXPECT_EQ((Shape{2, 3}), (Shape{2, 4}.with(1, 3)));
  EXPECT_NE((Shape{2, 3}), (Shape{3, 2}));
  EXPECT_NE(Shape{0}, (Shape{0, 0}));
  EXPECT_NE(Shape{}, Shape{1});
}

TEST(Shape, CountsExactlyBeyond32Bits) {
  EXPECT_EQ(Shape{}.count(), 1);
  EXPECT_EQ((Shape{5, 0, 7}.count()), 0);
  EXPECT_EQ((Shape{65537, 65539}.count()), 4295229443);
  EXPECT_EQ((Shape{7, INT64_MAX / 7}.count()), INT64_MAX);
}

TEST(Shape, ThrowsOverflowErrorBeyond63Bits) {
  EXPECT_THROW((Shape{power_of_two(32), power_of_two(31)}), std::overflow_error);
  EXPECT_THROW((Shape{0, power_of_two(32), power_of_two(32)}), std::overflow_error);
}

TEST(Shape, RefusesNegativeSizesAndTooManyAxes) {
  EXPECT_THAT([] { Shape({2, -1}); }, fails(invalid_argument, "[2, -1]", "negative"));
  EXPECT_THAT([] { Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}); }, fails(invalid_argument, "at most 8", "not 9"));
}

TEST(ElementType, HasANameASizeAndAnAlignment) {
  struct Row {
    ElementType type;
    std::string_view name;
    std::uint64_t bytes_of_32;
  };
  for (const Row& row : std::initializer_list<Row>{{f32, "f32", 128},
                                                   {f16, "f16", 64},
                                                   {bf16, "bf16", 64},
                                                   {f8_e4m3, "f8_e4m3", 32},
                                                   {f8_e5m2, "f8_e5m2", 32},
                                                   {f4_e2m1, "f4_e2m1", 16},
                                                   {i8, "i8", 32},
                                                   {u8, "u8", 32},
                                                   {i16, "i16", 64},
                                                   {u16, "u16", 64},
                                                   {i32, "i32", 128},
                                                   {u32, "u32", 128},
                                                   {i64, "i64", 256},
                                                   {u64, "u64", 256}}) {
    EXPECT_EQ(to_string(row.type), row.name);
    EXPECT_EQ(storage_size(row.type, 32), row.bytes_of_32) << row.name;
    EXPECT_EQ(alignment(row.type, DeviceType::cpu), 64) << row.name;
    EXPECT_EQ(alignment(row.type, DeviceType::cuda) % row.bytes_of_32, 0) << row.name;
  }
}

static_assert(cpu_simd_alignment == 64 && cuda_warp_size == 32 && alignment(f32, DeviceType::cuda) == 128);
static_assert(storage_size(f4_e2m1, 3) == 2 && storage_size(f4_e2m1, UINT64_MAX) == std::uint64_t{1} << 63);
static_assert(element_type_of<const float>() == f32 && element_type_of<BFloat16>() == bf16);
static_assert(element_type_of<std::uint8_t>() == u8 && element_type_of<std::int64_t>() == i64);

TEST(ElementType, ThrowsOverflowErrorForBytesBeyond64Bits) {
  EXPECT_EQ(storage_size(f32, power_of_two(62) - 1), UINT64_MAX - 3);
  EXPECT_THROW(storage_size(f32, power_of_two(62)), std::overflow_error);
  EXPECT_THROW(Tensor::empty({power_of_two(31), power_of_two(31)}), std::overflow_error);
}

TEST(Tensor, TakesItsTypeAndACopyOfItsValuesFromTheHost) {
  std::vector<std::int16_t> values{1, -2, 3, -4};
  const Tensor x = Tensor::from(values, {2, 2}, Device::cpu());
  values[0] = 0;
  EXPECT_EQ(x.type(), i16);
  EXPECT_EQ(x.shape(), (Shape{2, 2}));
  EXPECT_EQ(x.device(), Device::cpu());
  EXPECT_THAT(x.to_vector<std::int16_t>(), ElementsAre(1, -2, 3, -4));
}

TEST(Tensor, StartsAsZerosWhenAsked) {
  floats({1, 2, 3});  // Leaves used memory for the allocator to hand out again.
  EXPECT_THAT(Tensor::zeros({3}).to_vector(), ElementsAre(0, 0, 0));
  EXPECT_THAT(Tensor::zeros({3, 0}).to_vector(), ElementsAre());
}

TEST(Tensor, SharesItsElementsWithCopiesAndViews) {
  const Tensor x = floats({1, 2});
  const std::vector<Tensor> sharers{x, reshape(x, {2, 1}), trainable(x, "x"), Tensor{x.buffer(), {1, 2}, f32}};
  const Tensor separate = slice(x, 0, 0, 2);
  x.write(std::array{3.0F, 4.0F});
  for (const Tensor& sharer : sharers) EXPECT_THAT(sharer.to_vector(), ElementsAre(3, 4));
  EXPECT_THAT(separate.to_vector(), ElementsAre(1, 2));
}

TEST(Tensor, IsNamedOnlyInItsTrainableView) {
  const Tensor x = floats({1});
  EXPECT_EQ(trainable(x, "weight").name(), "weight");
  EXPECT_EQ(x.name(), "");
  EXPECT_THAT([&] { trainable(x, ""); }, fails(invalid_argument, "name is empty"));
}

TEST(Tensor, ViewsASliceOfABufferThatHoldsWholeElements) {
  const Buffer buffer = floats({1, 2, 3}).buffer();
  const Tensor tail{buffer.slice(4, 8), {2}, f32};
  EXPECT_THAT((tail + tail).to_vector(), ElementsAre(4, 6));
  EXPECT_THAT([&] { Tensor(buffer, {2}, f32); }, fails(invalid_argument, "8 bytes", "has 12"));
  EXPECT_THAT([&] { Tensor(buffer.slice(2, 8), {2}, f32); }, fails(invalid_argument, "middle of an element"));
}

TEST(Tensor, RefusesHostValuesOfAnotherTypeOrCount) {
  const Tensor x = floats({1, 2});
  EXPECT_THAT([] { Tensor::from(std::array{1.0F}, {2}); }, fails(invalid_argument, "1 values", "f32 [2]"));
  EXPECT_THAT([&] { x.write(std::array{1, 2}); }, fails(invalid_argument, "write", "i32", "f32 [2]"));
  EXPECT_THAT([&] { x.to_vector<BFloat16>(); }, fails(invalid_argument, "read", "bf16", "f32 [2]"));
}

TEST(Tensor, ThrowsWhenANullOneIsUsed) {
  EXPECT_FALSE(Tensor{});
  EXPECT_THAT([] { Tensor{}.shape(); }, fails(invalid_argument, "null tensor"));
  EXPECT_THAT([] { Tensor{}.buffer(); }, fails(invalid_argument, "null tensor"));
}

TEST(DryRun, CountsLiveTensorsWithoutAllocatingThem) {
  const std::uint64_t before = MemoryPool{Device::cpu()}.statistics().in_use;
  const tensor::DryRun run;
  const Tensor huge = Tensor::zeros({power_of_two(50)});
  const Tensor total = sum(huge + huge);
  EXPECT_EQ(run.bytes(), 4 * power_of_two(50) + 4);
  EXPECT_THAT(total.to_vector(), ElementsAre(0));
  EXPECT_EQ(MemoryPool{Device::cpu()}.statistics().in_use, before);
}

TEST(DryRun, PredictsTheMemoryOfAProgram) {
  const auto build = [] {
    const Tensor weight = pack(Tensor::zeros({33, 33}), Weights::bf16);
    Program program{{{{5, 33}}}, [&](auto inputs) { return std::vector{linear(linear(inputs[0], weight), weight)}; }};
    program.run({Tensor::zeros({5, 33})});
    return program;
  };
  const std::uint64_t before = MemoryPool{Device::cpu()}.statistics().in_use;
  const Program real = build();
  const tensor::DryRun run;
  const Program imagined = build();
  EXPECT_EQ(run.bytes(), MemoryPool{Device::cpu()}.statistics().in_use - before);
}

}  // namespace
}  // namespace ingot::test
