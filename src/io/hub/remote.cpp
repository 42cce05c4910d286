#include "io/hub/remote.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <utility>

#include "io/hub/names.hpp"
#include "io/hub/waiting.hpp"
#include "runtime/fail.hpp"

namespace ingot::hub {
namespace {

constexpr int max_redirects = 10;
constexpr int max_attempts = 5;
constexpr std::chrono::milliseconds first_delay{250};

bool may_pass(long status) { return status == 408 || status == 429 || status >= 500; }

/// Without the quotes, and the mark of a weak tag.
std::string unquote(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

std::optional<std::uint64_t> parse_size(const std::string& text) {
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  return error == std::errc{} && *end == '\0' ? std::optional{size} : std::nullopt;
}

/// The status and the hub's own words for it, made fit for a terminal.
std::string status_text(const Response& response) {
  std::string words = response.header("x-error-message").substr(0, 300);
  std::erase_if(words, [](unsigned char c) { return c < ' ' || c > '~'; });
  return fmt::format("HTTP {}{}{}", response.status, words.empty() ? "" : ": ", words);
}

}  // namespace

Remote::Remote(NetworkSettings settings, std::string_view name, const Monitor& monitor)
    : settings_{std::move(settings)}, name_{name}, monitor_{monitor}, client_{settings_.certificates, monitor} {}

std::optional<RemoteFile> Remote::find(std::string_view revision, const std::string& file) {
  std::optional<Response> response;
  for (int failures = 0; !response;) {
    try {
      response = follow({.url = url(revision, file), .timeout = settings_.metadata_timeout});
    } catch (const TransientFailure& failure) {
      back_off(file, failure, ++failures);
    }
  }
  if (response->succeeded() || !response->redirect.empty()) return describe(*response, revision, file);

  // Mirrors give no code. Once the repository has answered, their 404 can only be about the file.
  const std::string code = response->header("x-error-code");
  if (response->status == 404 && (code == "EntryNotFound" || (code.empty() && exists_))) return std::nullopt;
  fail(ErrorCode::network, "{}: {} ({})", name_, explain_refusal(*response, revision, file), status_text(*response));
}

void Remote::read(const RemoteFile& file, PartialBlob& blob, const std::function<void(std::uint64_t)>& on_bytes) {
  std::uint64_t furthest = blob.size();
  for (int failures = 0; blob.size() < file.size;) {
    try {
      read_once(file, blob, on_bytes);
    } catch (const TransientFailure& failure) {
      if (blob.size() > furthest) failures = 0;  // A poor line gets as many attempts as bring the end nearer.
      furthest = std::max(furthest, blob.size());
      back_off(file.name, failure, ++failures);
    }
  }
}

void Remote::read_once(const RemoteFile& file, PartialBlob& blob, const std::function<void(std::uint64_t)>& on_bytes) {
  bool started = false;
  const auto on_body = [&](const Response& response, std::string_view bytes) {
    if (!std::exchange(started, true) && response.status == 200) blob.clear();  // The server sends the whole file.
    if (bytes.size() > file.size - blob.size()) {
      blob.clear();
      throw TransientFailure{fmt::format("the server sent more than the {} bytes that it announced", file.size)};
    }
    blob.append(bytes);
    on_bytes(blob.size());
  };
  const Response response = follow({.url = url(file.commit, file.name),
                                    .timeout = settings_.download_timeout,
                                    .first_byte = blob.size(),
                                    .on_body = on_body});
  if (response.status == 416) {
    blob.clear();
    throw TransientFailure{"the server refused to resume"};
  }
  if (!response.succeeded()) {
    fail(ErrorCode::network, "{}: the download of {} was refused ({}); check that no firewall or proxy blocks it",
         name_, file.name, status_text(response));
  }
  if (blob.size() < file.size) throw TransientFailure{fmt::format("cut off at {} of {} bytes", blob.size(), file.size)};
}

std::string Remote::url(std::string_view revision, std::string_view file) const {
  std::string result = fmt::format("{}/{}/resolve/{}", settings_.endpoint, name_, client_.escape(revision));
  for (const auto& part : std::filesystem::path{file}) result += '/' + client_.escape(part.native());
  return result;
}

// The hub describes a file in the headers of its redirect. They are kept, since the store behind it knows no commit and
// has tags of its own; a HEAD that has learnt the size from them goes no further.
Response Remote::follow(Request request) {
  std::map<std::string, std::string> description;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    request.token = has_origin_of(request.url, settings_.endpoint) ? settings_.token : "";
    Response response = client_.send(request);
    if (may_pass(response.status)) throw TransientFailure{status_text(response)};
    for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
      if (response.headers.contains(name)) description.emplace(name, response.header(name));
    }
    if (response.redirect.empty() || (!request.on_body && description.contains("x-linked-size"))) {
      for (const auto& [name, value] : description) response.headers[name] = value;
      return response;
    }
    const bool both_plain = response.redirect.starts_with("http://") && request.url.starts_with("http://");
    if (!response.redirect.starts_with("https://") && !both_plain) {
      fail(ErrorCode::network, "{}: refused a redirect to an address that is not https; check HF_ENDPOINT", name_);
    }
    request.url = response.redirect;
  }
  fail(ErrorCode::network, "{}: more than {} redirects; check HF_ENDPOINT and any proxy", name_, max_redirects);
}

