// Ingot beside a program's own OpenCL calls.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <ingot/runtime.hpp>
#include <vector>

#include "runtime/opencl_fixture.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using testing::Each;
using testing::ElementsAre;

template <auto release, class Object>
auto owned(Object* handle) {
  if (!handle) throw std::runtime_error{"an OpenCL call failed"};
  return std::shared_ptr<Object>{handle, release};
}

class OpenClHandles : public OpenCl {
 protected:
  cl_device_id id = static_cast<cl_device_id>(device.native().handle);
  cl_context context = static_cast<cl_context>(device.native().context);

  auto make_context() const {
    return owned<clReleaseContext>(clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr));
  }

  auto make_queue(cl_context in, cl_command_queue_properties properties = 0) const {
    return owned<clReleaseCommandQueue>(clCreateCommandQueue(in, id, properties, nullptr));
  }

  static auto make_buffer(cl_context in, std::vector<int> values) {
    return owned<clReleaseMemObject>(
        clCreateBuffer(in, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(int), values.data(), nullptr));
  }

  /// Holds back the later work of `stream` until the event is given a status.
  auto make_gate() {
    auto gate = owned<clReleaseEvent>(clCreateUserEvent(context, nullptr));
    stream.native({}, [this, event = gate.get()](const NativeCall& call) {
      cl_event marker = nullptr;
      clEnqueueMarkerWithWaitList(static_cast<cl_command_queue>(call.stream), 1, &event, &marker);
      held_back = owned<clReleaseEvent>(marker);
    });
    return gate;
  }

  std::shared_ptr<void> held_back;  ///< PoCL 3.1 aborts when a command fails whose event nobody holds.
};

TEST_F(OpenClHandles, AreOfTheDeviceThatTheCapabilitiesDescribe) {
  const auto ask = [&]<class Answer>(cl_device_info name, Answer answer) {
    EXPECT_EQ(clGetDeviceInfo(id, name, sizeof answer, &answer, nullptr), CL_SUCCESS);
    return answer;
  };
  const Capabilities& capabilities = device.capabilities();
  EXPECT_THAT(ask(CL_DEVICE_NAME, std::array<char, 512>{}).data(), testing::StartsWith(capabilities.name));
  EXPECT_THAT(capabilities.driver, testing::EndsWith(ask(CL_DRIVER_VERSION, std::array<char, 512>{}).data()));
  EXPECT_EQ(capabilities.total_memory, ask(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{}));
  EXPECT_EQ(capabilities.max_buffer_bytes, ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{}));
  EXPECT_EQ(capabilities.max_constant_bytes, ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong{}));
  EXPECT_EQ(capabilities.fp64, ask(CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config{}) != 0);
  EXPECT_EQ(capabilities.is_gpu,
            (ask(CL_DEVICE_TYPE, cl_device_type{}) & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_GPU);
}

TEST_F(OpenClHandles, LetTheCallerQueueWorkInAStreamsOrder) {
  const Buffer values = upload({1, 2, 3, 4});
  stream.native({values.slice(4, 8)}, [](const NativeCall& call) {
    const int nine = 9;
    EXPECT_EQ(
        clEnqueueFillBuffer(static_cast<cl_command_queue>(call.stream), static_cast<cl_mem>(call.buffers[0].handle),
                            &nine, sizeof nine, call.buffers[0].offset, 8, 0, nullptr, nullptr),
        CL_SUCCESS);
  });
  stream.fill(values.slice(8, 4), std::byte{0});
  EXPECT_THAT(download(values), ElementsAre(1, 9, 0, 4));
}

TEST_F(OpenClHandles, OfTheCallerAreWrappedAndStayItsOwn) {
  const auto queue = make_queue(context);
  const auto memory = make_buffer(context, {1, 2, 3, 4});
  const Kernel add = Library::compile(device, {add_source}).kernel("add");
  Stream::wrap(device, queue.get()).launch(add, cover(3), Add{3, 10}, Buffer::wrap(device, memory.get(), 12));

  std::array<int, 4> values{};
  ASSERT_EQ(clEnqueueReadBuffer(queue.get(), memory.get(), CL_TRUE, 0, 16, values.data(), 0, nullptr, nullptr), 0);
  EXPECT_THAT(values, ElementsAre(11, 12, 13, 4));
}

