#include "io/hub/mock_hub.hpp"

#include <fmt/core.h>
#include <httplib.h>
#include <openssl/sha.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "support/files.hpp"

namespace ingot::test {
namespace {

/// A server that listens on a free port for as long as it lives.
class Listener {
 public:
  explicit Listener(const std::map<std::string, httplib::Server::Handler>& routes) {
    for (const auto& [pattern, handler] : routes) server_.Get(pattern, handler);
    server_.set_tcp_nodelay(true);
    server_.set_keep_alive_max_count(1000);
    const int port = server_.bind_to_any_port("127.0.0.1");
    if (port < 0) throw std::runtime_error{"cannot listen on 127.0.0.1"};
    url = fmt::format("http://127.0.0.1:{}", port);
    thread_ = std::thread{[this] { server_.listen_after_bind(); }};
    while (!server_.is_running()) std::this_thread::yield();  // Until then, stop() would do nothing.
  }

  ~Listener() {
    server_.stop();
    thread_.join();
  }

  std::string url;

 private:
  httplib::Server server_;
  std::thread thread_;
};

void send(const MockReply& reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  if (reply.body.empty()) return;
  const auto write = [reply](httplib::DataSink& sink) {
    sink.write(reply.body.data(), std::min(reply.body.size(), reply.cut_after.value_or(reply.body.size())));
    if (!reply.tells_length && !reply.cut_after) sink.done();
    return !reply.cut_after;
  };
  constexpr auto type = "application/octet-stream";
  if (reply.tells_length) {
    response.set_content_provider(reply.body.size(), type,
                                  [write](std::size_t, std::size_t, httplib::DataSink& sink) { return write(sink); });
  } else {
    response.set_chunked_content_provider(type, [write](std::size_t, httplib::DataSink& sink) { return write(sink); });
  }
}

std::string sha256_of(const std::string& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace

MockFiles mock_files_of(const std::filesystem::path& folder) {
  MockFiles files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.is_directory()) continue;
    const std::string contents = read_file(entry.path());
    files[entry.path().lexically_relative(folder)] = {contents, sha256_of(contents)};
  }
  return files;
}

class MockHub::Servers {
 public:
  explicit Servers(const MockHub& hub) : hub_{hub} {}

  ~Servers() {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
    closed_.notify_all();
  }

  std::string endpoint() const { return front_.url; }

  std::vector<MockRequest> take_requests() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(requests_, {});
  }

 private:
  static constexpr auto own_model = "acme/tiny";

  enum class Route { resolve, small_file, store, listing };

  httplib::Server::Handler handler(Route route) {
    return [this, route](const httplib::Request& raw, httplib::Response& response) {
      const_cast<httplib::Request&>(raw).ranges.clear();  // Or httplib would apply them, whatever the test wants.
      const MockRequest request{.method = raw.method,
                                .file = raw.matches[3],
                                .range = raw.get_header_value("Range"),
                                .authorization = raw.get_header_value("Authorization"),
                                .at_store = route == Route::store};
      std::unique_lock lock{mutex_};
      requests_.push_back(request);
      const std::string model = raw.matches[1];
      MockReply reply = listing(model, raw.matches[2]);
      if (route != Route::listing)
        reply = route == Route::resolve ? resolve(model, raw.matches[2], request) : contents(model, request);
      if (hub_.tamper) hub_.tamper(request, reply);
      if (reply.stall) closed_.wait(lock, [this] { return closing_; });
      send(reply, response);
    };
  }

  const MockFiles& files_of(const std::string& model) const {
    return model == own_model ? hub_.files : hub_.other_models.at(model);
  }

  MockReply listing(const std::string& model, const std::string& revision) const {
    if (model != own_model) return not_found("RepoNotFound");
    if (revision != hub_.branch && revision != hub_.commit) return not_found("RevisionNotFound");
    std::string siblings;
    for (const auto& [name, file] : hub_.files)
      siblings += fmt::format(R"({}{{"rfilename": "{}"}})", siblings.empty() ? "" : ",", name);
    return {.body = fmt::format(R"({{"sha": "{}", "siblings": [{}]}})", hub_.commit, siblings)};
  }

  MockReply resolve(const std::string& model, const std::string& revision, const MockRequest& request) const {
    if (model != own_model && !hub_.other_models.contains(model)) return not_found("RepoNotFound");
    if (revision != hub_.branch && revision != hub_.commit) return not_found("RevisionNotFound");
    if (!files_of(model).contains(request.file)) return not_found("EntryNotFound");
    const MockFile& file = files_of(model).at(request.file);
    const std::string etag = '"' + file.digest + '"';

    MockReply reply{.body = "Redirecting"};
    if (!hub_.redirects) {
      reply = contents(model, request);
      reply.headers["ETag"] = etag;
    } else if (file.digest.size() == 64) {
      reply.status = 302;
      reply.headers = {{"Location", fmt::format("{}/{}/{}/{}", store_.url, model, hub_.commit, request.file)},
                       {"X-Linked-ETag", etag},
                       {"X-Linked-Size", std::to_string(file.contents.size())}};
    } else {
      reply.status = 307;
      reply.headers = {{"Location", fmt::format("/api/resolve-cache/{}/{}/{}", model, hub_.commit, request.file)},
                       {"X-Linked-ETag", etag}};
    }
    reply.headers["X-Repo-Commit"] = hub_.commit;
    return reply;
  }

  MockReply contents(const std::string& model, const MockRequest& request) const {
    MockReply reply{.headers = {{"ETag", "\"a tag of the store\""}}, .body = files_of(model).at(request.file).contents};
    if (request.range.empty() || !hub_.honours_ranges) return reply;
    const std::size_t first = std::stoul(request.range.substr(std::string_view{"bytes="}.size()));
    reply.status = 206;
    reply.headers["Content-Range"] = fmt::format("bytes {}-{}/{}", first, reply.body.size() - 1, reply.body.size());
    reply.body.erase(0, first);
    return reply;
  }

  MockReply not_found(const char* code) const {
    MockReply reply{.status = 404, .body = "Not found"};
    if (hub_.redirects) reply.headers["X-Error-Code"] = code;
    return reply;
  }

  const MockHub& hub_;
  std::mutex mutex_;
  std::condition_variable closed_;
  bool closing_ = false;
  std::vector<MockRequest> requests_;
  Listener store_{{{"/([^/]+/[^/]+)/([^/]+)/(.+)", handler(Route::store)}}};
  Listener front_{{{"/([^/]+/[^/]+)/resolve/(refs/pr/1|[^/]+)/(.+)", handler(Route::resolve)},
                   {"/api/models/([^/]+/[^/]+)/revision/(.+)()", handler(Route::listing)},
                   {"/api/resolve-cache/([^/]+/[^/]+)/([^/]+)/(.+)", handler(Route::small_file)}}};
};

MockHub::MockHub() : servers_{std::make_unique<Servers>(*this)} {}

MockHub::~MockHub() = default;

std::string MockHub::endpoint() const { return servers_->endpoint(); }

std::vector<MockRequest> MockHub::take_requests() { return servers_->take_requests(); }

}  // namespace ingot::test
