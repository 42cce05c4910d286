#include "io/hub/digest.hpp"

#include <array>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "io/hub/names.hpp"

namespace ingot::hub {
namespace {

void check(bool succeeded) {
  if (!succeeded) fail(ErrorCode::unsupported, "download: OpenSSL cannot compute a digest; check its configuration");
}

}  // namespace

Digest::Digest(std::string expected, std::uint64_t file_size) : expected_{std::move(expected)} {
  check(context_ != nullptr);
  restart(file_size);
}

void Digest::restart(std::uint64_t file_size) {
  const bool is_git_blob = is_sha1(expected_);
  check(EVP_DigestInit_ex(context_.get(), is_git_blob ? EVP_sha1() : EVP_sha256(), nullptr) == 1);
  if (is_git_blob) add(fmt::format("blob {}{}", file_size, '\0'));
}

void Digest::add(std::string_view bytes) { check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1); }

bool Digest::matches() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &length) == 1);
  std::string actual;
  for (const unsigned char byte : std::span{bytes}.first(length)) actual += fmt::format("{:02x}", byte);
  return actual == expected_;
}

}  // namespace ingot::hub