void Remote::back_off(std::string_view file, const TransientFailure& failure, int failures) const {
  const std::string problem =
      fmt::format("{}: cannot get {} from {}: {}", name_, file, settings_.endpoint, failure.what());
  if (failures == max_attempts) {
    fail(ErrorCode::network, "{}; check the connection and HF_ENDPOINT, then try again", problem);
  }
  if (failures == 1) monitor_.warn(problem + "; retrying");
  wait_for(first_delay * (1 << (failures - 1)), monitor_);
}

RemoteFile Remote::describe(const Response& response, std::string_view revision, const std::string& file) {
  const auto linked_or = [&](const char* linked, const char* own) {
    return response.header(response.headers.contains(linked) ? linked : own);
  };
  const std::string commit = response.header("x-repo-commit");
  const std::string digest = unquote(linked_or("x-linked-etag", "etag"));
  const auto size = parse_size(linked_or("x-linked-size", "content-length"));
  if (!is_sha1(commit) || !(is_sha1(digest) || is_sha256(digest)) || !size) {
    fail(ErrorCode::network, "{}: {} gave no valid commit, digest and size for {}; check HF_ENDPOINT and any proxy",
         name_, settings_.endpoint, file);
  }
  if (is_sha1(revision) && commit != revision) {
    fail(ErrorCode::network, "{}: {} gave {} from commit {} in place of {}; try again, or check HF_ENDPOINT", name_,
         settings_.endpoint, file, commit, revision);
  }
  exists_ = true;
  return {.name = file, .commit = commit, .digest = digest, .size = *size};
}

std::string Remote::explain_refusal(const Response& response, std::string_view revision, std::string_view file) const {
  const std::string code = response.header("x-error-code");
  const bool has_token = !settings_.token.empty();
  const char* access = has_token ? "check that the token in HF_TOKEN or the token file is valid and may read it"
                                 : "set HF_TOKEN or run `hf auth login`";
  if (code == "RevisionNotFound") return fmt::format("no branch, tag or commit is named \"{}\"", revision);
  if (code == "GatedRepo") {
    return fmt::format("the model is gated; accept its terms at {}/{}, and {}", settings_.endpoint, name_, access);
  }
  // To keep private names secret, the hub answers 401 for a model that does not exist.
  if (!exists_ && (response.status == 401 || response.status == 404)) {
    return fmt::format("not found at {}; check the name{}, and if the model is private, {}", settings_.endpoint,
                       code.empty() ? " and the revision" : "", access);
  }
  return fmt::format("{} refused {}; check the name, and if the model needs a token, {}", settings_.endpoint, file,
                     access);
}

}  // namespace ingot::hub
