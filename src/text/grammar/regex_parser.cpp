#include "text/grammar/regex_parser.hpp"

#include <utility>

#include "text/grammar/scanner.hpp"

namespace ingot::grammar {
namespace {

CharSet categories(std::initializer_list<std::string_view> names) {
  CharSet set;
  for (const std::string_view name : names) set = set | CharSet::category(name).value_or(CharSet{});
  return set;
}

// `\d`, `\s` or `\w`.
CharSet shorthand(char letter, Reading reading) {
  const bool is_wide = reading == Reading::wide;
  if (letter == 'd') return is_wide ? categories({"Nd"}) : CharSet{{'0', '9'}};
  if (letter == 'w') {
    if (!is_wide) return {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
    static const CharSet word = categories({"L", "M", "N", "Pc"}) | CharSet{{0x200C, 0x200D}};
    return word;
  }
  const CharSet blank{{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
                      {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
  return is_wide ? blank | CharSet{{0x1C, 0x1F}, {0x85, 0x85}, {0xFEFF, 0xFEFF}} : blank;
}

bool looks_ahead(const Regex& regex) {
  return regex.kind == Regex::Kind::lookahead || regex.kind == Regex::Kind::negative_lookahead ||
         std::ranges::any_of(regex.parts, looks_ahead);
}

class RegexParser {
 public:
  RegexParser(std::string_view pattern, std::string_view origin, Budget& budget)
      : in_{pattern, origin}, budget_{budget} {}

  Regex whole(Reading reading) {
    Regex regex = alternatives(reading, 0);
    if (!in_.at_end()) in_.malformed("')' closes nothing");
    return regex;
  }

 private:
  using enum Regex::Kind;

  Regex alternatives(Reading reading, int depth) {
    in_.check_nesting(depth);
    Regex result{choice};
    do {
      Regex& branch = result.parts.emplace_back(Regex{sequence});
      while (!in_.at_end() && !in_.sees_one_of("|)")) branch.parts.push_back(repeated(atom(reading, depth)));
    } while (in_.take("|"));
    return result;
  }

  Regex repeated(Regex part) {
    budget_.spend(16 + part.characters.ranges().size());
    const std::optional<Count> count = in_.take_quantifier();
    if (!count) return part;
    if (in_.take("+")) in_.unsupported("a possessive quantifier");
    in_.take("?");  // Laziness does not change what matches.
    if (count->max == Count::unbounded && looks_ahead(part))
      in_.unsupported("a lookahead that is repeated without end");
    Regex result{.kind = repeat, .count = *count};
    result.parts.push_back(std::move(part));
    return result;
  }

  Regex atom(Reading reading, int depth) {
    if (in_.take("(")) return group(reading, depth + 1);
    if (in_.take("^") || in_.take("\\A")) return {start};
    if (in_.take("$") || in_.take("\\Z") || in_.take("\\z")) return {end};
    if (in_.take("\\b") || in_.take("\\B")) in_.unsupported("a word boundary");
    if (in_.take_quantifier()) in_.malformed("nothing to repeat");
    return {.kind = character, .characters = characters(reading)};
  }

  Regex group(Reading reading, int depth) {
    Regex result{sequence};
    if (in_.take("?=")) {
      result.kind = lookahead;
    } else if (in_.take("?!")) {
      result.kind = negative_lookahead;
    } else if (in_.take("?<=") || in_.take("?<!")) {
      in_.unsupported("a lookbehind");
    } else if (in_.take("?<") || in_.take("?P<")) {
      in_.take_until(">)");
      in_.expect(">");
    } else if (!in_.take("?:") && in_.take("?")) {
      in_.unsupported("a flag or a special group");
    }
    result.parts.push_back(alternatives(result.kind == negative_lookahead ? opposite(reading) : reading, depth));
    in_.expect(")");
    return result;
  }

  CharSet characters(Reading reading) {
    if (in_.take("[^")) return ~class_members(opposite(reading));
    if (in_.take("[")) return class_members(reading);
    if (in_.take(".")) {
      return reading == Reading::wide ? ~CharSet::of('\n') : ~CharSet{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
    }
    const std::optional<CharSet> set = class_escape(reading);
    return set ? *set : CharSet::of(single());
  }

  CharSet class_members(Reading reading) {
    std::vector<CharSet::Range> ranges;
    const auto add = [&](const std::optional<CharSet>& set) {
      if (!set) return false;
      budget_.spend(4 * set->ranges().size());
      ranges.insert(ranges.end(), set->ranges().begin(), set->ranges().end());
      return true;
    };
    while (!in_.take("]")) {
      if (in_.at_end()) in_.expect("]");
      if (in_.rest().starts_with("[:") && in_.rest().substr(0, 11).find(":]") != std::string_view::npos) {
        in_.unsupported("a POSIX class");
      }
      if (add(class_escape(reading))) continue;
      const char32_t low = single();
      char32_t high = low;
      if (!in_.rest().starts_with("-]") && in_.take("-")) {
        if (add(class_escape(reading))) {
          add(CharSet::of('-'));
        } else {
          high = single();
        }
      }
      if (low > high) in_.malformed("a range is out of order");
      ranges.push_back({low, high});
    }
    return CharSet{std::move(ranges)};
  }

  std::optional<CharSet> class_escape(Reading reading) {
    if (!in_.rest().starts_with('\\')) return std::nullopt;
    for (const std::string_view letters : {"dD", "sS", "wW"}) {
      if (in_.take(std::string{'\\', letters[0]})) return shorthand(letters[0], reading);
      if (in_.take(std::string{'\\', letters[1]})) return ~shorthand(letters[0], opposite(reading));
    }
    if (in_.take("\\p")) return property();
    if (in_.take("\\P")) return ~property();
    return std::nullopt;
  }

  CharSet property() {
    in_.expect("{");
    const std::string_view name = in_.take_until("}");
    in_.expect("}");
    const std::optional<CharSet> set = CharSet::category(name == "Letter" ? "L" : name);
    if (!set) in_.unsupported("a Unicode property other than a general category, such as L or Nd,");
    return *set;
  }

  char32_t single() {
    if (!in_.take("\\")) return in_.take_character();
    const char32_t letter = in_.take_character();
    if (const std::size_t index = std::u32string_view{U"btnvfr"}.find(letter); index != std::string_view::npos) {
      return U'\b' + static_cast<char32_t>(index);
    }
    if (letter == '0' && !in_.sees_one_of("0123456789")) return 0;
    if (letter == 'x') return in_.take_hex(2);
    if (letter == 'u') return unicode_escape();
    if (letter == 'c') return in_.take_character() % 32;
    if (letter == 'k' || shorthand('d', Reading::narrow).contains(letter)) in_.unsupported("a backreference");
    if (letter != '_' && shorthand('w', Reading::narrow).contains(letter)) {
      in_.unsupported(fmt::format("the escape \\{}", static_cast<char>(letter)));
    }
    return letter;
  }

  char32_t unicode_escape() {
    if (in_.take("{")) {
      const char32_t value = in_.take_hex(std::min<std::size_t>(in_.rest().find('}'), 6));
      in_.expect("}");
      return value;
    }
    const char32_t first = in_.take_hex(4);
    Scanner ahead = in_;
    if (first >> 10 != 0xD800 >> 10 || !ahead.take("\\u") || !ahead.sees_one_of("dD")) return first;
    const char32_t second = ahead.take_hex(4);
    if (second < 0xDC00) return first;
    in_ = ahead;
    return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
  }

  Scanner in_;
  Budget& budget_;
};

}  // namespace

Regex parse_regex(std::string_view pattern, Reading reading, std::string_view origin, Budget& budget) {
  return RegexParser{pattern, origin, budget}.whole(reading);
}

}  // namespace ingot::grammar
