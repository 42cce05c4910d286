#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "io/hub/download_fixture.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// Calls `action` once about half of the weights have arrived.
Monitor halfway(const std::function<void()>& action) {
  return {.on_progress = [action](const Progress& progress) {
    if (progress.done > progress.total / 2) action();
  }};
}

class HubInterruption : public DownloadFixture {
 protected:
  void expect_resumption(const fs::path& partial, const PullOptions& options = {}) {
    const auto size = fs::file_size(partial);
    hub.take_requests();
    expect_model(pull(model_name, options));
    EXPECT_THAT(take_weight_ranges(), ElementsAre("bytes=" + std::to_string(size) + "-"));
  }

  /// Takes the lock on the weights as Python's `filelock` does. Closing the result releases it.
  int lock_weights() {
    const fs::path path = cache / ".locks/models--acme--tiny" / (weights.digest + ".lock");
    write_file(path, "");
    const int descriptor = ::open(path.c_str(), O_RDWR);
    EXPECT_EQ(::flock(descriptor, LOCK_EX), 0);
    return descriptor;
  }

  Cancellation cancellation;
};

TEST_F(HubInterruption, ACancelledDownloadIsNotTakenForAModelAndResumes) {
  Monitor monitor = halfway([&] { cancellation.cancel(); });
  monitor.cancellation = &cancellation;
  EXPECT_THAT(pulling({.monitor = monitor}), fails(ErrorCode::cancelled, "download"));
  expect_resumption(partial_weights);
}

TEST_F(HubInterruption, WhatACallbackThrowsReachesTheCaller) {
  EXPECT_THROW(pull(model_name, {.monitor = halfway([] { throw std::domain_error{"mine"}; })}), std::domain_error);
  expect_resumption(partial_weights);
}

TEST_F(HubInterruption, CancelsWhileTheServerIsSilent) {
  tamper_with_weights([&](MockReply& reply) {
    reply.stall = true;
    cancellation.cancel();
  });
  EXPECT_THAT(pulling({.monitor = {.cancellation = &cancellation}}), fails(ErrorCode::cancelled, "download"));
}

TEST_F(HubInterruption, CancelsWhileAnotherProgramHoldsTheLock) {
  const int lock = lock_weights();
  const Monitor monitor{.on_warning = [&](const Warning&) { cancellation.cancel(); }, .cancellation = &cancellation};
  EXPECT_THAT(pulling({.monitor = monitor}), fails(ErrorCode::cancelled, "download"));
  ::close(lock);
}

TEST_F(HubInterruption, UsesWhatTheHolderOfTheLockDownloaded) {
  const int lock = lock_weights();
  const auto finish_elsewhere = [&](const Warning& warning) {
    EXPECT_THAT(std::string{warning.message}, HasSubstr("waiting for another download"));
    write_file(weights_blob, weights.contents);
    ::close(lock);
  };
  expect_model(pull(model_name, {.monitor = {.on_warning = finish_elsewhere}}));
  EXPECT_THAT(take_weight_ranges(), IsEmpty());
}

TEST_F(HubInterruption, KeepsResumingForAsLongAsItGetsFurther) {
  tamper_with_weights([](MockReply& reply) { reply.cut_after = 100'000; });
  expect_model(pull(model_name));
  EXPECT_THAT(take_weight_ranges(),
              ElementsAre("", "bytes=100000-", "bytes=200000-", "bytes=300000-", "bytes=400000-", "bytes=500000-"));
}

TEST_F(HubInterruption, StartsAgainWhenTheServerIgnoresOrRefusesTheRange) {
  write_file(partial_weights, weights.contents.substr(0, 1000));
  hub.honours_ranges = false;
  expect_model(pull(model_name));
  EXPECT_THAT(take_weight_ranges(), ElementsAre("bytes=1000-"));

  fs::remove_all(cache);
  write_file(partial_weights, weights.contents.substr(0, 1000));
  hub.honours_ranges = true;
  tamper_with_weights([](MockReply& reply) {
    if (reply.status == 206) reply = {.status = 416};
  });
  expect_model(pull(model_name));
  EXPECT_THAT(take_weight_ranges(), ElementsAre("bytes=1000-", ""));
}

TEST_F(HubInterruption, ADamagedPartialFileIsReplaced) {
  for (const std::size_t size : {std::size_t{1000}, weights.contents.size(), weights.contents.size() + 1}) {
    fs::remove_all(cache);
    write_file(partial_weights, std::string(size, 'x'));
    expect_model(pull(model_name));
  }
}

TEST_F(HubInterruption, AWholePartialFileNeedsNoRequest) {
  write_file(partial_weights, weights.contents);
  expect_model(pull(model_name));
  EXPECT_THAT(take_weight_ranges(), IsEmpty());
}

TEST_F(HubInterruption, RetriesAfterAServerErrorASilenceAndAnOverlongReply) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  tamper_with_weights([attempt = 0](MockReply& reply) mutable {
    ++attempt;
    if (attempt == 1) reply = {.status = 503, .body = "Busy"};
    if (attempt == 2) reply.stall = true;
    if (attempt == 3) reply.body += "more";
  });
  expect_model(pull(model_name));
}

TEST_F(HubInterruption, GivesUpOnADownloadThatGetsNoFurther) {
  hub.honours_ranges = false;
  tamper_with_weights([](MockReply& reply) { reply.cut_after = 1000; });
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "cannot get model.safetensors", "check the connection"));
  EXPECT_THAT(take_weight_ranges(), SizeIs(5));
}

TEST_F(HubInterruption, GivesUpOnAHubThatStaysDown) {
  hub.tamper = [](const MockRequest&, MockReply& reply) { reply = {.status = 502}; };
  EXPECT_THAT(pulling(), fails(ErrorCode::network, hub.endpoint(), "HTTP 502", "HF_ENDPOINT"));
  EXPECT_THAT(hub.take_requests(), SizeIs(5));
}

TEST_F(HubInterruption, AKilledUpdateLeavesTheOlderSnapshotInUseAndResumes) {
  pull(model_name);
  publish_second_commit();
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant
  const int status = std::system("exec '" INGOT_KILLED_UPDATE "' acme/tiny");
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  EXPECT_EQ(pull(model_name), snapshot);
  EXPECT_TRUE(read_file(snapshot / "model.safetensors") == weights.contents);
  expect_resumption(repository / "blobs" / (other_weights.digest + ".incomplete"), {.update = true});
}

TEST_F(HubInterruption, AWriteThatFindsNoRoomIsReportedAndResumes) {
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = 100'000, .rlim_max = usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "cannot write to the cache", "HF_HUB_CACHE"));
  ::setrlimit(RLIMIT_FSIZE, &usual);
  expect_resumption(partial_weights);
}

}  // namespace
}  // namespace ingot::test
