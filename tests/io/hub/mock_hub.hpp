#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ingot::test {

struct MockFile {
  std::string contents;
  std::string digest;  ///< 64 digits make it an LFS file.
};

using MockFiles = std::map<std::string, MockFile>;

/// What a folder holds, as LFS files.
MockFiles mock_files_of(const std::filesystem::path& folder);

struct MockRequest {
  std::string method;
  std::string file;
  std::string range;
  std::string authorization;
  bool at_store = false;  ///< It went to the second server, which holds the LFS files.
};

struct MockReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  std::optional<std::size_t> cut_after;  ///< Closes the connection after this many bytes of the body.
  bool tells_length = true;              ///< If false, the body comes in chunks.
  bool stall = false;                    ///< Sends nothing while the hub lives.
};

/// Serves the model "acme/tiny" on two ports of 127.0.0.1. Change its fields only between pulls.
class MockHub {
 public:
  MockHub();
  ~MockHub();
  MockHub(const MockHub&) = delete;
  MockHub& operator=(const MockHub&) = delete;

  std::string endpoint() const;
  /// The requests since the last call.
  std::vector<MockRequest> take_requests();

  std::string commit;
  std::string branch = "main";
  MockFiles files;
  std::map<std::string, MockFiles> other_models;  ///< By name. They have the same commit and branch.
  /// Redirects as huggingface.co does. If false, answers as a mirror does: directly, and with no error codes.
  bool redirects = true;
  bool honours_ranges = true;
  /// May change each reply before it is sent. Runs on the server's threads, one at a time.
  std::function<void(const MockRequest&, MockReply&)> tamper;

 private:
  class Servers;
  std::unique_ptr<Servers> servers_;
};

}  // namespace ingot::test
