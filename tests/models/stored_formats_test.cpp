// Matrices that come quantized, against what the packages that write them read in them.
#include <gmock/gmock.h>

#include <ingot/experts.hpp>
#include <ingot/parameters.hpp>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

/// Through products with the rows of the identity, which 8 bits hold to within the rounding of 1/127.
std::vector<float> values_of(const Tensor& packed) {
  const std::int64_t depth = packed.shape()[-1];
  std::vector<float> identity(depth * depth);
  for (std::int64_t i = 0; i < depth; ++i) identity[i * (depth + 1)] = 127;
  const Tensor x = Tensor::from(identity, {depth, depth});
  if (packed.shape().rank() == 2) return (transpose(linear(x, packed)) / 127).to_vector();
  std::vector<std::int32_t> ids(2 * depth);
  for (std::int64_t i = 0; i < 2 * depth; ++i) ids[i] = static_cast<std::int32_t>(i % 2);
  const Tensor products = expert_linear(x, Tensor::from(ids, {depth, 2}), packed);
  return (transpose(reshape(products, {depth, 2 * packed.shape()[1]})) / 127).to_vector();
}

using StoredFormats = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(StoredFormats);

TEST_P(StoredFormats, EachTypeOfGgufHasTheValuesThatTheGgufPackageReads) {
  const Parameters parameters = Parameters::open(data_path("gguf/types.gguf"), GetParam(), {.frozen = Weights::stored});
  for (const auto& [type, expected] : load_tensors(data_path("gguf/types.safetensors"), Device::cpu())) {
    const Tensor matrix = parameters.matrix(type, 2, expected.shape()[1]);
    EXPECT_EQ(embedding(matrix, Tensor::from({0, 1}, {2})).to_vector(), expected.to_vector()) << type;
  }
}

TEST(QuantizedCheckpoint, HasTheValuesThatItsOwnPackageReads) {
  const DeviceScope scope{Device::cpu()};
  for (const auto& [method, expected] : load_tensors(data_path("quantized/expected.safetensors"), Device::cpu())) {
    SCOPED_TRACE(method);
    const Shape& shape = expected.shape();
    const Parameters widened = Parameters::open(data_path("quantized") / method);
    EXPECT_EQ(widened.tensor("layer.weight", shape).to_vector(), expected.to_vector());
    EXPECT_THAT(widened.unused(), testing::IsEmpty());

    const Parameters kept =
        Parameters::open(data_path("quantized") / method, Device::cpu(), {.frozen = Weights::stored});
    const Tensor packed = shape.rank() == 2 ? kept.matrix("layer.weight", shape[0], shape[1])
                                            : kept.stack("layer.weight", shape[0], shape[1], shape[2]);
    EXPECT_THAT(values_of(packed), testing::Pointwise(testing::FloatNear(2e-5F), expected.to_vector()));
  }
}

TEST(QuantizedCheckpoint, NamesWhatDoesNotFitOrIsNotSupported) {
  const auto opening = [](const std::string& method, const Json& changes) {
    return [=] {
      const TemporaryFolder folder;
      Json config = read_json(data_path("quantized") / method / "config.json");
      config["quantization_config"].merge_patch(changes);
      write_file(folder / "config.json", config.dump());
      copy_file(data_path("quantized") / method / "model.safetensors", folder / "model.safetensors");
      Parameters::open(folder.path(), Device::cpu());
    };
  };
  EXPECT_THAT(opening("gptq", {{"quant_method", "bitsandbytes"}}), fails(ErrorCode::unsupported, "bitsandbytes"));
  EXPECT_THAT(opening("gptq", {{"bits", 3}}), fails(ErrorCode::unsupported, "bits", "4 and 8"));
  EXPECT_THAT(opening("gptq", {{"checkpoint_format", "marlin"}}), fails(ErrorCode::unsupported, "marlin"));
  EXPECT_THAT(opening("gptq", {{"dynamic", {{"+:.*mlp.*", {{"bits", 8}}}}}}), fails(ErrorCode::unsupported, "dynamic"));
  EXPECT_NO_THROW(opening("gptq", {{"dynamic", {{"-:.*attn.*", Json::object()}}}})());
  EXPECT_THAT(opening("awq", {{"version", "gemv"}}), fails(ErrorCode::unsupported, "gemv"));
  EXPECT_THAT(opening("fp8_channel", {{"format", "pack-quantized"}}), fails(ErrorCode::unsupported, "pack-quantized"));
  EXPECT_THAT(opening("gptq", {{"group_size", 64}}), fails(ErrorCode::bad_file, "layer.qzeros"));
  EXPECT_THAT(opening("fp8_block", {{"weight_block_size", {128, 128}}}),
              fails(ErrorCode::bad_file, "weight_scale_inv"));
  EXPECT_THAT(opening("fp8_block", {{"quant_method", "ingot"}, {"version", 2}}),
              fails(ErrorCode::unsupported, "version 1"));
}

}  // namespace
}  // namespace ingot::test
