#include "support/files.hpp"

namespace ingot::test {

// Out of line, so that only this file's entry in the compiler cache depends on where the checkout is.
std::filesystem::path data_path(const std::filesystem::path& relative) { return INGOT_TEST_DATA / relative; }

}  // namespace ingot::test
