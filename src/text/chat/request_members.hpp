#pragma once

#include <cstdint>
#include <ingot/chat_template.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// One member of a request in JSON, which is not null. Failures throw Error, starting with the origin: bad_file for a
/// value of the wrong kind, or unsupported for a member that would change the reply and that Ingot lacks.
class RequestMember {
 public:
  RequestMember(std::string_view origin, std::string_view name, const Value& value)
      : origin_{origin}, name_{name}, value_{value} {}

  std::string_view name() const { return name_; }

  /// As an option of the template or of generation, or else as one that asks for nothing.
  void read_into(Conversation& conversation) const;

  std::string text() const;
  std::vector<TokenId> token_ids() const;
  std::vector<Message> messages() const;

 private:
  bool read(ChatTemplateOptions& options) const;
  bool read_number(GenerateOptions& options) const;
  bool read(GenerateOptions& options) const;
  bool read_tool_choice(GenerateOptions& options) const;
  bool read_grammar(GenerateOptions& options) const;
  Grammar response_format() const;
  void read_reasoning_effort(ChatTemplateOptions& options) const;
  void require_idle() const;
  [[noreturn]] void refuse() const;
  void expect(bool holds, std::string_view wanted) const;

  std::string json() const;
  std::string json_of(Kind kind, std::string_view wanted) const;
  bool flag() const;
  std::int64_t integer() const;
  std::vector<std::string> strings() const;
  std::map<TokenId, float> biases() const;

  std::string_view origin_;
  std::string_view name_;
  const Value& value_;
};

/// Throws Error (bad_file) if two members of a request each give the text a grammar.
void require_one_grammar(const Dict& request, std::string_view origin);

}  // namespace ingot::chat
