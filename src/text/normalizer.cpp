#include "text/normalizer.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <span>

#include "io/utf8.hpp"
#include "text/character_map.hpp"
#include "text/json_fields.hpp"
#include "text/replacement.hpp"
#include "text/unicode_versions.hpp"

namespace ingot::text {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

bool is_among(std::span<const CodePointRange> ranges, char32_t character) {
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

// NFC, NFD, NFKC or NFKD. It works on clusters, the shortest runs of characters that no neighbour affects.
class UnicodeForm {
 public:
  explicit UnicodeForm(int options) : options_{static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE)} {}

  MarkedText operator()(MarkedView source) const {
    MarkedText result;
    result.text.reserve(source.text.size());
    CodePoints cluster;
    std::size_t begin = 0;
    const auto end_cluster = [&](std::size_t end) {
      compose(cluster);
      for (const utf8proc_int32_t character : cluster) append_code_point(result.text, character);
      mark_as(result, source.part(begin, end - begin));
      cluster.clear();
      begin = end;
    };
    for (std::string_view rest = source.text; !rest.empty();) {
      const std::size_t offset = source.text.size() - rest.size();
      const auto character = static_cast<utf8proc_int32_t>(take_code_point(rest));
      if (character < 0x80) {
        // No ASCII character joins what is before it, but a mark may join it.
        end_cluster(offset);
        cluster.push_back(character);
      } else if (is_among(never_normalized, character)) {
        end_cluster(offset);
        cluster.push_back(character);
        end_cluster(source.text.size() - rest.size());
      } else {
        std::array<utf8proc_int32_t, 18> parts;  // Unicode guarantees that no character has more.
        const auto count = utf8proc_decompose_char(character, parts.data(), parts.size(), options_, nullptr);
        if (!joins(cluster, parts.front())) end_cluster(offset);
        cluster.insert(cluster.end(), parts.begin(), parts.begin() + count);
      }
    }
    end_cluster(source.text.size());
    return result;
  }

 private:
  void compose(CodePoints& cluster) const {
    if (cluster.size() < 2) return;
    order_marks(cluster);
    cluster.resize(utf8proc_normalize_utf32(cluster.data(), std::ssize(cluster), options_));
  }

  // Besides marks, some letters join the character just before them, as a Hangul vowel does.
  bool joins(CodePoints& cluster, utf8proc_int32_t next) const {
    if (cluster.empty() || combining_class(next) != 0) return true;
    compose(cluster);
    std::array pair{cluster.back(), next};
    return utf8proc_normalize_utf32(pair.data(), pair.size(), options_) == 1;
  }

  utf8proc_option_t options_;
};

struct Replace {
  Replacement replacement;

  MarkedText operator()(MarkedView source) const {
    MarkedText result{replacement(source.text), {}};
    const std::size_t size = replacement.pattern.size();
    while (!source.marks.empty()) {
      const std::size_t found = source.text.find(replacement.pattern);
      result.marks += source.marks.substr(0, found);
      if (found == std::string_view::npos) break;
      result.marks.append(replacement.content.size(), source.part(found, size).mark());
      source = source.part(found + size);
    }
    return result;
  }
};

struct Prepend {
  std::string prefix;

  MarkedText operator()(MarkedView source) const {
    MarkedText result{prefix, {}};
    mark_as(result, source.part(0, 1));
    result.text += source.text;
    result.marks += source.marks;
    return result;
  }
};

/// A step that has `append` write what each character becomes.
struct ByCharacter {
  void (*append)(std::string& text, char32_t character);

  MarkedText operator()(MarkedView source) const {
    MarkedText result;
    result.text.reserve(source.text.size());
    for (std::string_view rest = source.text; !rest.empty();) {
      const std::size_t offset = source.text.size() - rest.size();
      append(result.text, take_code_point(rest));
      mark_as(result, source.part(offset, 1));
    }
    return result;
  }
};

utf8proc_category_t category_of(char32_t character) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(character));
}

void append_unless_control(std::string& text, char32_t character) {
  const utf8proc_category_t category = category_of(character);
  const bool is_separator = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
  if (is_separator || character == '\t' || character == '\n' || character == '\r') {
    text += ' ';
  } else if ((category < UTF8PROC_CATEGORY_CC && character != 0xFFFD) || is_among(later_controls, character)) {
    append_code_point(text, character);
  }
}

