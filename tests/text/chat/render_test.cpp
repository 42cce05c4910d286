#include "text/chat/render.hpp"

#include <array>
#include <cstdlib>
#include <ctime>
#include <future>

#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

void expect_reference(const Json& reference, const Tokenizer& tokenizer) {
  const TemporaryFolder folder;
  write_file(folder / "tokenizer_config.json", R"({"bos_token": "<s>", "eos_token": "</s>"})");
  write_file(folder / "chat_template.jinja", read_file(data_path("chat") / reference.value("file", "")));
  const Conversation conversation =
      Conversation::parse(read_file(data_path("chat/conversations") / (reference.value("conversation", "") + ".json")));
  const auto load = [&] { return ChatTemplate::load(folder.path()).value(); };
  const auto rendered = [&] { return load().render(conversation.messages, conversation.options); };

  if (reference.value("ignores_tools", false)) {
    EXPECT_THAT(rendered, fails(ErrorCode::unsupported, "\"tools\""));
    return;
  }
  if (reference.contains("refusal")) {
    EXPECT_THAT(rendered, fails(ErrorCode::invalid_argument, reference.value("refusal", "")));
  } else if (reference.contains("failure")) {
    EXPECT_THROW(rendered(), Error);
  } else {
    EXPECT_NO_THROW(EXPECT_EQ(rendered(), reference.value("text", "")));
  }
  if (reference.contains("ids")) {
    EXPECT_NO_THROW(
        EXPECT_EQ(load().encode(tokenizer, conversation.messages, conversation.options), reference["ids"].get<Ids>()));
  }
}

TEST(ChatRendering, TemplatesGiveTheTextAndIdsOfTransformers) {
  const char* other_cases = std::getenv("INGOT_CHAT_CASES");
  const Json cases =
      io::read_json_object(other_cases ? other_cases : data_path("chat/expected_templates.json"))["cases"];
  ASSERT_FALSE(cases.empty());
  const Tokenizer tokenizer = tiny_tokenizer();
  for (const Json& reference : cases) {
    SCOPED_TRACE(reference.value("file", "") + " on " + reference.value("conversation", ""));
    expect_reference(reference, tokenizer);
  }
}

TEST(ChatRendering, EachConstructActsAsInJinja) {
  const Json cases = io::read_json_object(data_path("chat/expected_snippets.json"))["cases"];
  ASSERT_FALSE(cases.empty());
  for (const Json& reference : cases) {
    const std::string source = reference.value("source", "");
    SCOPED_TRACE(source);
    if (reference.contains("text")) {
      EXPECT_NO_THROW(EXPECT_EQ(render(source), reference.value("text", "")));
    } else {
      EXPECT_THAT(rendering(source), fails(ErrorCode::bad_file, "line 1"));
    }
  }
}

TEST(ChatRendering, ReversesMessagesIntoANamespace) {
  EXPECT_EQ(render("{% set n = namespace(s='') %}{% for m in messages[::-1] if m.content.startswith('a') %}"
                   "{% set n.s = n.s + m.content %}{% endfor %}{{ n.s }}",
                   {{"user", "a1"}, {"assistant", "b2"}, {"user", "a3"}}),
            "a3a1");
}

TEST(ChatRendering, NamesWhatIsUnsupportedWithItsLine) {
  using Case = std::pair<std::string, std::string>;
  for (const auto& [source, name] : std::vector<Case>{
           {"{% include 'a' %}", "include"},
           {"{% call m() %}{% endcall %}", "call"},
           {"{% for a in b recursive %}{% endfor %}", "recursive"},
           {"{{ 1 | wordwrap }}", "filter 'wordwrap'"},
           {"{% if true %}{{ 1 | wordwrap }}{% endif %}", "filter 'wordwrap'"},
           {"{{ 1 is escaped }}", "test 'escaped'"},
           {"{{ ['a'] | map('urlize') | list }}", "urlize"},
           {"{{ 'a'.zfill(3) }}", "method 'zfill'"},
           {"{{ 'a'.startswith('a', 1) }}", "'startswith' with 2 arguments"},
           {"{{ '1' | int(base=2) }}", "'base'"},
           {"{{ '%5.2f' % 1 }}", "%5.2f"},
           {"{{ '{:>3}'.format(1) }}", "{:>3}"},
           {"{{ '٣' | int }}", "٣"},
           {"{{ cycler(1) }}", "cycler"},
           {"{{ strftime_now('%c') }}", "%c"},
           {"{{ 2 ** 64 }}", "64 bits"},
           {"{{ 'inf' | float }}", "inf"},
           {"{{ namespace() }}", "printing a namespace"},
           {"{% set g = [1] | select %}{{ g | list }}{{ g | list }}", "second pass"},
           {"{% macro m() %}{{ varargs }}{% endmacro %}{{ m() }}", "varargs"},
           {"{% set n = namespace() %}{% for a in [1] %}{% set n.l = loop %}{% endfor %}{{ n.l.index }}", "a loop"},
       }) {
    EXPECT_THAT(rendering("one\r\n{# two\n#}" + source + "\n\nfive"), fails(ErrorCode::unsupported, name, "line 3"))
        << source;
  }
}

