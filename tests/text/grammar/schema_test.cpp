#include <array>

#include "support/errors.hpp"
#include "text/grammar/arguments.hpp"
#include "text/grammar/expect.hpp"

namespace ingot::test {
namespace {

void expect_json(std::string_view schema, const std::vector<std::string>& matched,
                 const std::vector<std::string>& refused) {
  SCOPED_TRACE(schema);
  expect_texts(Grammar::json_schema(schema), matched, refused);
}

auto reading(std::string schema) {
  return [schema = std::move(schema)] { Grammar::json_schema(schema); };
}

TEST(JsonGrammar, IsAnyObjectWithFewBlanks) {
  expect_texts(Grammar::json(), {"{}", "{ }", R"({"a": [1, -2.5e-3, {"b":null}], "c": true})", "{\n\t\"a\": \"\"\n}"},
               {"[]", "1", " {}", "{} ", "{  }", "{\n\n}", "{\n" + repeated(" ", 65) + "}", R"({"a":1,})",
                R"({"a":01})", R"({"a":1.})", R"({"a":1e999})", R"({"a":[,1]})", R"({a:1})", R"({"a":1 "b":2})"});
  const auto nested = [](int depth) { return R"({"a":)" + repeated("[", depth) + repeated("]", depth) + "}"; };
  expect_texts(Grammar::json(), {nested(32)}, {nested(33)});
}

TEST(JsonSchema, StringsAreUnicodeAndTheirLengthCountsCharacters) {
  expect_json(R"({"type": "string", "minLength": 1, "maxLength": 1})",
              {R"("🔥")", R"("\ud83d\uDD25")", R"("\u00e9")", R"("\n")", R"("\/")", R"("\u0000")"},
              {R"("")", R"("ab")", R"("\ud83d")", R"("\udd25")", R"("\ud83d\u0041")", R"("\x")", "\"\n\"", "\"\xC3\"",
               "\"\xC0\x80\"", "\"\xED\xA0\x80\"", "\"\xF4\x90\x80\x80\""});
  expect_json(R"({"pattern": "^.*$", "type": "string"})", {R"("a\"b")"}, {R"("a"b")", R"("a\nb")"});
}

TEST(JsonSchema, PropertiesComeInOrderAndOthersOnlyIfAskedFor) {
  expect_json(R"({"properties": {"z": {}, "a": {}}, "required": ["m"]})", {R"({"z":1,"a":2,"m":3})", R"({"m":3})"},
              {R"({"a":2,"z":1,"m":3})", R"({"m":3,"x":4})", R"({"z":1})"});
  expect_json(R"({"properties": {"a": {"type": "integer"}}, "additionalProperties": true})",
              {R"({"a":1,"ab":"x"})", R"({"":"x"})"}, {R"({"a":1,"a":"x"})", R"({"\u0061":"x"})"});
}

TEST(JsonSchema, ARepeatedNameCannotMakeUpTheLeastNumberOfProperties) {
  expect_json(R"({"properties": {"a": {}}, "additionalProperties": true, "minProperties": 2})", {R"({"a":1,"b":1})"},
              {R"({"b":1,"b":1})"});
}

TEST(JsonSchema, NumbersStayInRangeAsDoubles) {
  expect_json(R"({"exclusiveMaximum": 1, "minimum": 0})", {"0.9999999999999999"}, {"0.99999999999999999", "-0", "1e0"});
  expect_json(R"({"type": "integer", "exclusiveMaximum": 1e17})", {"99999999999999984"}, {"99999999999999999"});
  expect_json(R"({"minimum": 1e-30, "maximum": 2e-30})", {"0." + repeated("0", 29) + "15"}, {"0"});
  expect_json(R"({"type": "integer", "minimum": 1e20})", {"1" + repeated("0", 20)}, {repeated("9", 20)});
  expect_json(R"({"not": {"const": 1}})", {"1.5", "2"}, {"1", "1.0", "1.00000000000000001"});
}

TEST(JsonSchema, DatesAreThoseOfTheCalendar) {
  expect_json(R"({"format": "date"})", {R"("2000-02-29")", R"("2024-02-29")", R"("2023-01-31")"},
              {R"("1900-02-29")", R"("2023-02-29")", R"("2023-04-31")", R"("0000-01-01")", R"("2023-13-01")"});
}

TEST(JsonSchema, TheRarerFormatsAreKnown) {
  for (const auto& [name, valid, invalid] : std::vector<std::array<std::string, 3>>{
           {"uuid4", "3f2b8c1e-5d4a-4b7e-9c10-a1b2c3d4e5f6", "3f2b8c1e-5d4a-1b7e-9c10-a1b2c3d4e5f6"},
           {"idn-hostname", "a-b.example", "a-.example"},
           {"idn-email", "a.b@example.org", "a..b@example.org"},
           {"iri", "urn:isbn:0451450523", "/relative"},
           {"uri-reference", "../a%20b?c#d", "a b"},
           {"iri-reference", "#top", "%zz"},
           {"uri-template", "/users/{id}{?page,sort*}", "/users/{id"},
           {"json-pointer", "/a~1b/0", "/a~2"},
           {"relative-json-pointer", "1/a", "01#"}}) {
    expect_json(R"({"format": ")" + name + R"("})", {'"' + valid + '"'}, {'"' + invalid + '"'});
  }
}

TEST(JsonSchema, AFormatGivesWayToAPatternThatContradictsIt) {
  expect_json(R"({"format": "time", "pattern": "^\\d\\d:\\d\\d$"})", {R"("12:30")"}, {R"("12:30:00Z")"});
}

TEST(JsonSchema, NullableAddsNullAndAnnotationsChangeNothing) {
  expect_json(R"({"type": "string", "nullable": true, "format": "color", "x-kind": {"contains": 1}, "title": 5,
                  "$defs": {"unused": {"contains": {}}}})",
              {"null", R"("red")"}, {"1"});
}

