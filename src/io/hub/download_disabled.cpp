#include "base/fail.hpp"
#include "io/hub/download.hpp"

namespace ingot::hub {

std::filesystem::path download(const Cache& /*cache*/, std::string_view name, const PullOptions& /*options*/,
                               const Need& need) {
  fail(ErrorCode::unsupported,
       "{0}: {1}, and downloads are off in this build; run `hf download {0}`, or build with -DINGOT_DOWNLOADS=ON", name,
       need.reason);
}

}  // namespace ingot::hub
