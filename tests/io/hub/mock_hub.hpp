#pragma once

#include <cstddef>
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
  std::map<std::string, MockFile> files;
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
