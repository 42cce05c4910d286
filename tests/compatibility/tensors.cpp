// Tensors, ops, Programs and gradients. usage: tensors SCRATCH
#include <array>
#include <ingot/ingot.hpp>
#include <numbers>
#include <utility>

#include "check.hpp"
#include "sample.h"
#include "sample.kernel.hpp"

namespace {

using namespace ingot;
using compatibility::near;

Tensor floats(const std::vector<float>& values, const Shape& shape) { return Tensor::from(values, shape); }
Tensor integers(const std::vector<std::int32_t>& values) { return Tensor::from(values, {std::ssize(values)}); }
bool holds(const Tensor& x, const std::vector<float>& expected, double limit = 1e-4) {
  return near(x.to_vector(), expected, limit);
}

void use_types() {
  using enum ElementType;
  for (const ElementType type : {f32, f16, bf16, f8_e4m3, f8_e5m2, f4_e2m1, i8, u8, i16, u16, i32, u32, i64, u64}) {
    CHECK(holds(convert(convert(floats({1, 2}, {2}), type), f32), {1, 2}) && !to_string(type).empty());
    CHECK(std::cmp_equal(storage_size(type, 8), element_bits(type)) && alignment(type, DeviceType::cpu) == 64);
  }
  static_assert(element_type_of<Float16>() == f16 && element_type_of<std::uint8_t>() == u8);
  static_assert(Float16{1.0}.bits() == 0x3C00 && static_cast<float>(BFloat16::from_bits(BFloat16::Bits{0x4000})) == 2);
  static_assert(Float8E4M3{1.0}.bits() == 0x38 && Float8E5M2{1.0}.bits() == 0x3C && Float4E2M1{1.0}.bits() == 2);

  static_assert(std::is_same_v<Float16, SmallFloat<5, 10, NonFinite::ieee>> && NonFinite::nan_only != NonFinite::none);

  const std::array<std::int64_t, 2> sizes{2, 3};
  const Shape shape{std::span{sizes}};
  CHECK(shape.rank() == 2 && shape.count() == 6 && shape[-1] == 3 && shape.sizes()[0] == 2 && Shape::max_rank >= 8);
  CHECK(shape.with(0, 4) == Shape{4, 3} && to_string(shape) == "[2, 3]" && Shape{}.count() == 1);
}

void use_tensors(const std::filesystem::path& scratch) {
  const Tensor x = Tensor::empty({2}, ElementType::f32, Device::cpu());
  x.write(std::array{1.0F, 2.0F});
  const Tensor view{x.buffer(), {1, 2}, ElementType::f32};
  std::array<float, 2> values{};
  view.to(Device::cpu()).read(std::span{values});
  CHECK(values[1] == 2 && view.shape() == Shape{1, 2} && view.type() == x.type() && view.device() == Device::cpu());
  CHECK(!Tensor{} && x && !x.is_packed() && x.name().empty() && holds(Tensor::zeros({1}), {0}));
  save_tensors(scratch / "tensors.safetensors", NamedTensors{{"ids", integers({7})}});
  CHECK(load_tensors(scratch / "tensors.safetensors", Device::cpu()).at("ids").to_vector<std::int32_t>()[0] == 7);
  CHECK(load_tensors(scratch / "tensors.safetensors", Device::cpu(), Monitor{}).size() == 1);
}

void use_plain_ops() {
  const Tensor x = floats({1, 2, 3, 4}, {2, 2});
  const Tensor row = floats({1, 2}, {2});
  CHECK(holds(add(x, row), {2, 4, 4, 6}) && holds(subtract(x, row), {0, 0, 2, 2}));
  CHECK(holds(multiply(x, row), {1, 4, 3, 8}) && holds(divide(x, row), {1, 1, 3, 2}));
  CHECK(holds((row + row) * row / row - row * 3.0F, {-1, -2}));
  CHECK(holds(sum(x), {10}) && holds(sum(x, 0), {4, 6}) && holds(mean(x), {2.5F}) && holds(mean(x, -1), {1.5F, 3.5F}));
  CHECK(holds(softmax(row - row), {0.5F, 0.5F}) && holds(matmul(x, x), {7, 10, 15, 22}));
  CHECK(holds(matmul(x, x, MatmulOptions{.transpose_a = true, .transpose_b = true}), {7, 15, 10, 22}));
  CHECK(holds(transpose(x), {1, 3, 2, 4}) && holds(transpose(reshape(x, {2, 1, 2}), 0, 2), {1, 3, 2, 4}));
  CHECK(holds(slice(x, 1, 1, 2), {2, 4}) && holds(concatenate({row, row}, 0), {1, 2, 1, 2}));
  CHECK(holds(-(((row + 1) - 2) / 2), {0, -0.5F}) && holds(1 + (2 - 3 * (4 / row)), {-9, -3}));
  CHECK(holds(log(exp(row)) + sqrt(row * row), {2, 4}) && holds(tanh(row) + 1 - 2 * sigmoid(row + row), {0, 0}));
  CHECK(holds(Tensor::scalar(2, Device::cpu()) * Tensor::from({1.0F, 2.0F}, {2}), {2, 4}));
  CHECK(!cpu_path().empty());
}

void use_network_ops() {
  const Tensor x = floats({1, 2, 3, 4}, {2, 2});
  const Tensor ones = floats({1, 1}, {2});
  for (const Weights format : {Weights::f32, Weights::bf16, Weights::q8, Weights::q4}) {
    const Tensor packed = pack(x, format, PackOptions{.least_bits = 8});
    CHECK(holds(linear(ones, packed, ones), {4, 8}, 0.1) && holds(embedding(packed, integers({1})), {3, 4}, 0.1));
    CHECK(packed.is_packed() && !to_string(format).empty());
  }
  CHECK(holds(layer_norm(x, ones, {}, 0), {-1, 1, -1, 1}) && holds(rms_norm(ones + ones, ones, 0), {1, 1}));
  using enum Activation;
  for (const Activation activation : {gelu, gelu_tanh, silu, relu, geglu, geglu_tanh, swiglu}) {
    const Tensor large = floats({30, -30}, {2});
    CHECK(holds(is_gated(activation) ? activate(large, ones, activation) : activate(large, activation), {30, 0}));
  }
  const float kept = dropout(ones, 0.5F, Tensor::from(std::array{std::uint64_t{1}}, {}), 2).to_vector()[0];
  CHECK(kept == 0 || kept == 2);
  const Tensor quarter_turn = rope_rotations(integers({1}), floats({std::numbers::pi_v<float> / 2}, {1}));
  CHECK(holds(rope(floats({1, 0}, {1, 1, 2}), quarter_turn), {0, 1}));

  const Tensor logits = Tensor::zeros({2, 2});
  CHECK(holds(cross_entropy(logits, integers({0, 1})), {std::numbers::ln2_v<float>}));
  for (const Reduction reduction : {Reduction::mean, Reduction::sum, Reduction::none}) {
    const CrossEntropyOptions options{.ignored_label = 9, .reduction = reduction};
    CHECK(holds(sum(cross_entropy(logits, integers({0, 9}), options)), {std::numbers::ln2_v<float>}));
  }
  CHECK(holds(mean_squared_error(x, logits), {7.5F}));
}

void use_attention() {
  const Tensor zeros = Tensor::zeros({3, 1, 1});
  const Tensor values = floats({1, 3, 8}, {3, 1, 1});
  const AttentionOptions options{.scale = 1.0F, .window = 2};
  CHECK(holds(attention(zeros, zeros, values), {1, 2, 4}) &&
        holds(attention(zeros, zeros, values, options), {1, 2, 5.5F}));
  const KvCache small{KvCacheOptions{.capacity = 1, .heads = 1, .head_size = 1, .type = ElementType::f32},
                      Device::cpu()};
  const KvCache cache = small.grown(KvCache::ring_capacity(2, 3));
  CHECK(cache.options().capacity >= 4 && holds(attention(zeros, zeros, values, integers({0, 1, 2}), cache), {1, 2, 4}));
}

Tensor tripled(const Tensor& x) {
  const FrozenScaling all{static_cast<std::uint32_t>(x.shape().count()), 3};
  const Kernel scale = Library::load(x.device(), compatibility::sample_kernels()).kernel("scale");
  const auto launch = [=](const OpLaunch& call) {
    call.stream.launch(scale, cover(all.count), all, call.inputs[0], call.outputs[0]);
    call.stream.fill(call.scratch, std::byte{0});
    call.stream.copy(call.saved[0], call.inputs[0]);
  };
  const auto gradient = [](const OpGradient& pass) {
    CHECK(pass.wanted[0] && pass.saved[0].shape() == pass.inputs[0].shape() && pass.outputs.size() == 1);
    return std::vector{tripled(pass.output_gradients[0])};
  };
  const TensorSpec like_x{.shape = x.shape(), .type = ElementType::f32};
  const CustomOp op{.name = "tripled",
                    .outputs = {like_x},
                    .saved = {like_x},
                    .scratch_bytes = 4,
                    .launch = launch,
                    .gradient = gradient};
  return run_op(op, {x})[0];
}

void use_programs_and_tapes() {
  const Tensor weight = trainable(floats({1, 2}, {2}), "weight", TrainableTensorOptions{.precision = ElementType::f32});
  const Program::Body body = [&](std::span<const Tensor> inputs) {
    const Tape tape;
    Tensor constant;
    {
      const Tape::Pause pause;
      constant = weight * weight;
    }
    const Gradients gradients = tape.gradients(sum(tripled(weight) * inputs[0] + constant));
    return std::vector{gradients.at(weight.name())};
  };
  Program recorded{{TensorSpec{{2}}}, body, Device::cpu()};
  Program program = std::move(recorded);
  program = Program{{TensorSpec{{2}}}, body};
  const std::vector inputs{floats({5, 6}, {2})};
  CHECK(holds(program.run(inputs)[0], {15, 18}) && holds(program.run({floats({1, 0}, {2})})[0], {3, 0}));

  const Ceilings ceilings = measure_ceilings(Weights::f32, Device::cpu());
  CHECK(ceilings.operations_per_second > 0 && ceilings.bytes_per_second > 0);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  return compatibility::status_of([&] {
    const DeviceScope scope{Device::cpu()};
    use_types();
    use_tensors(argv[1]);
    use_plain_ops();
    use_network_ops();
    use_attention();
    use_programs_and_tapes();
  });
}
