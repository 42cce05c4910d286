#include "text/grammar/schema/source.hpp"

#include <charconv>

#include "text/grammar/schema/schema.hpp"

namespace ingot::grammar {
namespace {

constexpr std::size_t max_members = 2048;

// Copying a value recurses, and an ordered object takes quadratic time to build, so both are bounded before it is.
void check_shape(std::string_view text) {
  std::vector<std::size_t> members{0};
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size() && !members.empty(); ++i) {
    const char c = text[i];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      require(members.size() <= max_nesting, "JSON Schema: nested more than {} levels deep", max_nesting);
      members.push_back(0);
    } else if (c == '}' || c == ']') {
      members.pop_back();
    } else if (c == ':') {
      require(++members.back() <= max_members, "JSON Schema: an object has more than {} members", max_members);
    }
  }
}

// Empty if it has none, or one that is only a fragment.
std::string_view id_of(const OrderedJson& schema) {
  const auto id = schema.find("$id");
  if (id == schema.end() || !id->is_string()) return {};
  const std::string_view text = id->get_ref<const std::string&>();
  return text.substr(0, text.find('#'));
}

Located child_of(const Located& parent, const OrderedJson& json, const std::string& name) {
  Located child = parent;
  child.json = &json;
  child.place += (OrderedJson::json_pointer{} / name).to_string();
  parent.budget->spend(16 + child.place.size() / 4);
  if (!id_of(json).empty()) {
    child.resource = &json;
    child.base = child.place.size();
  }
  return child;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    i += is_escape ? 2 : 0;
  }
  return decoded;
}

Located follow_pointer(const Located& start, OrderedJson::json_pointer pointer) {
  std::vector<std::string> names;
  for (; !pointer.empty(); pointer.pop_back()) names.push_back(pointer.back());
  Located found = start;
  for (; !names.empty(); names.pop_back()) {
    start.budget->spend(found.json->size() / 4);
    found = child_of(found, found.json->at(OrderedJson::json_pointer{} / names.back()), names.back());
  }
  return found;
}

}  // namespace

std::optional<Located> Located::find(const std::string& name) const {
  const auto found = json->find(name);
  return found == json->end() ? std::nullopt : std::optional{child_of(*this, *found, name)};
}

bool Located::is_set(const std::string& flag) const {
  const std::optional<Located> found = find(flag);
  if (found && !found->json->is_boolean()) found->malformed("a boolean");
  return found && *found->json == true;
}

const std::string& Located::string() const {
  if (!json->is_string()) malformed("a string");
  return json->get_ref<const std::string&>();
}

double Located::number() const {
  if (!json->is_number()) malformed("a number");
  return json->get<double>();
}

std::vector<Located> Located::elements() const {
  if (!json->is_array()) malformed("an array");
  std::vector<Located> all;
  for (const OrderedJson& element : *json) all.push_back(child_of(*this, element, std::to_string(all.size())));
  return all;
}

std::vector<std::pair<std::string, Located>> Located::members() const {
  if (!json->is_object()) malformed("an object");
  std::vector<std::pair<std::string, Located>> all;
  for (const auto& [name, member] : json->get_ref<const OrderedJson::object_t&>()) {
    all.emplace_back(name, child_of(*this, member, name));
  }
  return all;
}

std::vector<std::pair<std::string, Located>> Located::members_of(const std::string& keyword) const {
  const std::optional<Located> found = find(keyword);
  return found ? found->members() : decltype(members()){};
}

void Located::malformed(std::string_view expected) const {
  fail(ErrorCode::invalid_argument, "JSON Schema: {} must be {}", place, expected);
}

SchemaSource::SchemaSource(std::string_view text, Budget& budget) : budget_{budget} {
  require(text.size() <= max_source_bytes, "JSON Schema: {} bytes is over the limit of {}", text.size(),
          max_source_bytes);
  check_shape(text);
  try {
    json_ = OrderedJson::parse(text);
  } catch (const OrderedJson::exception& error) {
    const std::string_view reason = error.what();  // "[json.exception.parse_error.101] parse error at line 1, ..."
    const std::string_view cause = reason.substr(0, reason.find("; last read"));
    fail(ErrorCode::invalid_argument, "JSON Schema: not valid JSON: {}", cause.substr(cause.find(' ') + 1, 200));
  }
  if (const std::optional<Located> draft = root().find("$schema")) {
    is_before_2019_ = draft->string().find("json-schema.org/draft-0") != std::string::npos;
  }
}

Located SchemaSource::resolve(const Located& reference) {
  const std::string_view text = reference.string();
  const std::string_view address = text.substr(0, text.find('#'));
  const std::string fragment = percent_decoded(text.substr(std::min(address.size() + 1, text.size())));
  if (!address.empty() && address != id_of(*reference.resource)) {
    refuse_keyword(reference.place, "it names another document, and none is fetched");
  }
  if (!fragment.empty() && !fragment.starts_with('/')) refuse_keyword(reference.place, "it names an anchor");
  Located start = reference;
  start.json = reference.resource;
  start.place.resize(reference.base);
  try {
    return follow_pointer(start, OrderedJson::json_pointer{fragment});
  } catch (const OrderedJson::exception&) {
    reference.malformed("a pointer to something in the schema");
  }
}

}  // namespace ingot::grammar
