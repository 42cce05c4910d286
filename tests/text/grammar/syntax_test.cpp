#include "support/errors.hpp"
#include "text/grammar/combine.hpp"
#include "text/grammar/expect.hpp"

namespace ingot::test {
namespace {

TEST(RegexGrammar, ReadsEscapesClassesAndGroups) {
  expect_texts(Grammar::regex(R"(\x41\u00e9\u{1F525}\ud83d\udd25\cJ\t\.\/)"), {"Aé🔥🔥\n\t./"}, {"Aé🔥🔥\n\tx/"});
  expect_texts(Grammar::regex(R"([\w-.]+?(?<n>[+\]-])(?P<m>x{,2})a{b})"), {"a-.]xxa{b}", "_-a{b}"}, {"a,+a{b}"});
  expect_texts(Grammar::regex(R"(\p{Lu}\P{L}[^\p{Nd}\s])"), {"É1x"}, {"é1x", "Éax", "É1٣", "É1 "});
}

TEST(RegexGrammar, LeavesOutWhatDialectsDisagreeOn) {
  expect_texts(Grammar::regex(R"(\w)"), {"a"}, {"é"});
  expect_texts(Grammar::regex(R"(\W)"), {"€"}, {"é"});
  expect_texts(Grammar::regex(R"((?!\d).)"), {"é"}, {"3", "٣", "\r"});
}

TEST(RegexGrammar, NamesWhatIsMalformedOrUnsupported) {
  for (const auto& [pattern, cause] : {std::pair{"(a", "expected ')', at byte 2"},
                                       {"a)", "closes nothing"},
                                       {"a**", "nothing to repeat"},
                                       {"[a", "expected ']'"},
                                       {"[z-a]", "out of order"},
                                       {"a{3,2}", "out of order"},
                                       {"\\u12", "hexadecimal"},
                                       {"a\xFF", "not UTF-8 at byte 1"},
                                       {"a^", "admits no text"}}) {
    EXPECT_THAT([&] { Grammar::regex(pattern); }, fails(ErrorCode::invalid_argument, cause));
  }
  for (const auto& [pattern, cause] : {std::pair{"\\bx", "word boundary"},
                                       {"(?<=a)b", "lookbehind"},
                                       {"(?i)a", "flag"},
                                       {"((?!a).)*", "lookahead"},
                                       {"a++", "possessive"},
                                       {"[[:alpha:]]", "POSIX"},
                                       {"\\p{Greek}", "property"},
                                       {"\\q", "the escape \\q"}}) {
    EXPECT_THAT([&] { Grammar::regex(pattern); }, fails(ErrorCode::unsupported, cause));
  }
}

TEST(ChoiceGrammar, IsJustItsTexts) {
  expect_texts(Grammar::choice({"yes", "yes.", "", "né\n"}), {"yes", "yes.", "", "né\n"}, {"ye", "yes!", "yesyes"});
  EXPECT_THAT([] { Grammar::choice({}); }, fails(ErrorCode::invalid_argument, "admits no text"));
  EXPECT_THAT([] { Grammar::choice({"a", "\xC3"}); }, fails(ErrorCode::invalid_argument, "index 1 is not UTF-8"));
}

TEST(GbnfGrammar, ReadsRecursiveRulesOverSeveralLines) {
  const Grammar sums = Grammar::gbnf(R"gbnf(
    # A comment.
    root ::= term (ws [-+] ws term)*  # Another.
    term ::= [0-9]{1, 3}
           | "(" root ")" |
             "#\x41\U0001F525" [\]\[]
    ws ::= | " "
  )gbnf");
  expect_texts(sums, {"1", "(1 + (22-333))", "#A🔥]"}, {"", "(1", "1234", "1  + 2"});
}

TEST(GbnfGrammar, NamesWhatIsMalformedOrUnsupported) {
  for (const auto& [source, cause] : {std::pair{"a ::= \"x\"", "'root' is not defined"},
                                      {"root ::= item", "'item' is not defined"},
                                      {"root ::= \"a\"\nroot ::= \"b\"", "defined twice, at line 2"},
                                      {"root = \"a\"", "expected '::='"},
                                      {"root ::= \"a", "unexpected end"},
                                      {R"(root ::= "\ud800")", "surrogate"},
                                      {"root ::= \"a\" root", "admits no text"}}) {
    EXPECT_THAT([&] { Grammar::gbnf(source); }, fails(ErrorCode::invalid_argument, cause));
  }
  EXPECT_THAT([] { Grammar::gbnf("root ::= <think>"); }, fails(ErrorCode::unsupported, "a token"));
  EXPECT_THAT([] { Grammar::gbnf(R"(root ::= sum  sum ::= " "? (sum "+")? [0-9])"); },
              fails(ErrorCode::unsupported, "left recursion", "'sum'"));
}

TEST(CombinedGrammar, JoinsItsParts) {
  using namespace grammar;
  const Grammar item = one_of({literal("\xFF"), Grammar::json()});
  expect_texts(sequence({maybe(literal("[")), any_number_of(sequence({item, blanks(2)}))}), {"", "[", "{}\r\n\xFF{} "},
               {"[[", "{}   ", " "});
}

TEST(CombinedGrammar, FindsMarkersThatOverlapThemselves) {
  using namespace grammar;
  expect_texts(text_without({"aab", "é"}), {"", "aa", "abab\xC3", "è"}, {"aaab", "aabx", "xéx"});
  expect_texts(text_without({}), {"", "\xFF"}, {});
  expect_texts(text_through("aba"), {"aba", "aaba", "\xFF-abba-aba"}, {"", "ab", "ababa", "abax"});
  expect_texts(text_not_opening_with({"{\"", "<c>"}), {"", " \n", " {", "{ \"", "x<c>"}, {"{\"", " \n<c>x"});
}

}  // namespace
}  // namespace ingot::test
