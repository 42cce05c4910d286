#pragma once

#include <string>
#include <string_view>

#include "text/grammar/notation.hpp"

namespace ingot::reply {

/// Appends the text as the inside of a JSON string.
void append_escaped(std::string& json, std::string_view text);

/// Turns the object of a call's arguments into JSON, byte by byte. It counts on a grammar to have checked the text.
class ObjectReader {
 public:
  explicit ObjectReader(grammar::Notation notation) : notation_{notation} {}

  /// What precedes the object is passed over. Returns true at its end, and is then ready for another.
  bool read(char c, std::string& json);

 private:
  enum class Place { structure, bare_name, string, escape };

  void read_structure(char c, std::string& json);
  void read_string(char c, std::string& json);
  bool expects_bare_name() const;

  grammar::Notation notation_;
  Place place_ = Place::structure;
  std::string brackets_;  ///< Those that are open.
  std::string held_;      ///< A word, a name, or what may be the start of a quote.
  std::string quote_;     ///< That ends the string.
  bool starts_element_ = false;
};

}  // namespace ingot::reply
