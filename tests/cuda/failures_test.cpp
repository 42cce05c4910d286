// What the driver refuses, and kernels that fail: each is an exception that names the cause.
#include <atomic>
#include <ingot/language_model.hpp>

#include "cuda/process.hpp"
#include "ops/gpu/aligned_model.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

/// The message of the Error, which must be for lack of memory; empty if there is none.
std::string lack_of_memory_in(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
    return error.what();
  }
}

/// Has `calls` fail from the first on, then from the second on, until `work` gets through. Gives the number of turns.
/// A turn that leaves something for good, which later ones need not make, is played again so that no call is missed.
int exhaust_in_turn(const std::vector<std::string>& calls, const std::function<void()>& work) {
  stand_in::Counts held = held_objects();
  int turn = 0;
  while (!testing::Test::HasFailure()) {
    SCOPED_TRACE(turn);
    stand_in::inject(stand_in::CallFault{.names = calls, .after = turn, .times = INT64_MAX});
    const std::string message = lack_of_memory_in(work);
    if (stand_in::calls_failed() == 0) {
      EXPECT_EQ(message, "");
      break;
    }
    stand_in::inject(stand_in::CallFault{});
    EXPECT_THAT(message, testing::AnyOf("", testing::HasSubstr("cuda:0")));
    EXPECT_THAT(leaks(), testing::IsEmpty());
    if (std::exchange(held, held_objects()) == held) ++turn;
  }
  stand_in::inject(stand_in::CallFault{});
  return turn;
}

Generation generate_on(Device device, const ModelFolder& folder) {
  return LanguageModel::load(folder.path(), {.device = device, .weights = Weights::f32})
      .generate(std::vector<TokenId>(9, 5), {.max_tokens = 2, .end_tokens = std::vector<TokenId>{}});
}

TEST(CudaOutOfMemory, AtEachAllocationOfAModelIsAnError) {
  allow_what_ops_keep();
  use_an_empty_cache();
  const AlignedModel folder;
  const std::vector<TokenId> expected = generate_on(Device::cpu(), folder).tokens;
  const auto generate = [&] { EXPECT_EQ(generate_on(cuda_device(), folder).tokens, expected); };
  EXPECT_GT(exhaust_in_turn({"cuMemAlloc", "cuMemHostAlloc", "cublasLtCreate"}, generate), 10);
  EXPECT_GT(runs_of("cublasLtMatmul"), 0);
  EXPECT_THAT(warnings(), testing::IsEmpty());
}

TEST(CudaOutOfMemory, AtEachOtherObjectIsAnError) {
  const std::vector<std::string> calls{"cuDevicePrimaryCtxRetain",    "cuStreamCreate",   "cuEventCreate",
                                       "cuGraphInstantiateWithFlags", "cuModuleLoadData", "cuFuncLoad",
                                       "cuStreamEndCapture"};
  EXPECT_GT(exhaust_in_turn(calls, [] { expect_to_work(cuda_device()); }), 5);
}

TEST(CudaOutOfMemory, ComesOnlyOnceTheCacheHasGivenWay) {
  set_variable("STANDIN_CUDA_MEBIBYTES", "16");
  const Stream stream{cuda_device()};
  stream.fill(Buffer{stream, 1 << 20}, std::byte{0});
  const Buffer all{stream, 16 << 20};
  EXPECT_THAT([&] { Buffer(stream, 1000); }, fails(ErrorCode::out_of_memory, "cuda:0", "1000 bytes"));
}

TEST(CudaLaunch, ThatIsRefusedFailsItsStreamOnce) {
  const Stream stream{cuda_device()};
  const Buffer buffer{stream, 4};
  const Advance advance;
  stand_in::inject(stand_in::CallFault{{"cuLaunchKernel"}, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES});
  const auto launch = [&] {
    advance(stream, buffer);
    stream.wait();
  };
  EXPECT_THAT(launch, fails(ErrorCode::invalid_argument, "cuda:0", "advance", "LAUNCH_OUT_OF_RESOURCES"));
  launch();
  EXPECT_EQ(runs_of("advance"), 1);
}

