#include <ingot/error.hpp>
#include <ingot/hub.hpp>
#include <ingot/ops.hpp>
#include <ingot/tokenizer.hpp>
#include <vector>

namespace {

template <class Call>
bool fails_with(ingot::ErrorCode code, Call call) {
  try {
    call();
  } catch (const ingot::Error& error) {
    return error.code() == code;
  }
  return false;
}

}  // namespace

// The calls that fail make the linker look for the dependencies of the tokenizer and of the downloader.
int main() {
  const auto x = ingot::Tensor::from(std::vector{1.0F, 2.0F}, {2}, ingot::Device::cpu());
  const bool adds = (x + x).to_vector() == std::vector{2.0F, 4.0F};
  const bool loads = fails_with(ingot::ErrorCode::bad_file, [] { ingot::Tokenizer::load("no such folder"); });
  const bool pulls = fails_with(ingot::ErrorCode::invalid_argument, [] { ingot::pull("not a name"); });
  return adds && loads && pulls ? 0 : 1;
}
