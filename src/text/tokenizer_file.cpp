#include "text/tokenizer_file.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "text/json_fields.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {
namespace {

// Builds `settings` from the parser's events, except for those inside the two long lists.
class Reader final : public Json::json_sax_t {
 public:
  explicit Reader(TokenizerFile& file) : file_{file} {}

  bool null() override { return scalar(nullptr); }
  bool boolean(bool value) override { return scalar(value); }
  bool number_integer(number_integer_t value) override { return scalar(value); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return scalar(value); }
  bool binary(binary_t& value) override { return scalar(value); }

  bool string(string_t& value) override {
    if (place_ == Place::merge_pair) {
      file_.merges.push_back(value);
    } else if (place_ == Place::piece) {
      file_.ids.push_back(read_token_id(file_.ids.size()));
      file_.spellings.push_back(value);
    } else if (place_ == Place::merges) {
      add_merge_line(value);
    } else {
      scalar(value);
    }
    return true;
  }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(Json::object(), "vocab", Place::vocabulary); }
  bool end_object() override { return close(); }

  bool start_array(std::size_t /*size*/) override {
    if (place_ != Place::merges && place_ != Place::pieces) {
      return key_ == "vocab" ? open(Json::array(), "vocab", Place::pieces)
                             : open(Json::array(), "merges", Place::merges);
    }
    place_ = place_ == Place::merges ? Place::merge_pair : Place::piece;
    return true;
  }

  bool end_array() override {
    if (place_ == Place::piece) {
      ++piece_count_;
      if (file_.ids.size() != piece_count_ || file_.scores.size() != piece_count_) {
        fail(ErrorCode::bad_file, "entry number {} of model.vocab is not a token and its score", piece_count_);
      }
      place_ = Place::pieces;
      return true;
    }
    if (place_ != Place::merge_pair) return close();
    end_merge();
    place_ = Place::merges;
    return true;
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) override {
    throw error;
  }

 private:
  enum class Place { settings, vocabulary, pieces, piece, merges, merge_pair };

  struct Container {
    Json* value;
    bool is_model;
  };

  bool scalar(Json value) {
    if (place_ == Place::vocabulary) {
      file_.ids.push_back(read_token_id(value));
      file_.spellings.push_back(key_);
    } else if (place_ == Place::piece && value.is_number()) {
      file_.scores.push_back(value);
    } else {
      add_setting(std::move(value));
    }
    return true;
  }

  Json& add_setting(Json value) {
    if (place_ != Place::settings) {
      fail(ErrorCode::bad_file, "unexpected {} in model.{}", value.type_name(),
           place_ < Place::merges ? "vocab" : "merges");
    }
    if (open_.empty()) return file_.settings = std::move(value);
    Json& parent = *open_.back().value;
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    if (parent.contains(key_)) fail(ErrorCode::bad_file, "the key '{:.100}' comes twice", key_);
    return parent[key_] = std::move(value);
  }

  bool open(Json container, std::string_view list_key, Place list) {
    if (open_.size() == io::max_json_depth) {
      fail(ErrorCode::bad_file, "JSON is nested more than {} levels deep", io::max_json_depth);
    }
    Json& added = add_setting(std::move(container));
    if (!open_.empty() && open_.back().is_model && key_ == list_key) place_ = list;
    open_.push_back({&added, open_.size() == 1 && key_ == "model" && added.is_object()});
    return true;
  }

  bool close() {
    open_.pop_back();
    place_ = Place::settings;
    return true;
  }

  void add_merge_line(std::string_view line) {
    if (line.starts_with("#version")) return;  // The heading of merges.txt, which some conversions kept.
    if (std::ranges::count(line, ' ') == 1) {
      const std::size_t space = line.find(' ');
      file_.merges.push_back(line.substr(0, space));
      file_.merges.push_back(line.substr(space + 1));
    }
    end_merge();
  }

  void end_merge() {
    if (file_.merges.size() != 2 * ++merge_count_) {
      fail(ErrorCode::bad_file, "merge number {} does not have two parts", merge_count_);
    }
  }

  TokenizerFile& file_;
  std::vector<Container> open_;
  Place place_ = Place::settings;
  std::string key_;
  std::size_t piece_count_ = 0;
  std::size_t merge_count_ = 0;
};

}  // namespace

TokenizerFile::TokenizerFile(const io::ModelSource& source) {
  const std::string text = source.text(name);
  naming_file(source.origin(name), [&] {
    Reader reader{*this};
    Json::sax_parse(text, &reader);
  });
}

}  // namespace ingot::text