TEST(CudaGraph, WhoseCaptureIsSpoiledRunsStepByStep) {
  stand_in::inject(stand_in::CallFault{{"cuStreamEndCapture"}, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED});
  expect_to_work(cuda_device());
  EXPECT_EQ(calls_of("cuGraphLaunch"), 0);
  EXPECT_THAT(warnings(), testing::ElementsAre(testing::HasSubstr("one by one")));
}

auto is_lost() { return fails(ErrorCode::device_lost, "cuda:0", "ILLEGAL_ADDRESS", "until the process restarts"); }

/// A kernel that writes past its buffer has been queued.
class CudaIllegalAddress : public testing::Test {
 protected:
  CudaIllegalAddress() {
    stand_in::tolerate_kernel_faults();
    advance(stream, buffer, 64);
  }

  Stream stream{cuda_device()};
  Stream other{cuda_device()};
  Buffer buffer{stream, 4};
  Advance advance;
  Graph graph{cuda_device(), [this] { advance(stream, buffer); }};
};

TEST_F(CudaIllegalAddress, IsThrownByEveryLaterUse) {
  std::array<std::byte, 4> bytes{};
  const Event event = stream.record();
  EXPECT_THAT([&] { stream.wait(); }, is_lost());
  EXPECT_TRUE(event.done());
  EXPECT_THAT([&] { event.wait(); }, is_lost());
  EXPECT_THAT([&] { stream.copy(std::span{bytes}, buffer); }, is_lost());
  EXPECT_THAT([&] { other.copy(std::span{bytes}, buffer); }, is_lost());
  EXPECT_THAT([&] { Buffer(stream, 1 << 20); }, is_lost());
  EXPECT_THAT([] { expect_to_work(cuda_device()); }, is_lost());
  expect_to_work(Device::cpu());
}

TEST_F(CudaIllegalAddress, EndsAPoll) {
  const Event event = stream.record();
  while (!event.done()) continue;
  EXPECT_THAT([&] { event.wait(); }, is_lost());
}

TEST_F(CudaIllegalAddress, ReachesAllThatWaitForIt) {
  std::atomic<bool> was_called = false;
  const Stream on_cpu{Device::cpu()};
  const auto follow = [&](const Stream& follower) {
    follower.wait(stream.record());
    follower.wait();
  };
  const auto call = [&] {
    stream.call([&] { was_called = true; });
    stream.wait();
  };
  EXPECT_THAT([&] { follow(on_cpu); }, is_lost());
  EXPECT_THAT([&] { follow(other); }, is_lost());
  EXPECT_THAT(call, is_lost());
  EXPECT_FALSE(was_called);
}

TEST_F(CudaIllegalAddress, ThatNobodyWaitsForHoldsNothingUp) {
  const auto held_by_the_call = std::make_shared<std::atomic<bool>>(false);
  stream.call([was_called = held_by_the_call] { *was_called = true; });
  stream.run(graph);
  other.wait(stream.record());

  stream = other = Stream{Device::cpu()};  // Drops both, with their work.
  EXPECT_EQ(held_by_the_call.use_count(), 1);
  EXPECT_FALSE(*held_by_the_call);
  EXPECT_EQ(stand_in::live_objects()["stream"], 0);
  EXPECT_THAT([] { expect_to_work(cuda_device()); }, is_lost());
}

TEST(CudaGeneration, EndsAtAnIllegalAddressInItsGraph) {
  allow_what_ops_keep();
  const auto model = LanguageModel::load(ModelFolder{}.path(), {.device = cuda_device()});
  int tokens = 0;
  const auto on_token = [&](const Token&) {
    if (++tokens == 2) stand_in::inject(stand_in::KernelFault{.after = 3});
  };
  EXPECT_THAT([&] { model.generate("iron", {.end_tokens = std::vector<TokenId>{}}, on_token); }, is_lost());
  EXPECT_EQ(tokens, 2);
  EXPECT_THAT([&] { model.generate("iron"); }, is_lost());
}

}  // namespace
}  // namespace ingot::test
