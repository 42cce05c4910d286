#include "text/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cstdint>
#include <new>
#include <string>

#include "base/fail.hpp"

namespace ingot::text {
namespace {

std::string describe(int error) {
  std::array<char, 256> message{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  return message.data();
}

pcre2_match_data* match_data_of_this_thread() {
  thread_local std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{nullptr, pcre2_match_data_free};
  if (!data) data.reset(pcre2_match_data_create(1, nullptr));
  if (!data) throw std::bad_alloc{};
  return data.get();
}

}  // namespace

Pattern::Pattern(std::string_view source, Syntax syntax) {
  const std::uint32_t options = PCRE2_UTF | (syntax == Syntax::literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_ = {pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), options, &error, &offset, nullptr),
           pcre2_code_free};
  if (!code_) fail(ErrorCode::unsupported, "pattern '{:.100}' is not supported: {}", source, describe(error));
  // Where the system forbids generated code this fails, and matches are interpreted.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::optional<Pattern::Match> Pattern::find(std::string_view text, std::size_t offset) const {
  pcre2_match_data* data = match_data_of_this_thread();
  const auto match = [&](std::uint32_t options) {
    // Checking the UTF-8 at every match would make splitting a text quadratic.
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), offset,
                       options | PCRE2_NO_UTF_CHECK, data, nullptr);
  };
  int result = match(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = match(PCRE2_NO_JIT);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) fail(ErrorCode::unsupported, "tokenizer: its pattern gave up on this text: {}", describe(result));
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(data);
  return Match{ends[0], ends[1]};
}

}  // namespace ingot::text
