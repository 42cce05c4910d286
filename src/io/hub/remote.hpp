#pragma once

#include <cstdint>
#include <functional>
#include <ingot/monitor.hpp>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "io/hub/http.hpp"
#include "io/hub/partial_blob.hpp"
#include "io/hub/settings.hpp"

namespace ingot::hub {

/// A file on the hub. `commit` and `digest` are hexadecimal, so safe in a path.
struct RemoteFile {
  std::string name;
  std::string commit;
  std::string digest;
  std::optional<std::uint64_t> size;  ///< Some mirrors never tell.
};

struct Listing {
  std::string commit;
  std::set<std::string> files;  ///< Each is safe in a path.
};

/// One model's repository on the hub. Failures that may pass are retried; the others throw Error (network).
class Remote {
 public:
  /// `monitor` outlives this object.
  Remote(NetworkSettings settings, std::string_view name, const Monitor& monitor);

  /// The first of `files` that the revision has. Nothing if the revision exists but has none of them.
  std::optional<RemoteFile> find(std::string_view revision, std::initializer_list<std::string> files);

  Listing list(std::string_view revision);

  /// Whether the hub still has a file of a commit, which it may have dropped from the history.
  bool still_has(std::string_view commit, const std::string& file);

  /// Extends `blob` to the file's end, and tells `on_bytes` each size that it reaches.
  void read(const RemoteFile& file, PartialBlob& blob, const std::function<void(std::uint64_t)>& on_bytes);

 private:
  std::string url(std::string_view revision, std::string_view file) const;
  Response ask(std::string_view revision, const std::string& file, bool peeks = false);
  std::string read_listing(std::string_view revision);
  Response follow(Request request);
  Response send(Request request);
  void read_once(const RemoteFile& file, PartialBlob& blob, const std::function<void(std::uint64_t)>& on_bytes);
  void back_off(std::string_view file, const TransientFailure& failure, int failures) const;
  RemoteFile describe(const Response& response, std::string_view revision, const std::string& file);
  std::string explain_refusal(const Response& response, std::string_view revision, std::string_view file) const;

  NetworkSettings settings_;
  std::string name_;
  const Monitor& monitor_;
  HttpClient client_;
  bool exists_ = false;      ///< Whether a file of the repository has been found.
  bool sends_token_ = true;  ///< Until the hub refuses it and answers without.
};

}  // namespace ingot::hub
