#include <fmt/core.h>
#include <pthread.h>

#include <functional>

#include "support/errors.hpp"
#include "text/grammar/expect.hpp"

namespace ingot::test {
namespace {

auto over_limit(const char* cause) { return fails(ErrorCode::invalid_argument, cause); }

// `pattern` has the number as {0}, and the next as {1}.
std::string numbered(const char* pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

std::string nested(const std::string& open, const std::string& inner, const std::string& close, int depth) {
  return repeated(open, depth) + inner + repeated(close, depth);
}

// The stack that macOS gives a thread.
void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, std::size_t{512} << 10);
  const auto run = [](void* function) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(function))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(::pthread_create(&thread, &attributes, run, &work), 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);
}

TEST(GrammarLimits, TheDeepestSourcesAndLongChainsFitASmallStack) {
  on_small_stack([] {
    EXPECT_TRUE(Grammar::regex(nested("(", "a", ")?", 64)).matches("a"));
    EXPECT_TRUE(Grammar::gbnf("root ::= " + nested("(", "[a]", ")?", 64)).matches("a"));
    EXPECT_TRUE(Grammar::json_schema(nested(R"({"not":)", R"({"type":"null"})", "}", 30)).matches("null"));
    const std::string deep = nested("[", "", "]", 63);
    EXPECT_TRUE(Grammar::json_schema(R"({"const":)" + deep + "}").matches(deep));

    const Grammar rules = Grammar::gbnf("root ::= r0\n" + numbered("r{0} ::= r{1} [a]\n", 5000) + "r5000 ::= [b]");
    EXPECT_TRUE(rules.matches("b" + repeated("a", 5000)));
    const std::string definitions = numbered(R"("{0}": {{"type": "array", "items": {{"$ref": "#/d/{1}"}}}},)", 1000);
    const Grammar arrays = Grammar::json_schema(R"({"$ref": "#/d/0", "d": {)" + definitions + R"("1000": false}})");
    expect_texts(arrays, {nested("[", "", "]", 1000)}, {nested("[", "", "]", 1001)});
  });
}

TEST(GrammarLimits, ASourceThatIsTooDeepOrTooLargeIsRefused) {
  EXPECT_THAT([] { Grammar::regex(nested("(", "a", ")", 65)); }, over_limit("64 levels"));
  EXPECT_THAT([] { Grammar::gbnf("root ::= " + repeated("(", 100'000)); }, over_limit("64 levels"));
  EXPECT_THAT([] { Grammar::json_schema(repeated("[", 100'000)); }, over_limit("64 levels"));
  EXPECT_THAT([] { Grammar::json_schema(std::string((1 << 20) + 1, ' ')); }, over_limit("limit of 1048576"));
  EXPECT_THAT([] { Grammar::regex(std::string((1 << 20) + 1, 'a')); }, over_limit("limit of 1048576"));
  EXPECT_THAT([] { Grammar::json_schema("{" + numbered(R"("{0}":0,)", 2049)); }, over_limit("2048 members"));
  const std::string chain = numbered(R"("{0}": {{"$ref": "#/{1}"}},)", 65);
  EXPECT_THAT([&] { Grammar::json_schema("{" + chain + R"("65": {}, "$ref": "#/0"})"); }, over_limit("chain"));
}

TEST(GrammarLimits, ASmallSourceCannotTakeUnboundedWork) {
  EXPECT_THAT([] { Grammar::regex("((a{1000}){1000}){1000}"); }, over_limit("too complex"));
  EXPECT_THAT([] { Grammar::regex("(?!.*a.{30}$).*"); }, over_limit("too complex"));
  EXPECT_THAT([] { Grammar::gbnf("root ::= [a]{99999999999}"); }, over_limit("too complex"));
  const std::string choices = numbered(R"({{"anyOf": [{{"required": ["a{0}"]}}, {{"required": ["b{0}"]}}]}},)", 40);
  EXPECT_THAT([&] { Grammar::json_schema(R"({"allOf": [)" + choices + "{}]}"); }, over_limit("too complex"));
}

TEST(GrammarLimits, FollowingATextHasLimitsOfWorkAndMemory) {
  const Grammar ambiguous = Grammar::gbnf("root ::= (([a]{1,500}){1,500}){1,500}");
  EXPECT_THAT([&] { ambiguous.matches(repeated("a", 2000)); }, over_limit("too ambiguous"));
  const Grammar brackets = Grammar::gbnf(R"(root ::= "[" root? "]")");
  EXPECT_THAT([&] { brackets.matches(repeated("[", 150'000)); }, over_limit("nested too deeply"));
}

TEST(GrammarLimits, CommonAmbiguityAndLargeCountsAreWithinThem) {
  const Grammar levels = Grammar::gbnf("root ::= e0\n" + numbered("e{0} ::= e{1} [+] e{0} | e{1}\n", 30) +
                                       R"gbnf(e30 ::= [x] | "(" root ")")gbnf");
  EXPECT_TRUE(levels.matches(nested("(", "x", "+x)", 40)));
  const Grammar branches = Grammar::json_schema(R"({"anyOf": [{"type": "null"},
      {"properties": {"in": {"$ref": "#"}, "a": {}}}, {"properties": {"in": {"$ref": "#"}, "b": {}}}]})");
  EXPECT_TRUE(branches.matches(nested(R"({"in":)", "null", R"(,"b":1})", 60)));
  EXPECT_TRUE(Grammar::regex(R"((\w+ ?){1,200})").matches(repeated("iron ", 200)));
  EXPECT_TRUE(Grammar::json_schema(R"({"maxItems": 1e12, "items": {"maxLength": 2147483647}})").matches(R"(["a"])"));
}

}  // namespace
}  // namespace ingot::test
