#include "text/grammar/spelling.hpp"

#include <string>

#include "io/utf8.hpp"

namespace ingot::grammar {
namespace {

using Path = std::vector<CharSet>;  // The bytes that each place may have.

// Cuts a range of numbers, whose digits have `bits` bits, into ranges in which each digit varies on its own.
template <class Visit>
void for_each_box(CharSet::Range range, int bits, const Visit& visit) {
  const auto [low, high] = range;
  for (int shift = bits; shift < 21; shift += bits) {
    const char32_t tail = (1U << shift) - 1;
    if ((low & ~tail) == (high & ~tail)) break;
    if ((low & tail) == 0 && (high & tail) == tail) continue;
    const char32_t cut = (low & tail) != 0 ? (low | tail) + 1 : high & ~tail;
    for_each_box({low, cut - 1}, bits, visit);
    for_each_box({cut, high}, bits, visit);
    return;
  }
  visit(range);
}

// State 1 is the end. Paths come in order, and each shares the states of its start with the one before.
void add_path(Rule& rule, const Path& path) {
  std::uint32_t state = 0;
  for (const CharSet& bytes : path) {
    const bool is_last = &bytes == &path.back();
    const std::vector<Rule::Edge>& edges = rule.states[state].edges;
    const bool has_twin = edges.size() > 1 && edges[edges.size() - 2].target == edges.back().target;
    if (!is_last && !edges.empty() && !has_twin && bytes == CharSet{{edges.back().low, edges.back().high}}) {
      state = edges.back().target;
      continue;
    }
    const std::uint32_t target = is_last ? 1 : rule.add_state();
    rule.add_bytes(state, bytes, target);
    state = target;
  }
}

void add_utf8(Rule& rule, const CharSet& characters) {
  const CharSet ascii{{0, 0x7F}};
  if (const CharSet bytes = characters & ascii; !bytes.empty()) add_path(rule, {bytes});
  for (const CharSet::Range same_length : {CharSet::Range{0x80, 0x7FF}, {0x800, 0xFFFF}, {0x10000, max_code_point}}) {
    const CharSet part = characters & CharSet{same_length};
    for (const CharSet::Range range : part.ranges()) {
      for_each_box(range, 6, [&](CharSet::Range box) {
        std::string low;
        std::string high;
        append_code_point(low, box.low);
        append_code_point(high, box.high);
        Path path;
        for (std::size_t i = 0; i < low.size(); ++i) {
          path.push_back({{static_cast<std::uint8_t>(low[i]), static_cast<std::uint8_t>(high[i])}});
        }
        add_path(rule, path);
      });
    }
  }
}

void append_escape(Path& path, CharSet::Range box) {
  path.insert(path.end(), {CharSet::of('\\'), CharSet::of('u')});
  for (int shift = 12; shift >= 0; shift -= 4) {
    const char32_t low = box.low >> shift & 15;
    const char32_t high = box.high >> shift & 15;
    const char32_t letter = std::max<char32_t>(low, 10);
    path.push_back({{'0' + low, '0' + std::min<char32_t>(high, 9)},
                    {'A' + letter - 10, 'A' + high - 10},
                    {'a' + letter - 10, 'a' + high - 10}});
  }
}

// A small set has no `\u` for what needs none, so that a backslash is no way around the spelling that a model knows.
void add_escapes(Rule& rule, const CharSet& characters, bool is_broad) {
  constexpr std::string_view escaped = "\"\\/\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\/bfnrt";
  CharSet short_forms;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    const bool is_wanted = characters.contains(escaped[i]) && (is_broad || escaped[i] != '/');
    if (is_wanted) short_forms = short_forms | CharSet::of(letters[i]);
  }
  if (!short_forms.empty()) add_path(rule, {CharSet::of('\\'), short_forms});

  const CharSet numbered = characters & (is_broad ? CharSet{{0, 0xFFFF}} : CharSet{{0, 0x1F}, {0x7F, 0xFFFF}});
  for (const CharSet::Range range : numbered.ranges()) {
    for_each_box(range, 4, [&](CharSet::Range box) {
      Path path;
      append_escape(path, box);
      add_path(rule, path);
    });
  }
  if (!characters.contains(CharSet{{0x10000, max_code_point}})) return;
  Path pair;
  append_escape(pair, {0xD800, 0xDBFF});
  append_escape(pair, {0xDC00, 0xDFFF});
  add_path(rule, pair);
}

}  // namespace

Rule spell(const CharSet& characters, Spelling spelling) {
  Rule rule;
  rule.add_state(true);
  const bool is_broad = characters.contains(CharSet::plain());
  rule.states[0].reads_any_plain = is_broad;
  if (spelling == Spelling::utf8) {
    add_utf8(rule, characters);
  } else if (spelling == Spelling::single_quoted) {
    rule.states[0].reads_any_plain = false;  // The quote is among those.
    add_utf8(rule, characters & ~CharSet{{0, '\t' - 1}, {'\n' + 1, 0x1F}, {'\'', '\''}, {'\\', '\\'}});
    if (characters.contains('\'')) add_path(rule, {CharSet::of('\\'), CharSet::of('\'')});
    add_escapes(rule, characters, is_broad);
  } else {
    add_utf8(rule, characters & ~CharSet{{0, 0x1F}, {'"', '"'}, {'\\', '\\'}});
    add_escapes(rule, characters, is_broad);
  }
  return rule;
}

}  // namespace ingot::grammar
