// Ingot::runtime alone. usage: runtime SCRATCH
#include <algorithm>
#include <array>
#include <filesystem>
#include <ingot/runtime.hpp>

#include "check.hpp"
#include "sample.h"
#include "sample.kernel.hpp"

namespace {

using namespace ingot;
using compatibility::fails_with;
using compatibility::near;

constexpr Device cpu = Device::cpu();

template <class T = float>
std::vector<T> contents(const Stream& stream, const Buffer& buffer) {
  std::vector<T> values(buffer.size() / sizeof(T));
  stream.copy(values, buffer);
  return values;
}

void use_devices() {
  CHECK(Device::get("CPU:0") == cpu && Device::get(DeviceType::cpu) == Device::get(DeviceType::cpu, 0));
  CHECK(cpu.id() == "cpu:0" && cpu.type() == DeviceType::cpu && cpu.ordinal() == 0);
  CHECK(Device::count() == std::ssize(Device::enumerate()) && Device::count(DeviceType::cpu) == 1);
  CHECK(std::ranges::count(Device::enumerate(), Device::best()) == 1);
  CHECK(fails_with(ErrorCode::invalid_argument, [] { Device::get("cuda:1x"); }));
  const DeviceScope scope{cpu};
  CHECK(Device::current() == cpu && Device::current(DeviceType::cpu) == cpu);
  const NativeDevice native = cpu.native();
  CHECK(cpu.free_memory() > 0 && !native.handle && !native.context);

  const DeviceRegistry& registry = DeviceRegistry::instance();
  for (const DeviceType type : {DeviceType::cpu, DeviceType::cuda, DeviceType::metal, DeviceType::opencl}) {
    CHECK(std::ranges::count(DeviceRegistry::types(), type) == 1 && !to_string(type).empty());
    CHECK(registry.devices(type).size() == Device::enumerate(type).size());
    CHECK(registry.devices(type).empty() != registry.unavailable_reason(type).empty());
  }
  set_cpu_threads(2);
  CHECK(cpu_threads() == 2);
}

void use_capabilities() {
  const Capabilities& c = cpu.capabilities();
  CHECK(!c.name.empty() && c.total_memory > 0 && c.compute_units > 0 && c.unified_memory && c.fp64 && !c.is_gpu);
  CHECK(c.driver.empty() && c.max_streams > 0 && c.max_group_size >= 64 && c.max_shared_bytes > 0);
  CHECK(c.max_constant_bytes > 0 && c.max_buffer_bytes > 0 && c.kernels_take_host_memory && !c.cuda && !c.metal);
  CHECK(std::ranges::count(c.instruction_sets, "") == 0);

  const CudaCapabilities cuda{.uuid = "GPU-0",
                              .pci_address = "0000:17:00.0",
                              .compute_major = 9,
                              .compute_minor = 0,
                              .warp_size = cuda_warp_size,
                              .max_threads_per_multiprocessor = 2048,
                              .shared_bytes_per_multiprocessor = 1024,
                              .copy_engines = 1,
                              .concurrent_kernels = true,
                              .unified_addressing = true,
                              .mapped_memory = true,
                              .managed_memory = true,
                              .memory_pools = true,
                              .stream_priorities = true,
                              .cooperative_launch = true,
                              .ecc = true};
  CHECK(cuda.warp_size == 32 && cpu_simd_alignment == 64 && format_bytes(1536) == "1.50 KiB");
  using enum MetalFamily;
  const MetalCapabilities metal{.recommended_working_set = 1,
                                .compute_shaders = true,
                                .performance_shaders = true,
                                .families = {apple1, apple2, apple3, apple4, apple5, apple6, apple7, apple8, apple9,
                                             apple10, mac2, common1, common2, common3, metal3}};
  CHECK(metal.supports(apple7) && !metal.supports(metal4) && to_string(apple7) == "apple7");
}

void use_memory() {
  const Stream stream{cpu};
  const MemoryPool pool{cpu, Memory::device};
  pool.reserve(1 << 20);
  const Buffer buffer{stream, 16};
  const Buffer pinned{cpu, 8, Memory::host};
  CHECK(buffer.device() == cpu && pinned.memory() == Memory::host && Buffer{}.size() == 0);
  stream.fill(buffer, std::byte{1});
  stream.copy(pinned, buffer.slice(8, 8));
  stream.wait();
  CHECK(pinned.host<std::uint16_t>()[3] == 0x0101 && pinned.host().size() == 8);
  const NativeBuffer native = pinned.native();
  CHECK(static_cast<std::byte*>(native.handle) + native.offset == pinned.host().data());

  alignas(64) std::array<float, 2> own{3, 4};
  std::array<float, 2> copied{};
  stream.copy(std::span{copied}, Buffer::wrap(cpu, own.data(), sizeof own));
  CHECK(copied == own);
  const MemoryStatistics statistics = pool.statistics();
  CHECK(statistics.peak >= statistics.in_use && statistics.cached > 0 && statistics.driver_allocations > 0);
  pool.set_limit(1 << 22);
  CHECK(fails_with(ErrorCode::out_of_memory, [] { return Buffer{cpu, 1 << 23}; }));
  MemoryPool{cpu}.set_limit(std::nullopt);
  pool.trim();
}

void use_streams(const std::filesystem::path& scratch) {
  const Trace trace;
  const Stream first{cpu};
  const Stream second{cpu};
  const KernelFile& file = compatibility::sample_kernels();
  const Library library = Library::load(cpu, file, {.defines = {{"OFFSET", "1"}}, .fast_math = false});
  const Kernel scale = library.kernel("scale");
  CHECK(library.kernel_names().size() == 2 && scale.name() == "scale" && scale.device() == cpu);
  CHECK(scale.max_group_size() >= 64 && max_kernel_buffers >= 16 && max_kernel_parameter_bytes >= 256);

  const Buffer x{cpu, 8};
  const std::array values{1.0F, 2.0F};
  const Event start = first.record();
  first.copy(x, std::span{values});
  second.wait(first.record());
  second.launch(scale, cover(2), FrozenScaling{2, 2}, x, x);
  const Graph graph{cpu, [&] { second.launch(scale, cover({2, 1}, 32), FrozenScaling{2, 10}, x, x); }};
  second.run(graph);
  bool was_called = false;
  second.call([&] { was_called = true; });
  second.native({x}, [](const NativeCall& call) {
    CHECK(!call.stream && !call.device.handle);
    *reinterpret_cast<float*>(static_cast<std::byte*>(call.buffers[0].handle) + call.buffers[0].offset) += 1;
  });
  const Event end = second.record();
  end.wait();
  CHECK(end.done() && Event{}.done() && end.since(start).count() >= 0 && was_called && graph.device() == cpu);
  CHECK(near(contents(second, x), {32, 51}));

  const StreamScope scope{second};
  CHECK(Stream::current(cpu) == second && second.device() == cpu);
  CHECK(fails_with(ErrorCode::unsupported, [] { Stream::wrap(cpu, nullptr); }));
  for (const KernelLanguage language : {KernelLanguage::portable, KernelLanguage::native}) {
    const KernelSource source{.text = "", .name = "empty", .language = language};
    try {
      CHECK(Library::compile(cpu, source, LibraryOptions{}).kernel_names().empty());
    } catch (const Error& error) {  // This release compiles for GPUs alone.
      CHECK(error.code() == ErrorCode::unsupported);
    }
  }
  trace.save(scratch / "trace.json");
  CHECK(trace.json().find("scale") != std::string::npos && exists(scratch / "trace.json"));
}

void use_dialect(Device device) {
  const Stream stream{device};
  const auto holding = [&](auto value, Memory memory = Memory::device) {
    Buffer buffer{device, 4 * sizeof value, memory};
    stream.copy(buffer, std::vector{value, value, value, value});
    return buffer;
  };
  const Buffer reals = holding(0.0F);
  const Buffer signs = holding(0);
  const Buffer counts = holding(0U);
  constexpr Size3 group{64, 1, 1};
  static_assert(group == Size3{64} && group.x * group.y * group.z == 64);
  stream.launch(Library::load(device, compatibility::sample_kernels()).kernel("gather"), Grid{1, group},
                FrozenScaling{0, 0.5F}, holding(1.0F), holding(1.0F, Memory::constant), holding(9U), reals, signs,
                counts);
  CHECK(near(contents(stream, reals), {32, 2 * (1 + 1 + 64), 32 + 31 + 5, 1}));
  CHECK(contents<std::int32_t>(stream, signs) == std::vector{-64, -31, 31, 32 + 7 - 64 + 128});
  CHECK(contents<std::uint32_t>(stream, counts) == std::vector{64U, 0U, 65U, 9U});
}

void use_errors() {
  using enum ErrorCode;
  int number = 0;
  for (const ErrorCode code : {invalid_argument, out_of_memory, cancelled, context_full, unsupported, bad_file, network,
                               device_lost, diverged}) {
    CHECK(static_cast<int>(Error{code, "message"}.code()) == number++);
  }
  std::string heard;
  Cancellation cancellation;
  const Monitor monitor{
      .on_progress = [&](const Progress& p) { heard += std::string{p.stage} + std::to_string(p.total - p.done); },
      .on_warning = [&](const Warning& warning) { heard += warning.message; },
      .cancellation = &cancellation};
  cancellation.cancel();
  CHECK(fails_with(cancelled, [&] { monitor.report({.stage = "own", .done = 1, .total = 3}); }));
  monitor.warn("!");
  cancellation.reset();
  CHECK(heard == "own2!" && !cancellation.cancelled());
  set_warning_handler([](const Warning& warning) { std::cerr << warning.message << '\n'; });
  CHECK(INGOT_VERSION_MAJOR > 0 || INGOT_VERSION_MINOR >= 1);
  CHECK(version().ends_with('.' + std::to_string(INGOT_VERSION_PATCH)));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  return compatibility::status_of([&] {
    use_devices();
    use_capabilities();
    use_memory();
    use_streams(argv[1]);
    for (const Device device : Device::enumerate()) use_dialect(device);
    use_errors();
  });
}
