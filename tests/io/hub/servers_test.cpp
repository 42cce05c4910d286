// What the hub and its mirrors do besides serving files: limits on requests, refused tokens and missing headers.
#include <chrono>

#include "io/hub/download_fixture.hpp"

namespace ingot::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;
using Headers = std::map<std::string, std::string>;

class HubServer : public DownloadFixture {
 protected:
  void limit_requests(const Headers& headers) {
    hub.tamper = [=](const MockRequest&, MockReply& reply) { reply = {.status = 429, .headers = headers}; };
  }

  /// The first warning of a pull, which that cancels.
  static std::string first_warning() {
    Cancellation cancellation;
    std::string message;
    const auto on_warning = [&](const Warning& warning) {
      message = warning.message;
      cancellation.cancel();
    };
    EXPECT_THAT(pulling({.monitor = {.on_warning = on_warning, .cancellation = &cancellation}}),
                fails(ErrorCode::cancelled, "download"));
    return message;
  }

  void refuse_tokens(int status) {
    hub.tamper = [=](const MockRequest& request, MockReply& reply) {
      if (!request.authorization.empty()) reply = {.status = status};
    };
  }

  std::uint64_t total_of_a_pull() {
    std::uint64_t total = 0;
    const auto on_progress = [&](const Progress& progress) {
      EXPECT_LE(progress.done, progress.total);
      total = progress.total;
    };
    expect_model(pull(model_name, {.monitor = {.on_progress = on_progress}}));
    return total;
  }

  static std::uint64_t all_bytes() {
    return config.contents.size() + tokenizer.contents.size() + chat_template.contents.size() + weights.contents.size();
  }
};

TEST_F(HubServer, AsksAgainOnlyOnceTheQuotaIsRenewed) {
  using Clock = std::chrono::steady_clock;
  for (const char* method : {"HEAD", "GET"}) {
    fs::remove_all(cache);
    std::optional<Clock::time_point> renewal;
    int refusals = 0;
    hub.tamper = [&](const MockRequest& request, MockReply& reply) {
      if (request.method != method) return;
      if (!renewal) renewal = Clock::now() + std::chrono::seconds{1};
      if (refusals > 0 && Clock::now() >= *renewal) return;
      reply = {.status = 429, .headers = {{"Retry-After", "1"}}};
      ++refusals;
    };
    expect_model(pull(model_name));
    EXPECT_EQ(refusals, 1) << method;
  }
}

TEST_F(HubServer, ReadsTheWaitFromEitherHeaderAndCanBeCancelledInIt) {
  const std::string date = "Sun, 06 Nov 1994 08:49:37 GMT";
  for (const Headers& headers :
       std::vector<Headers>{{{"Retry-After", "300"}},
                            {{"Retry-After", "Sun, 06 Nov 1994 08:54:37 GMT"}, {"Date", date}},
                            {{"RateLimit", R"("resolvers";r=0;t=300)"}},
                            {{"RateLimit", R"("day";r=7;t=80000, "api"; t = 300; r = 0)"}, {"Retry-After", "2"}}}) {
    limit_requests(headers);
    EXPECT_THAT(first_warning(), HasSubstr("waiting 300 seconds")) << testing::PrintToString(headers);
    EXPECT_THAT(hub.take_requests(), SizeIs(1));
  }
  for (const std::string& wait : {std::string{"soon"}, std::string{"-5"}, date}) {
    limit_requests({{"Retry-After", wait}, {"RateLimit", "t=;;,"}});
    EXPECT_THAT(first_warning(), HasSubstr("retrying")) << wait;
  }
}

TEST_F(HubServer, RefusesAnAbsurdWait) {
  for (const char* wait : {"86400", "99999999999999999999999", "Fri, 31 Dec 2999 23:59:59 GMT"}) {
    limit_requests({{"Retry-After", wait}});
    EXPECT_THAT(pulling(), fails(ErrorCode::network, "HTTP 429", "waits at most 600", "HF_TOKEN")) << wait;
    EXPECT_THAT(hub.take_requests(), SizeIs(1));
  }
}

TEST_F(HubServer, AStaleTokenDoesNotStopAPublicDownload) {
  set("HF_TOKEN", "stale");
  for (const int status : {401, 403}) {
    fs::remove_all(cache);
    refuse_tokens(status);
    std::vector<std::string> warnings;
    const auto on_warning = [&](const Warning& warning) { warnings.emplace_back(warning.message); };
    expect_model(pull(model_name, {.monitor = {.on_warning = on_warning}}));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("refused the token")));
  }
  EXPECT_THAT(pulling({}, "acme/private"), fails(ErrorCode::network, "check that the token"));
}

TEST_F(HubServer, SendsNoTokenWhenImplicitOnesAreDisabled) {
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes");
  set("HF_TOKEN", "given");
  write_file(home / ".cache/huggingface/token", "stored");
  expect_model(pull(model_name));
  EXPECT_THAT(hub.take_requests(), Each(Field(&MockRequest::authorization, "")));
  EXPECT_THAT(pulling({}, "acme/private"), fails(ErrorCode::network, "unset HF_HUB_DISABLE_IMPLICIT_TOKEN"));
}

TEST_F(HubServer, LearnsASizeFromAGetWhenAHeadGivesNoneOrZero) {
  hub.redirects = false;
  for (const bool gives_zero : {false, true}) {
    fs::remove_all(cache);
    hub.tamper = [=](const MockRequest& request, MockReply& reply) {
      if (request.method != "HEAD") return;
      reply.tells_length = false;
      if (gives_zero) reply.body.clear();
    };
    EXPECT_EQ(total_of_a_pull(), all_bytes());
  }
}

TEST_F(HubServer, NeedsNoHeadAtTheStore) {
  hub.tamper = [](const MockRequest& request, MockReply& reply) {
    reply.headers.erase("X-Linked-Size");
    if (request.at_store && request.method == "HEAD") reply = {.status = 403};
  };
  EXPECT_EQ(total_of_a_pull(), all_bytes());
}

TEST_F(HubServer, ResumesAndChecksFilesWhoseSizeIsNeverTold) {
  hub.redirects = false;
  hub.tamper = [](const MockRequest&, MockReply& reply) {
    reply.tells_length = false;
    if (reply.body.size() > 400'000) reply.cut_after = 300'000;
  };
  hub.files["tokenizer.json"].contents += ' ';
  EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "tokenizer.json", "digest"));
  hub.files["tokenizer.json"] = tokenizer;
  EXPECT_EQ(total_of_a_pull(), 0);
  EXPECT_THAT(hub.take_requests(), testing::Contains(Field(&MockRequest::range, "bytes=300000-")));
}

}  // namespace
}  // namespace ingot::test
