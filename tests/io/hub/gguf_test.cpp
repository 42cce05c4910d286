#include "io/hub/download_fixture.hpp"

namespace ingot::test {
namespace {

class GgufDownload : public DownloadFixture {
 protected:
  GgufDownload() {
    hub.files = {{"tiny-Q4_K_M.gguf", weights},
                 {"tiny-UD-Q4_K_M.gguf", other_weights},
                 {"tiny-UD-Q4_K_XL.gguf", weights},
                 {"tiny-Q4_K_M-00001-of-00002.gguf", other_weights},
                 {"mtp-tiny-Q4_K_M.gguf", other_weights},
                 {"tiny-IQ4_K_M.gguf", other_weights},
                 {"mmproj-tiny-Q4_K_M.gguf", other_weights},
                 {"Q8_0/tiny.q8_0-00001-of-00002.gguf", weights},
                 {"Q8_0/tiny.q8_0-00002-of-00002.gguf", other_weights},
                 {"a-F16.gguf", weights},
                 {"b-F16.gguf", weights}};
  }
};

TEST_F(GgufDownload, TakesOnlyTheFileOfTheTypeAndThenNeedsNoNetwork) {
  const fs::path file = pull("acme/tiny:q4_k_m");
  EXPECT_EQ(file.filename(), "tiny-Q4_K_M.gguf");
  EXPECT_TRUE(read_file(file) == weights.contents);
  EXPECT_EQ(take_weight_ranges().size(), 1U);
  EXPECT_EQ(pull("acme/tiny:Q4_K_M"), file);
  EXPECT_THAT(hub.take_requests(), testing::IsEmpty());

  const fs::path first = pull("acme/tiny:Q8_0");
  EXPECT_EQ(first, file.parent_path() / "Q8_0/tiny.q8_0-00001-of-00002.gguf");
  EXPECT_TRUE(read_file(first.parent_path() / "tiny.q8_0-00002-of-00002.gguf") == other_weights.contents);
}

TEST_F(GgufDownload, AVariantStandsForATypeOnlyWhereTheRepositoryHasNoOther) {
  pull("acme/tiny:UD-Q4_K_M");
  EXPECT_EQ(pull("acme/tiny:Q4_K_M").filename(), "tiny-Q4_K_M.gguf");
  const fs::path only = pull("acme/tiny:Q4_K_XL");
  hub.take_requests();
  EXPECT_EQ(pull("acme/tiny:Q4_K_XL"), only);
  EXPECT_THAT(hub.take_requests(), testing::IsEmpty());
}

TEST_F(GgufDownload, AnotherTypeJoinsThoseInTheCacheThoughTheBranchHasMoved) {
  const fs::path first = pull("acme/tiny:Q4_K_M");
  hub.tamper = [&](const MockRequest&, MockReply& reply) {
    if (reply.body.starts_with(R"({"sha")")) reply.body.replace(reply.body.find(hub.commit), 4, "dddd");
  };
  EXPECT_EQ(pull("acme/tiny:a-F16").parent_path(), first.parent_path());
}

TEST_F(GgufDownload, NamesTheFilesToChooseFrom) {
  EXPECT_THAT([] { pull("acme/tiny:Q2_K"); }, fails(ErrorCode::invalid_argument, "Q2_K", "tiny-Q4_K_M.gguf"));
  EXPECT_THAT([] { pull("acme/tiny:F16"); }, fails(ErrorCode::invalid_argument, "a-F16.gguf, b-F16.gguf"));
  EXPECT_THAT([] { pull("acme/tiny"); }, fails(ErrorCode::unsupported, "acme/tiny:Q4_K_M"));
  EXPECT_THAT([] { pull("acme/other:F16"); }, fails(ErrorCode::network, "not found"));
  EXPECT_EQ(pull("acme/tiny:b-F16.gguf").filename(), "b-F16.gguf");
}

}  // namespace
}  // namespace ingot::test
