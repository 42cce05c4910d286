#include "text/normalizer.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <span>

#include "text/json_fields.hpp"
#include "text/unicode_versions.hpp"
#include "text/utf8.hpp"

namespace ingot::text {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

bool is_never_normalized(char32_t character) {
  const std::span ranges{never_normalized};
  const auto range = std::ranges::lower_bound(ranges, character, {}, &CodePointRange::last);
  return range != ranges.end() && range->first <= character;
}

int combining_class(utf8proc_int32_t character) { return utf8proc_get_property(character)->combining_class; }

// utf8proc_map would do this, but in time quadratic in the length of a run of marks.
void order_marks(CodePoints& characters) {
  for (auto run = characters.begin(); run != characters.end();) {
    run = std::find_if(run, characters.end(), combining_class);
    const auto end = std::find_if_not(run, characters.end(), combining_class);
    if (!std::ranges::is_sorted(run, end, {}, combining_class)) {
      // A stable sort. Clang 19 warns about libstdc++ 12's std::stable_sort.
      std::multimap<int, utf8proc_int32_t> marks;
      for (auto mark = run; mark != end; ++mark) marks.emplace(combining_class(*mark), *mark);
      std::ranges::copy(std::views::values(marks), run);
    }
    run = end;
  }
}

// NFC, NFD, NFKC or NFKD.
class UnicodeForm {
 public:
  explicit UnicodeForm(int options) : options_{static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE)} {}

  std::string operator()(std::string_view text) const {
    std::string normalized;
    normalized.reserve(text.size());
    CodePoints pending;
    while (!text.empty()) {
      const char32_t character = take_code_point(text);
      if (character < 0x80) {
        // No ASCII character joins what is before it, but a mark may join it.
        flush(pending, normalized);
        pending.push_back(static_cast<utf8proc_int32_t>(character));
      } else if (is_never_normalized(character)) {
        flush(pending, normalized);
        append_code_point(normalized, character);
      } else {
        decompose(character, pending);
      }
    }
    flush(pending, normalized);
    return normalized;
  }

 private:
  void decompose(char32_t character, CodePoints& pending) const {
    std::array<utf8proc_int32_t, 18> parts;  // Unicode guarantees that no character has more.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character), parts.data(), parts.size(),
                                               options_, nullptr);
    pending.insert(pending.end(), parts.begin(), parts.begin() + count);
  }

  void flush(CodePoints& pending, std::string& normalized) const {
    if (pending.size() > 1) {
      order_marks(pending);
      pending.resize(utf8proc_normalize_utf32(pending.data(), std::ssize(pending), options_));
    }
    for (const utf8proc_int32_t character : pending) append_code_point(normalized, character);
    pending.clear();
  }

  utf8proc_option_t options_;
};

UnicodeForm read_step(const Json& step) {
  const std::string type = type_of(step);
  if (type == "NFC") return UnicodeForm{UTF8PROC_COMPOSE};
  if (type == "NFD") return UnicodeForm{UTF8PROC_DECOMPOSE};
  if (type == "NFKC") return UnicodeForm{UTF8PROC_COMPOSE | UTF8PROC_COMPAT};
  if (type == "NFKD") return UnicodeForm{UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT};
  fail(ErrorCode::unsupported, "the normalizer {} is not supported", type);
}

}  // namespace

Normalizer::Normalizer(const Json& settings) {
  for (const Json& step : flatten_sequences(settings, "normalizers")) steps_.emplace_back(read_step(step));
}

std::string Normalizer::normalize(std::string_view text) const {
  std::string normalized{text};
  for (const auto& step : steps_) normalized = step(normalized);
  return normalized;
}

}  // namespace ingot::text