void append_ideograph_as_word(std::string& text, char32_t character) {
  constexpr auto ideographs = std::to_array<CodePointRange>({{0x3400, 0x4DBF},
                                                             {0x4E00, 0x9FFF},
                                                             {0xF900, 0xFAFF},
                                                             {0x20000, 0x2A6DF},
                                                             {0x2A700, 0x2B81F},
                                                             {0x2B920, 0x2CEAF},
                                                             {0x2F800, 0x2FA1F}});
  const std::string_view gap = is_among(ideographs, character) ? " " : "";
  append_code_point(text += gap, character);
  text += gap;
}

void append_unless_accent(std::string& text, char32_t character) {
  const bool is_accent = category_of(character) == UTF8PROC_CATEGORY_MN;
  if (is_accent == is_among(changed_accents, character)) append_code_point(text, character);
}

void append_lower_case(std::string& text, char32_t character) {
  if (character == 0x130) {  // The one letter that becomes two characters.
    text += "i\u0307";
  } else if (character == 0xA7CB || character == 0xA7DC) {  // Unicode 16 gave these old letters capitals.
    append_code_point(text, character == 0xA7CB ? 0x264 : 0x19B);
  } else {
    append_code_point(text, utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
  }
}

std::vector<std::function<MarkedText(MarkedView)>> read_bert_steps(const Json& step) {
  const bool lowers = field_or(step, "lowercase", true);
  std::vector<std::function<MarkedText(MarkedView)>> steps;
  if (field_or(step, "clean_text", true)) steps.emplace_back(ByCharacter{append_unless_control});
  if (field_or(step, "handle_chinese_chars", true)) steps.emplace_back(ByCharacter{append_ideograph_as_word});
  if (field_or(step, "strip_accents", lowers)) {
    steps.emplace_back(UnicodeForm{UTF8PROC_DECOMPOSE});
    steps.emplace_back(ByCharacter{append_unless_accent});
  }
  if (lowers) steps.emplace_back(ByCharacter{append_lower_case});
  return steps;
}

std::function<MarkedText(MarkedView)> read_step(const Json& step) {
  const std::string type = type_of(step);
  if (type == "Replace") return Replace{read_replacement(step)};
  if (type == "Prepend") return Prepend{read_insertion(step, "prepend")};
  if (type == "Precompiled") return CharacterMap{step.at("precompiled_charsmap").get_ref<const std::string&>()};
  if (type == "Lowercase") return ByCharacter{append_lower_case};
  if (type == "NFC") return UnicodeForm{UTF8PROC_COMPOSE};
  if (type == "NFD") return UnicodeForm{UTF8PROC_DECOMPOSE};
  if (type == "NFKC") return UnicodeForm{UTF8PROC_COMPOSE | UTF8PROC_COMPAT};
  if (type == "NFKD") return UnicodeForm{UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT};
  fail(ErrorCode::unsupported, "the normalizer {} is not supported", type);
}

}  // namespace

Normalizer::Normalizer(const Json& settings) {
  const std::vector<Json> steps = flatten_sequences(settings, "normalizers");
  // Each could multiply the text's length.
  for (const char* type : {"BertNormalizer", "Precompiled", "Replace"}) {
    if (count_steps(steps, type) > 1) fail(ErrorCode::unsupported, "a second {} normalizer is not supported", type);
  }
  for (const Json& step : steps) {
    if (type_of(step) == "BertNormalizer") {
      std::ranges::move(read_bert_steps(step), std::back_inserter(steps_));
    } else {
      steps_.emplace_back(read_step(step));
    }
  }
}

MarkedText Normalizer::normalize(MarkedView text) const {
  MarkedText normalized{std::string{text.text}, std::string{text.marks}};
  for (const auto& step : steps_) {
    if (!normalized.text.empty()) normalized = step(normalized.part(0));
  }
  return normalized;
}

std::string lower_case(std::string_view text) { return ByCharacter{append_lower_case}({text, {}}).text; }

}  // namespace ingot::text
