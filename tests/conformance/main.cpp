// Adds each conformance check that the program links to its tests, on the CPU.
#include <gmock/gmock.h>

#include "conformance/suite.hpp"

namespace {

using namespace ingot::conformance;

class CheckTest : public testing::Test {
 public:
  explicit CheckTest(Check check) : check_{std::move(check)} {}

 private:
  void TestBody() override {
    const Outcome outcome = run(check_, {});
    for (const std::string& failure : outcome.failures) ADD_FAILURE() << failure;
    if (!outcome.skipped.empty()) GTEST_SKIP() << outcome.skipped;
  }

  Check check_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  for (const Check& check : checks()) {
    std::string suite = check.group;
    suite[suite.find('.')] = '/';
    testing::RegisterTest(suite.c_str(), check.behaviour.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [check] { return new CheckTest{check}; });
  }
  return RUN_ALL_TESTS();
}
