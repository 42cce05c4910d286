// The suite's own machinery: a check that should fail does, and says why.
#include <gmock/gmock.h>

#include <limits>

#include "conformance/check.hpp"

namespace ingot::conformance {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome outcome_of(void (*body)()) { return run({"group", "behaviour", Length::quick, body}, {}); }

TEST(Suite, ReportsEachFailureWithItsNumbersPlaceAndCase) {
  const Outcome outcome = outcome_of([] {
    expect(false, "iron floats");
    expect_equal(1.5F, std::numeric_limits<float>::quiet_NaN());
    const Note note{"case 7"};
    expect_equal(std::vector{1, 2}, {1, 3});
    expect_equal(std::vector{1, 2}, {1});
  });
  EXPECT_THAT(outcome.failures,
              ElementsAre(AllOf(HasSubstr("suite_test.cpp:"), HasSubstr("iron floats")), HasSubstr("got 1.5, not nan"),
                          HasSubstr("element 1 of 2 is 2, not 3; case 7"), HasSubstr("got 2 elements, not 1")));
}

TEST(Suite, ReportsAWrongErrorAndOneThatEscapesAnyThread) {
  const Outcome outcome = outcome_of([] {
    const auto fail = [] { throw Error{ErrorCode::network, "cut"}; };
    expect_error(fail, ErrorCode::network, {"cut"});
    expect_error([] {}, ErrorCode::network);
    expect_error(fail, ErrorCode::bad_file);
    expect_error(fail, ErrorCode::network, {"torn"});
    on_threads(1, [&](int /*thread*/) { fail(); });
    fail();
  });
  EXPECT_THAT(outcome.failures, ElementsAre(HasSubstr("nothing was thrown"), HasSubstr("code"), HasSubstr("torn"),
                                            HasSubstr("threw \"cut\""), HasSubstr("threw \"cut\"")));
}

TEST(Suite, GivesTheReasonForASkip) {
  EXPECT_EQ(outcome_of([] { skip("no ore"); }).skipped, "no ore");
}

TEST(Suite, MatchesPartsOfNamesInOrder) {
  for (const char* pattern : {"*", "Linear", "ops.*Exact", "tin,Exact"})
    EXPECT_TRUE(matches("ops.Linear.Exact", pattern)) << pattern;
  for (const char* pattern : {"", ",", "linear", "Exact*ops"})
    EXPECT_FALSE(matches("ops.Linear.Exact", pattern)) << pattern;
}

}  // namespace
}  // namespace ingot::conformance
