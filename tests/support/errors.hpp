#pragma once

#include <gmock/gmock.h>

#include <ingot/error.hpp>

namespace ingot::test {

/// Matches a callable that throws an Error with this code, whose message holds every one of `parts`:
/// `EXPECT_THAT([&] { load(path); }, fails(ErrorCode::bad_file, "config.json", "cut off"))`.
template <class... Parts>
auto fails(ErrorCode code, const Parts&... parts) {
  using testing::HasSubstr;
  return testing::Throws<Error>(
      testing::AllOf(testing::Property("code", &Error::code, code),
                     testing::Property("what", &Error::what, HasSubstr(std::string{parts}))...));
}

}  // namespace ingot::test