TEST(ChatRendering, AFailureNamesTheLineAndTheUndefinedValue) {
  EXPECT_THAT(rendering("{% macro m() %}\n{{ messages[0].tool_calls[0] }}{% endmacro %}\n{{ m() }}"),
              fails(ErrorCode::bad_file, "line 2", "'tool_calls' is undefined"));
}

TEST(ChatRendering, ARefusalNamesItsMessage) {
  std::vector<Message> messages(6, {"user", "a"});
  messages[4].role = "robot";
  const char* source =
      "{% for m in messages[1:] %}{% for i in [1] %}{% if m.role == 'robot' %}"
      "{{ raise_exception('No such role') }}{% endif %}{% endfor %}{% endfor %}";
  EXPECT_THAT([&] { render(source, messages); }, fails(ErrorCode::invalid_argument, "No such role (at message 5)"));
}

TEST(ChatRendering, RefusesToolsThatTheTemplateLeavesOut) {
  const ChatTemplateOptions with_tools{.tools = R"([{"name": "melt"}])"};
  EXPECT_EQ(render("{{ tools[0].name if tools }}", greeting, with_tools), "melt");
  EXPECT_THAT([&] { render("{{ xml_tools }}", greeting, with_tools); }, fails(ErrorCode::unsupported, "\"tools\""));
  EXPECT_EQ(render("a", greeting, {.tools = "[]"}), "a");
}

TEST(ChatRendering, KnowsTheDate) {
  const auto today = [] {
    const std::time_t now = std::time(nullptr);
    std::array<char, 64> text{};
    return std::string{text.data(),
                       std::strftime(text.data(), text.size(), "%d %b %Y, %A in %B", std::localtime(&now))};
  };
  const std::string before = today();
  const std::string rendered = render("{{ strftime_now('%d %b %Y, %A in %B') }}");
  EXPECT_THAT(rendered, testing::AnyOf(before, today()));
}

TEST(ChatRendering, RefusesMalformedInputByName) {
  const auto refuses = [](const std::vector<Message>& messages, const ChatTemplateOptions& options, const char* cause) {
    EXPECT_THAT([&] { render("", messages, options); }, fails(ErrorCode::invalid_argument, cause));
  };
  refuses({}, {}, "at least one message");
  refuses({{"user", "a"}, {"user", "caf\xE9"}}, {}, "message 2's content: not UTF-8 at byte 3");
  refuses({{"user", "", "[]"}}, {}, "message 1's fields: expected a JSON object");
  refuses(greeting, {.tools = "[{"}, "the tools: not valid JSON");
  refuses(greeting, {.tools = "[1]"}, "a JSON object for each");
  refuses(greeting, {.variables = R"({"tools": []})"}, "\"tools\"");
}

TEST(ChatRendering, ThreadsShareATemplate) {
  const ChatTemplate shared{
      "{% set n = namespace(s='') %}{% for i in range(500) %}{% set n.s = n.s ~ "
      "messages[0].content %}{% endfor %}{{ n.s }}"};
  const auto start = [&](const char* text) {
    return std::async(std::launch::async,
                      [&shared, text] { return shared.render(std::vector<Message>{{"user", text}}); });
  };
  auto first = start("a");
  auto second = start("b");
  EXPECT_EQ(first.get(), repeated("a", 500));
  EXPECT_EQ(second.get(), repeated("b", 500));
}

}  // namespace
}  // namespace ingot::test
