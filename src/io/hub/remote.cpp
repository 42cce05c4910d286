#include "io/hub/remote.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iterator>
#include <utility>

#include "base/fail.hpp"
#include "io/hub/names.hpp"
#include "io/hub/rate_limit.hpp"
#include "io/hub/waiting.hpp"
#include "io/json.hpp"

namespace ingot::hub {
namespace {

constexpr int max_redirects = 10;
constexpr int max_attempts = 5;
constexpr std::chrono::milliseconds first_delay{250};

/// The hub renews its quotas every five minutes.
constexpr std::chrono::seconds longest_wait{600};

bool may_pass(long status) { return status == 408 || status == 429 || status >= 500; }

bool is_denial(long status) { return status == 401 || status == 403; }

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

TransientFailure failure_of(const Response& response) {
  TransientFailure failure{status_text(response)};
  failure.is_rate_limit = response.status == 429;
  failure.wait = requested_wait(response);
  return failure;
}

/// The length of a redirect is that of its own text.
std::optional<std::uint64_t> announced_size(const Response& response) {
  if (response.headers.contains("x-linked-size")) return parse_size(response.header("x-linked-size"));
  return response.succeeded() ? parse_size(response.header("content-length")) : std::nullopt;
}

}  // namespace

Remote::Remote(NetworkSettings settings, std::string_view name, const Monitor& monitor)
    : settings_{std::move(settings)}, name_{name}, monitor_{monitor}, client_{settings_.certificates, monitor} {}

std::optional<RemoteFile> Remote::find(std::string_view revision, std::initializer_list<std::string> files) {
  for (const std::string& file : files) {
    const Response response = ask(revision, file);
    if (response.succeeded() || !response.redirect.empty()) return describe(response, revision, file);

    // Mirrors give no code. Once the repository has answered, their 404 can only be about the file.
    const std::string code = response.header("x-error-code");
    const bool may_exist = exists_ || &file != std::prev(files.end());
    if (response.status == 404 && (code == "EntryNotFound" || (code.empty() && may_exist))) continue;
    fail(ErrorCode::network, "{}: {} ({})", name_, explain_refusal(response, revision, file), status_text(response));
  }
  return std::nullopt;
}

std::string Remote::read_listing(std::string_view revision) {
  constexpr std::size_t max_bytes = 16 << 20;
  constexpr std::string_view what = "the list of files";
  const std::string address =
      fmt::format("{}/api/models/{}/revision/{}", settings_.endpoint, name_, client_.escape(revision));
  for (int failures = 0;;) {
    std::string text;
    const auto take = [&](const Response& /*response*/, std::string_view bytes) {
      if (text.append(bytes).size() > max_bytes)
        fail(ErrorCode::network, "{}: {} has more than {} bytes", name_, what, max_bytes);
    };
    try {
      const Response response = follow({.url = address, .timeout = settings_.metadata_timeout, .on_body = take});
      if (response.succeeded()) return text;
      fail(ErrorCode::network, "{}: {} ({})", name_, explain_refusal(response, revision, what), status_text(response));
    } catch (const TransientFailure& failure) {
      back_off(what, failure, ++failures);
    }
  }
}

Listing Remote::list(std::string_view revision) {
  io::Json answer = io::parse_json_object(read_listing(revision), settings_.endpoint);
  if (!answer["sha"].is_string() || !is_sha1(answer["sha"].get<std::string>()) || !answer["siblings"].is_array()) {
    fail(ErrorCode::network, "{}: {} gave no valid list of files; check HF_ENDPOINT and any proxy", name_,
         settings_.endpoint);
  }
  Listing listing{answer["sha"]};
  for (const io::Json& entry : answer["siblings"]) {
    const io::Json name = entry.is_object() ? entry.value("rfilename", io::Json{}) : io::Json{};
    if (name.is_string() && is_contained_path(name.get<std::string>())) listing.files.insert(name.get<std::string>());
  }
  exists_ = true;
  return listing;
}

bool Remote::still_has(std::string_view commit, const std::string& file) { return ask(commit, file).status != 404; }

Response Remote::ask(std::string_view revision, const std::string& file, bool peeks) {
  for (int failures = 0;;) {
    try {
      return follow({.url = url(revision, file), .timeout = settings_.metadata_timeout, .peeks = peeks});
    } catch (const TransientFailure& failure) {
      back_off(file, failure, ++failures);
    }
  }
}

void Remote::read(const RemoteFile& file, PartialBlob& blob, const std::function<void(std::uint64_t)>& on_bytes) {
  std::uint64_t furthest = blob.size();
  for (int failures = 0; blob.size() != file.size;) {
    try {
      read_once(file, blob, on_bytes);
      return;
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
    if (file.size && bytes.size() > *file.size - blob.size()) {
      blob.clear();
      throw TransientFailure{fmt::format("the server sent more than the {} bytes that it announced", *file.size)};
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
  if (file.size && blob.size() < *file.size) {
    throw TransientFailure{fmt::format("cut off at {} of {} bytes", blob.size(), *file.size)};
  }
}

std::string Remote::url(std::string_view revision, std::string_view file) const {
  std::string result = fmt::format("{}/{}/resolve/{}", settings_.endpoint, name_, client_.escape(revision));
  for (const auto& part : std::filesystem::path{file}) result += '/' + client_.escape(part.native());
  return result;
}

// The hub describes a file in the headers of its redirect. They are kept, since the store behind it knows no commit and
// has tags of its own; a HEAD that has learnt the size from them, or all else before the store, goes no further.
Response Remote::follow(Request request) {
  std::map<std::string, std::string> description;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    Response response = send(request);
    if (may_pass(response.status)) throw failure_of(response);
    for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
      if (response.headers.contains(name)) description.emplace(name, response.header(name));
    }
    const bool is_described = description.contains("x-linked-size") ||
                              (description.contains("x-repo-commit") && description.contains("x-linked-etag") &&
                               !has_origin_of(response.redirect, settings_.endpoint));
    if (response.redirect.empty() || (is_described && !request.on_body && !request.peeks)) {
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

// The hub refuses an expired or revoked token even for a file that needs none.
Response Remote::send(Request request) {
  request.token = sends_token_ && has_origin_of(request.url, settings_.endpoint) ? settings_.token : "";
  Response response = client_.send(request);
  if (request.token.empty() || !is_denial(response.status)) return response;

  request.token.clear();
  Response anonymous = client_.send(request);
  if (is_denial(anonymous.status) || anonymous.header("x-error-code") == "RepoNotFound") return response;
  if (may_pass(anonymous.status)) return anonymous;
  sends_token_ = false;
  monitor_.warn(fmt::format("{}: {} refused the token in HF_TOKEN or the token file ({}); going on without it", name_,
                            settings_.endpoint, status_text(response)));
  return anonymous;
}

void Remote::back_off(std::string_view file, const TransientFailure& failure, int failures) const {
  const std::string problem =
      fmt::format("{}: cannot get {} from {}: {}", name_, file, settings_.endpoint, failure.what());
  const char* later = failure.is_rate_limit && (settings_.token.empty() || !sends_token_)
                          ? "try again later, or raise the limit on requests with a valid token in HF_TOKEN"
                          : "try again later";
  const std::chrono::seconds wait = failure.wait.value_or(std::chrono::seconds{0});
  if (wait > longest_wait) {
    fail(ErrorCode::network, "{}; it asks for a wait of {} seconds, and Ingot waits at most {}; {}", problem,
         wait.count(), longest_wait.count(), later);
  }
  if (failures == max_attempts) {
    fail(ErrorCode::network, "{}; {}", problem,
         failure.is_rate_limit ? later : "check the connection and HF_ENDPOINT, then try again");
  }
  std::chrono::milliseconds delay = first_delay * (1 << (failures - 1));
  if (wait.count() > 0) {
    monitor_.warn(fmt::format("{}; waiting {} seconds, as it asks", problem, wait.count()));
    delay = wait + std::chrono::seconds{1};  // The server may have rounded down.
  } else if (failures == 1) {
    monitor_.warn(problem + "; retrying");
  }
  wait_for(delay, monitor_);
}

RemoteFile Remote::describe(const Response& response, std::string_view revision, const std::string& file) {
  const std::string commit = response.header("x-repo-commit");
  const std::string digest =
      unquote(response.header(response.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"));
  if (!is_sha1(commit) || !(is_sha1(digest) || is_sha256(digest))) {
    fail(ErrorCode::network, "{}: {} gave no valid commit and digest for {}; check HF_ENDPOINT and any proxy", name_,
         settings_.endpoint, file);
  }
  if (is_sha1(revision) && commit != revision) {
    fail(ErrorCode::network, "{}: {} gave {} from commit {} in place of {}; try again, or check HF_ENDPOINT", name_,
         settings_.endpoint, file, commit, revision);
  }
  exists_ = true;
  std::optional<std::uint64_t> size = announced_size(response);
  // For a HEAD, some mirrors give no length, or that of its empty body.
  if (size.value_or(0) == 0) size = announced_size(ask(commit, file, /*peeks=*/true));
  return {.name = file, .commit = commit, .digest = digest, .size = size};
}

std::string Remote::explain_refusal(const Response& response, std::string_view revision, std::string_view file) const {
  const std::string code = response.header("x-error-code");
  const bool has_token = !settings_.token.empty();
  const char* access = has_token ? "check that the token in HF_TOKEN or the token file is valid and may read it"
                                 : "set HF_TOKEN or run `hf auth login`";
  if (settings_.withholds_token) access = "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps any token from being sent";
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