TEST(JsonSchema, ADiscriminatorWithADefaultIsWritten) {
  expect_json(R"({"oneOf": [{"properties": {"kind": {"const": "cat"}, "name": {"type": "string"}}, "type": "object"},
                            {"properties": {"kind": {"const": "dog"}, "name": {"type": "string"}}, "type": "object"}]})",
              {R"({"kind":"dog"})", R"({"kind":"cat","name":"Tom"})"}, {R"({"name":"Tom"})", "{}"});
}

TEST(JsonSchema, ReferencesAreEscapedPointersFromTheNearestId) {
  expect_json(R"({"$ref": "#/$defs/a~1b%20c/anyOf/1", "$defs": {"a/b c": {"anyOf": [{}, {"const": 1}]}}})", {"1"},
              {"2"});
  expect_json(R"({"$defs": {"n": {"const": 1}}, "items": {"$id": "inner", "$defs": {"n": {"const": 2}},
                                                          "$ref": "#/$defs/n"}})",
              {"[2]"}, {"[1]"});
}

TEST(JsonSchema, ManyDistinctItemsComeInOneOrder) {
  expect_json(R"({"uniqueItems": true, "items": {"enum": [1, 2, 3, 4, 5, 6, 7, 8, 9, 1.0]}})", {"[1,5,9]"}, {"[1,1]"});
}