TEST_F(OpenClHandles, OfAnotherContextOrTooSmallOrOutOfOrderAreRefused) {
  const auto other = make_context();
  EXPECT_THAT([&] { Buffer::wrap(device, make_buffer(other.get(), {1}).get(), 4); },
              fails(invalid_argument, "another context"));
  EXPECT_THAT([&] { Buffer::wrap(device, make_buffer(context, {1, 2}).get(), 9); },
              fails(invalid_argument, "9 bytes", "has 8"));
  EXPECT_THAT([&] { Stream::wrap(device, make_queue(other.get()).get()); }, fails(invalid_argument, "another context"));
  EXPECT_THAT([&] { Stream::wrap(device, make_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).get()); },
              fails(invalid_argument, "in-order"));
}

TEST_F(OpenClHandles, WithoutProfilingGiveEventsButNoTimes) {
  const auto queue = make_queue(context);
  const Event event = Stream::wrap(device, queue.get()).record();
  EXPECT_TRUE(event.done());
  EXPECT_THAT([&] { event.since(event); }, fails(unsupported, "CL_QUEUE_PROFILING_ENABLE"));
}

TEST_F(OpenClHandles, ThatTakeTheAddressOfAFreedOneAreBoundAgain) {
  const Kernel add = Library::compile(device, {add_source}).kernel("add");
  // Sub-buffers, since PoCL looks up any other cl_mem only at the launch.
  constexpr std::size_t stride = 4096;
  constexpr int rounds = 64;
  const auto whole = make_buffer(context, std::vector<int>(rounds * stride / sizeof(int)));
  const void* freed = nullptr;
  for (int round = 0; round < rounds; ++round) {
    const cl_buffer_region region{round * stride, 8};
    std::vector<std::shared_ptr<void>> tries;
    do {
      tries.push_back(
          owned<clReleaseMemObject>(clCreateSubBuffer(whole.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr)));
    } while (tries.back().get() != freed && tries.size() < 64);
    const Buffer values = Buffer::wrap(device, tries.back().get(), 8);
    stream.launch(add, cover(2), Add{2, 100}, values);
    ASSERT_THAT(download(values), Each(100)) << round;
    freed = tries.back().get();
  }
}

TEST_F(OpenClHandles, OrderAStreamOfTheCpuAfterTheDevice) {
  const Buffer values = upload({5});
  const Buffer pinned{device, 4, Memory::host};
  pinned.host<int>()[0] = 0;
  const auto gate = make_gate();
  stream.copy(pinned, values);

  const Stream host{Device::cpu()};
  host.wait(stream.record());
  int seen = 0;
  host.call([&] { seen = pinned.host<int>()[0]; });
  EXPECT_FALSE(host.record().done());
  ASSERT_EQ(clSetUserEventStatus(gate.get(), CL_COMPLETE), CL_SUCCESS);
  host.wait();
  EXPECT_EQ(seen, 5);
}

TEST_F(OpenClHandles, KeepTheirOrderOverManyTripsThroughTheHost) {
  constexpr int trips = 500;
  const Kernel add = Library::compile(device, {add_source}).kernel("add");
  run_together(3, [&](int /*thread*/) {
    const Stream first{device};
    const Stream second{device};
    const Buffer value{first, sizeof(int)};
    const Buffer pinned{first, sizeof(int), Memory::host};
    first.fill(value, std::byte{0});
    for (int trip = 0; trip < trips; ++trip) {
      first.launch(add, cover(1), Add{1, 1}, value);
      second.wait(first.record());
      second.copy(pinned, value);
      second.call([count = pinned.host<int>()] { count[0] += 2; });
      second.copy(value, pinned);
      first.wait(second.record());
    }
    first.wait();
    EXPECT_EQ(pinned.host<int>()[0], 3 * trips);
  });
}

TEST_F(OpenClHandles, ThatFailAreReportedOnceByEachWaitingStreamWhoseOwnWorkRuns) {
  const Buffer values = upload({5});
  stream.wait();
  const auto gate = make_gate();
  const Event failed = stream.record();
  const std::array waiters{Stream{device}, Stream{Device::cpu()}};
  for (const Stream& waiter : waiters) waiter.wait(failed);
  waiters[0].fill(values.slice(1, 1), std::byte{1});
  ASSERT_EQ(clSetUserEventStatus(gate.get(), CL_OUT_OF_RESOURCES), CL_SUCCESS);

  for (const Stream& each : {waiters[0], waiters[1], stream}) {
    EXPECT_THAT([&] { each.wait(); }, fails(device_lost, device.id(), "queued work"));
    int value = 0;
    each.copy(std::span{&value, 1}, values);
    EXPECT_EQ(value, 256 + 5);
  }
}

}  // namespace
}  // namespace ingot::test
