#include <random>

#include "io/json.hpp"
#include "io/utf8.hpp"
#include "text/chat/render.hpp"

namespace ingot::test {
namespace {

// Applies `step` to x, again and again.
std::string growing(const std::string& first, const std::string& step, int count, const std::string& last = "") {
  return "{% set n = namespace(x=" + first + ") %}{% for i in range(" + std::to_string(count) +
         ") %}{% set x = n.x %}{% set n.x = " + step + " %}{% endfor %}" + last;
}

TEST(ChatLimits, RefusesALargeSource) {
  EXPECT_THAT(rendering(std::string(262'145, 'a')), fails(ErrorCode::bad_file, "limit of 262144"));
}

TEST(ChatLimits, RefusesDeepNestingOfEveryKind) {
  for (const std::string& source : {
           repeated("{% if true %}", 1000),
           "{{ " + repeated("(", 1000) + " }}",
           "{{ " + repeated("not ", 1000) + "1 }}",
           "{{ " + repeated("-", 1000) + "1 }}",
           "{{ 1" + repeated(" + 1", 1000) + " }}",
           "{{ a" + repeated(".b", 1000) + " }}",
           "{{ a" + repeated(" | trim", 1000) + " }}",
           "{{ " + repeated("1 if a else ", 1000) + "1 }}",
           "{% set " + repeated("(", 1000) + " %}",
           std::string{"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"},
           std::string{"{% macro m(a=m()) %}{% endmacro %}{{ m() }}"},
           growing("1", "[x]", 1000),
           growing("1", "{'a': x}", 1000),
           growing("1", "[x].index", 1000),
       }) {
    EXPECT_THAT(rendering(source), fails(ErrorCode::bad_file, "nesting passes the limit")) << source.substr(0, 60);
  }
  EXPECT_THAT([] { Conversation::parse(repeated("[", 1000)); }, fails(ErrorCode::bad_file, "64 levels"));
}

TEST(ChatLimits, RefusesEndlessWork) {
  for (const std::string& source : {
           std::string{"{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"},
           growing("(1, 1)", "([x[0], x[0]], [x[1], x[1]])", 40, "{{ n.x[0] == n.x[1] }}"),
           growing("'a' * 1000 * 100", "x[1:] + 'a'", 1000),
           std::string{"{{ 'a' * 1000 * 100 + 'b' in 'a' * 1000 * 200 }}"},
       }) {
    EXPECT_THAT(rendering(source), fails(ErrorCode::bad_file, "steps")) << source;
  }
}

TEST(ChatLimits, RefusesEndlessMemory) {
  for (const std::string& source :
       {growing("'a'", "x + x", 99), growing("[1]", "x + x", 99), std::string{"{{ 'a' * 1000 * 10 ** 15 }}"}}) {
    EXPECT_THAT(rendering(source), fails(ErrorCode::bad_file, "bytes of memory")) << source;
  }
}

TEST(ChatLimits, NamespacesMayHoldEachOtherWithoutEnd) {
  EXPECT_EQ(render(growing("1", "namespace(next=x, first=n)", 10'000, "{{ n.x.first == n }}")), "True");
}

TEST(ChatLimits, GrowWithTheConversation) {
  const std::vector<Message> messages(500, {"user", std::string(1000, 'a')});
  EXPECT_EQ(render("{% for m in messages %}{% for other in messages %}{% if other.role == 'tool' %}!{% endif %}"
                   "{% endfor %}{{ m.content }}{% endfor %}",
                   messages),
            std::string(500'000, 'a'));
}

TEST(ChatLimits, GrowWithTheTools) {
  const std::string tool = R"({"a": [)" + repeated(R"("b", )", 60) + R"("c"]})";
  const ChatTemplateOptions options{.tools = "[" + repeated(tool + ",", 299) + tool + "]"};
  EXPECT_EQ(render(growing("''", "x + '' + '' + tools[i] | tojson", 300, "{{ n.x }}"), greeting, options),
            repeated(tool, 300));
}

TEST(ChatLimits, ADamagedTemplateGivesUtf8OrAnError) {
  std::vector<std::string> sources;
  const io::Json snippets = io::read_json_object(data_path("chat/expected_snippets.json"));
  for (const io::Json& snippet : snippets["cases"]) sources.push_back(snippet.value("source", ""));
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  int rendered = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string source = sources[random() % sources.size()];
    const std::string& donor = sources[random() % sources.size()];
    const std::string graft = donor.substr(random() % donor.size()).substr(0, random() % 6);
    const std::size_t offset = random() % source.size();
    source.replace(offset, random() % 4, graft);
    try {
      EXPECT_EQ(find_invalid_utf8(render(source)), std::string::npos) << source;
      ++rendered;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("the chat template")) << source;
    }
  }
  EXPECT_GT(rendered, 100);
}

}  // namespace
}  // namespace ingot::test
