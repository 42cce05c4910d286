#include "text/grammar/schema/formats.hpp"

#include <map>
#include <string>

#include "text/grammar/regex.hpp"

namespace ingot::grammar {
namespace {

// Up to seven groups around "::", or eight without it.
std::string ipv6_pattern() {
  std::string pattern = "(H:){7}H|::(H(:H){0,6})?";
  for (int before = 1; before < 7; ++before) pattern += fmt::format("|(H:){{{}}}:(H(:H){{0,{}}})?", before, 6 - before);
  pattern += "|(H:){7}:";
  std::string expanded;
  for (const char symbol : pattern) expanded += symbol == 'H' ? "[0-9a-fA-F]{1,4}" : std::string{symbol};
  return expanded;
}

struct Format {
  std::string pattern;
  std::uint32_t max_length = Count::unbounded;
};

auto make_formats() {
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  const std::string date = R"((?!0000)(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30))"
                           R"(|(0[13578]|1[02])-31)|(\d\d)" +
                           fourth + "|" + fourth + "00)-02-29)";
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string clock = R"(T(\d{1,9}H(\d{1,9}M(\d{1,9}S)?)?|\d{1,9}M(\d{1,9}S)?|\d{1,9}S))";
  const std::string days = R"((\d{1,9}Y(\d{1,9}M(\d{1,9}D)?)?|\d{1,9}M(\d{1,9}D)?|\d{1,9}D))";
  const std::string octet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = octet + R"((\.)" + octet + "){3}";
  const std::string label = "[a-zA-Z0-9](-?[a-zA-Z0-9])*";
  const std::string host = "(" + label + R"(\.)*[a-zA-Z](-?[a-zA-Z0-9])*)";
  const std::string email = R"([\w%+'-]+(\.[\w%+'-]+)*@()" + label + R"(\.)+[a-zA-Z]{2,})";
  const std::string unit = R"(([\w.~!$&'()*+,;=:@-]|%[0-9a-fA-F]{2}))";
  const std::string path = "(/" + unit + "*)*";
  const std::string query = R"((\?()" + unit + "|[/?])*)?(#(" + unit + "|[/?])*)?";
  const std::string uri = "([a-z][a-z0-9+.-]{0,15}://(" + host + "|" + ipv4 + R"()(:([1-5]\d{4}|[1-9]\d{0,3}))?)" +
                          "|file://|(urn|mailto|tel|data):" + unit + "+)" + path + query;
  const std::string reference = uri + R"(|(/?[\w.~-]+)" + path + "|/)?" + query;
  const std::string pointer = "(/([^~/]|~[01])*)*";
  const std::string variable = R"(\w+(\.\w+)*(:[1-9]\d{0,3}|\*)?)";
  const std::string expression = R"(\{[+#./;?&]?)" + variable + "(," + variable + R"()*\})";
  return std::map<std::string_view, Format>{
      {"date", {date}},
      {"time", {time}},
      {"date-time", {date + "T" + time}},
      {"duration", {"P(" + days + "(" + clock + ")?|" + clock + R"(|\d{1,9}W))"}},
      {"uuid", {"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"}},
      {"uuid4", {"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"}},  // Pydantic's.
      {"ipv4", {ipv4}},
      {"ipv6", {ipv6_pattern()}},
      {"hostname", {host, 63}},  // Then no label is too long,
      {"idn-hostname", {host, 63}},
      {"email", {email, 64}},  // and here no local part either.
      {"idn-email", {email, 64}},
      {"uri", {uri}},
      {"iri", {uri}},
      {"uri-reference", {reference}},
      {"iri-reference", {reference}},
      {"uri-template", {R"(([\w.~!$&()*+,;=:@/?#-]|%[0-9a-fA-F]{2}|)" + expression + ")*"}},
      {"json-pointer", {pointer}},
      {"relative-json-pointer", {R"((0|[1-9]\d?)(#|)" + pointer + ")"}},
  };
}

const auto& formats() {
  static const auto all = make_formats();
  return all;
}

}  // namespace

bool is_known_format(std::string_view name) { return formats().contains(name); }

Strings strings_of_format(std::string_view name, Budget& budget) {
  const Format& format = formats().at(name);
  return {regex_automaton(format.pattern, budget), {.max = format.max_length}};
}

}  // namespace ingot::grammar
