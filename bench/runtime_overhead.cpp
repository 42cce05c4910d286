// What Ingot adds to the raw OpenCL calls, on opencl:0. With `held`, the device is held back while launches are queued,
// so that only the submitting thread's work is timed. Otherwise it runs, and the time lasts until it has finished.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <benchmark/benchmark.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <ingot/runtime.hpp>
#include <stdexcept>
#include <string>

namespace {

using namespace ingot;

constexpr std::size_t threads = 64;
constexpr std::size_t bytes = threads * sizeof(float);
constexpr int batch = 256;

struct Parameters {
  std::uint32_t count;
  float factor;
};

constexpr const char* portable_source = R"(
  typedef struct { uint32_t count; float factor; } Parameters;
  INGOT_KERNEL(add, Parameters, p, INGOT_IN(float, a), INGOT_IN(float, b), INGOT_OUT(float, y))
    const uint32_t i = global_id(0);
    if (i < p.count) y[i] = p.factor * a[i] + b[i];
  INGOT_END)";

constexpr const char* raw_source = R"(
  typedef struct { uint count; float factor; } Parameters;
  __kernel void add(Parameters p, __global const float* a, __global const float* b, __global float* y) {
    const uint i = get_global_id(0);
    if (i < p.count) y[i] = p.factor * a[i] + b[i];
  })";

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(status)};
}

template <auto release, class Object>
auto owned(Object* handle) {
  if (!handle) throw std::runtime_error{"an OpenCL call failed"};
  return std::shared_ptr<Object>{handle, release};
}

struct Setting {
  Setting() {
    for (const Buffer& buffer : buffers) stream.fill(buffer, std::byte{0});
  }

  /// Times `submit`, which makes `batch` launches on `queue`.
  template <class Submit>
  void measure(benchmark::State& state, cl_command_queue queue, const Submit& submit) const {
    stream.wait();
    submit();  // PoCL compiles a kernel at its first launch.
    check(clFinish(queue));
    const bool held = state.range(0) != 0;
    double total = 0;
    for ([[maybe_unused]] auto iteration : state) {
      const auto gate = owned<clReleaseEvent>(clCreateUserEvent(context, nullptr));
      cl_event event = gate.get();
      if (held) check(clEnqueueMarkerWithWaitList(queue, 1, &event, nullptr));
      const auto start = std::chrono::steady_clock::now();
      submit();
      if (!held) check(clFinish(queue));
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      state.SetIterationTime(time.count());
      total += time.count();
      check(clSetUserEventStatus(event, CL_COMPLETE));
      check(clFinish(queue));
    }
    stream.wait();
    state.counters["ns_per_launch"] = {1e9 * total / batch, benchmark::Counter::kAvgIterations};
  }

  cl_command_queue queue_of_stream() const {
    void* queue = nullptr;
    stream.native({}, [&](const NativeCall& call) { queue = call.stream; });
    return static_cast<cl_command_queue>(queue);
  }

  /// With `changing` arguments, none is the same as in the launch before.
  void launch_batch(bool changing) const {
    for (int i = 0; i < batch; ++i) {
      const int turn = changing ? i % 3 : 0;
      stream.launch(kernel, Grid{1, threads}, Parameters{threads, static_cast<float>(turn)}, buffers[turn],
                    buffers[turn + 1], buffers[turn + 2]);
    }
  }

  Device device = Device::get(DeviceType::opencl);
  cl_device_id id = static_cast<cl_device_id>(device.native().handle);
  cl_context context = static_cast<cl_context>(device.native().context);
  Stream stream{device};
  Kernel kernel = Library::compile(device, {portable_source}).kernel("add");
  std::array<Buffer, 5> buffers{{{device, bytes}, {device, bytes}, {device, bytes}, {device, bytes}, {device, bytes}}};
};

/// Ingot's queues have profiling, without which events could not time work.
void launch_raw(benchmark::State& state, cl_command_queue_properties properties) {
  const Setting setting;
  const char* text = raw_source;
  const auto program = owned<clReleaseProgram>(clCreateProgramWithSource(setting.context, 1, &text, nullptr, nullptr));
  check(clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr));
  const auto kernel = owned<clReleaseKernel>(clCreateKernel(program.get(), "add", nullptr));
  const auto queue =
      owned<clReleaseCommandQueue>(clCreateCommandQueue(setting.context, setting.id, properties, nullptr));
  std::array<void*, 5> handles{};
  for (std::size_t i = 0; i < handles.size(); ++i) handles[i] = setting.buffers[i].native().handle;

  setting.measure(state, queue.get(), [&] {
    for (int i = 0; i < batch; ++i) {
      const int turn = state.range(1) != 0 ? i % 3 : 0;
      const Parameters parameters{threads, static_cast<float>(turn)};
      check(clSetKernelArg(kernel.get(), 0, sizeof parameters, &parameters));
      for (cl_uint j = 0; j < 3; ++j) {
        check(clSetKernelArg(kernel.get(), j + 1, sizeof(void*), static_cast<const void*>(&handles[turn + j])));
      }
      check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &threads, &threads, 0, nullptr, nullptr));
      check(clFlush(queue.get()));
    }
  });
}

void launch_ingot(benchmark::State& state) {
  const Setting setting;
  setting.measure(state, setting.queue_of_stream(), [&] { setting.launch_batch(state.range(1) != 0); });
}

void graph_replay(benchmark::State& state) {
  const Setting setting;
  const Graph graph{setting.device, [&] { setting.launch_batch(true); }};
  setting.measure(state, setting.queue_of_stream(), [&] { setting.stream.run(graph); });
}

void buffer_raw(benchmark::State& state) {
  auto* const context = static_cast<cl_context>(Device::get(DeviceType::opencl).native().context);
  for ([[maybe_unused]] auto iteration : state) {
    check(clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, state.range(0), nullptr, nullptr)));
  }
}

void pool_hit(benchmark::State& state) {
  const Stream stream{Device::get(DeviceType::opencl)};
  for ([[maybe_unused]] auto iteration : state) {
    Buffer buffer{stream, static_cast<std::uint64_t>(state.range(0))};
    benchmark::DoNotOptimize(buffer);
  }
}

void each_case(benchmark::internal::Benchmark* cases) {
  cases->ArgNames({"held", "changing"})->ArgsProduct({{0, 1}, {0, 1}})->UseManualTime();
}

BENCHMARK_CAPTURE(launch_raw, plain, 0)->Apply(each_case);
BENCHMARK_CAPTURE(launch_raw, profiling, CL_QUEUE_PROFILING_ENABLE)->Apply(each_case);
BENCHMARK(launch_ingot)->Apply(each_case);
BENCHMARK(graph_replay)->ArgName("held")->DenseRange(0, 1)->UseManualTime();
BENCHMARK(buffer_raw)->Arg(4096)->Arg(1 << 20);
BENCHMARK(pool_hit)->Arg(4096)->Arg(1 << 20);

}  // namespace