TEST(JsonSchema, WhatCannotBeEnforcedIsRefusedByNameAndPlace) {
  const auto refused = [](const auto&... parts) { return fails(ErrorCode::unsupported, parts...); };
  EXPECT_THAT(reading(R"({"properties": {"a/b": {"contains": {}}}})"),
              refused("'contains' at #/properties/a~1b/contains"));
  EXPECT_THAT(reading(R"({"items": {"$ref": "other.json#/a"}})"), refused("'$ref' at #/items/$ref", "none is fetched"));
  EXPECT_THAT(reading(R"({"$ref": "#name"})"), refused("'$ref'", "anchor"));
  EXPECT_THAT(reading(R"({"$dynamicRef": "#a"})"), refused("'$dynamicRef'"));
  EXPECT_THAT(reading(R"({"uniqueItems": true})"), refused("'uniqueItems' at #/uniqueItems"));
  EXPECT_THAT(reading(R"({"minProperties": 2})"), refused("'minProperties' at #/minProperties"));
  EXPECT_THAT(reading(R"({"multipleOf": 0.123456})"), refused("'multipleOf' at #/multipleOf"));
  EXPECT_THAT(reading(R"({"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]})"), refused("'oneOf' at #/oneOf"));
  EXPECT_THAT(reading(R"({"allOf": [{}], "unevaluatedProperties": false})"), refused("'unevaluatedProperties'"));
  EXPECT_THAT(reading(R"({"pattern": "(a)\\1"})"), refused("#/pattern", "backreference"));
}

TEST(JsonSchema, AMalformedOrEmptyOneIsRefused) {
  const auto refused = [](const char* part) { return fails(ErrorCode::invalid_argument, part); };
  EXPECT_THAT(reading("{"), refused("not valid JSON"));
  EXPECT_THAT(reading("[]"), refused("# must be an object or a boolean"));
  EXPECT_THAT(reading(R"({"type": "text"})"), refused("#/type must be null, boolean"));
  EXPECT_THAT(reading(R"({"items": {"maxLength": -1}})"), refused("#/items/maxLength must be a count"));
  EXPECT_THAT(reading(R"({"$ref": "#/$defs/lost"})"), refused("#/$ref must be a pointer"));
  EXPECT_THAT(reading(R"({"anyOf": [{"$ref": "#"}]})"), refused("refers to itself"));
  EXPECT_THAT(reading(R"({"type": "integer", "minimum": 0.2, "maximum": 0.8})"), refused("admits no text"));
  EXPECT_THAT(reading(R"({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]})"),
              refused("admits no text"));
}

TEST(ToolArguments, AnObjectThatListsNothingIsEmpty) {
  expect_texts(grammar::arguments_object("{}"), {"{}"}, {R"({"a":1})", "1"});
  expect_texts(grammar::arguments_object(R"({"additionalProperties": true})"), {R"({"a":1})"}, {"[]"});
  expect_texts(grammar::arguments_object(R"({"properties": {"a": {"type": "object"}}})"), {R"({"a":{"b":1}})"}, {});
  EXPECT_THAT([] { grammar::arguments_object(R"({"type": "string"})"); },
              fails(ErrorCode::invalid_argument, "no object"));
}

// Whether there is such a grammar, and it matches.
bool admits(const std::optional<Grammar>& grammar, std::string_view text) { return grammar && grammar->matches(text); }

TEST(ToolArguments, BareStringsEndAtTheFirstTerminator) {
  const std::vector<grammar::Argument> arguments = grammar::arguments_of(
      R"({"properties": {"zip": {"type": ["string", "null"], "minLength": 2, "maxLength": 9}, "never": false,
                         "days": {"type": "integer"}, "unit": {"enum": ["a\"b", "x\n</p>y"]}}, "required": ["days"]})",
      "\n</p>");
  using testing::_;
  using testing::FieldsAre;
  using testing::IsFalse;
  ASSERT_THAT(arguments, testing::ElementsAre(FieldsAre("zip", false, _, _), FieldsAre("days", true, IsFalse(), _),
                                              FieldsAre("unit", false, _, IsFalse())));
  for (const std::string text : {"02", "é\"\\\n</p\n9"}) EXPECT_TRUE(admits(arguments[0].bare_string, text + "\n</p>"));
  for (const std::string text : {"0", "0123456789", "a\n</p>b"}) {
    EXPECT_FALSE(admits(arguments[0].bare_string, text + "\n</p>")) << text;
  }
  EXPECT_TRUE(admits(arguments[0].other_value, "null"));
  EXPECT_FALSE(admits(arguments[0].other_value, R"("02")"));
  EXPECT_TRUE(admits(arguments[1].other_value, "7"));
  EXPECT_TRUE(admits(arguments[2].bare_string, "a\"b\n</p>"));
  EXPECT_FALSE(admits(arguments[2].bare_string, "x\n</p>y\n</p>"));
}

TEST(ToolArguments, ThoseThatDependOnEachOtherCannotBeWrittenOneByOne) {
  for (const std::string keyword : {R"("anyOf": [{"required": ["a"]}, {"required": ["b"]}])", R"("maxProperties": 1)",
                                    R"("minProperties": 1)", R"("dependentRequired": {"a": ["b"]})"}) {
    EXPECT_THAT([&] { grammar::arguments_of(R"({"properties": {"a": {}, "b": {}}, )" + keyword + "}", "</p>"); },
                fails(ErrorCode::unsupported, "call format"));
  }
}

}  // namespace
}  // namespace ingot::test
