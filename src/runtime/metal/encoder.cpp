#include "runtime/metal/encoder.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "runtime/metal/function.hpp"
#include "runtime/metal/program.hpp"

namespace ingot::metal {
namespace {

constexpr const char* byte_kernels_text =
#include "metal_bytes.inc"
    ;

constexpr std::uint64_t blit_alignment = 4;

/// A blit of 4 GiB or more silently stops short. Pieces far below that are ones that a test can afford.
constexpr std::uint64_t max_blit_bytes = std::uint64_t{16} << 20;

/// Metal's validation wants room for one element, of whatever type the kernel declares.
constexpr std::uint64_t placeholder_bytes = 4096;

constexpr std::uint64_t byte_group_size = 64;
constexpr std::uint64_t max_byte_groups = 1024;

std::shared_ptr<const runtime::Function> byte_kernel(Context& context, std::string_view name) {
  const std::scoped_lock lock{context.byte_kernels_mutex};
  auto& kernels = context.byte_kernels;
  if (kernels.empty()) {
    kernels = load_program(context, package_program(context, {.text = byte_kernels_text, .name = "bytes.kernel"}, {}));
  }
  return *std::ranges::find(kernels, name, &runtime::Function::name);
}

MTL::Size size_of(Size3 size) {
  return {static_cast<NS::UInteger>(size.x), static_cast<NS::UInteger>(size.y), static_cast<NS::UInteger>(size.z)};
}

}  // namespace

/// As in bytes.kernel.
struct Encoder::Bytes {
  std::uint64_t size;
  std::uint64_t to;
  std::uint64_t from;
};

Encoder::Encoder(Context& context)
    : context_{context},
      placeholder_{
          context.made(context.device->newBuffer(placeholder_bytes, MTL::ResourceStorageModePrivate), "a buffer")} {}

void Encoder::encode(MTL::CommandBuffer& into, const runtime::Copy& copy) {
  const auto& [to, from] = copy;
  if ((to.offset | from.offset | to.size) % blit_alignment == 0) {
    for (std::uint64_t done = 0; done < to.size; done += max_blit_bytes) {
      blit(into).copyFromBuffer(buffer_of(from), from.offset + done, buffer_of(to), to.offset + done,
                                std::min(to.size - done, max_blit_bytes));
    }
  } else {
    launch_on_bytes(into, "copy_bytes", {to.size, to.offset, from.offset}, buffer_of(to), buffer_of(from));
  }
}

void Encoder::encode(MTL::CommandBuffer& into, const runtime::Fill& fill) {
  const runtime::Range& to = fill.destination;
  const auto value = std::to_integer<std::uint8_t>(fill.value);
  if ((to.offset | to.size) % blit_alignment == 0) {
    for (std::uint64_t done = 0; done < to.size; done += max_blit_bytes) {
      blit(into).fillBuffer(buffer_of(to), {to.offset + done, std::min(to.size - done, max_blit_bytes)}, value);
    }
  } else {
    launch_on_bytes(into, "fill_bytes", {to.size, to.offset, value}, buffer_of(to), nullptr);
  }
}

void Encoder::encode(MTL::CommandBuffer& into, const runtime::Launch& launch) {
  const auto& function = static_cast<const Function&>(*launch.function);
  MTL::ComputeCommandEncoder& encoder = compute(into);
  encoder.setComputePipelineState(function.pipeline.get());
  encoder.setBytes(launch.parameters.data(), launch.parameter_bytes, 0);
  for (std::size_t i = 0; i < function.arguments.size(); ++i) {
    const runtime::Range range = context_.allocator.with_buffer(launch.buffers[i]);
    encoder.setBuffer(range.handle ? buffer_of(range) : placeholder_.get(), range.offset, i + 1);
  }
  encoder.dispatchThreadgroups(size_of(launch.groups), size_of(launch.group_size));
}

void Encoder::end() {
  if (compute_) compute_->endEncoding();
  if (blit_) blit_->endEncoding();
  compute_.reset();
  blit_.reset();
}

void Encoder::launch_on_bytes(MTL::CommandBuffer& into, std::string_view kernel, const Bytes& bytes, MTL::Buffer* to,
                              MTL::Buffer* from) {
  runtime::Launch launch;
  launch.function = byte_kernel(context_, kernel);
  launch.groups = std::min(divide_up(bytes.size, byte_group_size), max_byte_groups);
  launch.group_size = std::min<std::int64_t>(byte_group_size, launch.function->max_group_size);
  launch.parameter_bytes = sizeof bytes;
  std::memcpy(launch.parameters.data(), &bytes, sizeof bytes);
  launch.buffers[0] = {.handle = to};
  launch.buffers[1] = {.handle = from};
  encode(into, launch);
}

MTL::ComputeCommandEncoder& Encoder::compute(MTL::CommandBuffer& into) {
  if (!compute_) {
    end();
    compute_ = retain(context_.made(into.computeCommandEncoder(), "an encoder"));
  }
  return *compute_;
}

MTL::BlitCommandEncoder& Encoder::blit(MTL::CommandBuffer& into) {
  if (!blit_) {
    end();
    blit_ = retain(context_.made(into.blitCommandEncoder(), "an encoder"));
  }
  return *blit_;
}

}  // namespace ingot::metal
