#include "io/hub/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <exception>
#include <utility>

#include "base/fail.hpp"
#include "io/hub/names.hpp"
#include "io/hub/waiting.hpp"

namespace ingot::hub {
namespace {

CURL* open_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (!handle) fail(ErrorCode::network, "download: libcurl cannot start");
  return handle;
}

/// One request and its response. The handle points to this object for as long as it lives.
class Exchange {
 public:
  Exchange(CURL* handle, const Request& request, const Monitor& monitor)
      : handle_{handle}, request_{request}, monitor_{monitor} {}
  ~Exchange() { curl_easy_reset(handle_); }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  Response perform(const std::string& certificates) {
    set_request();
    set_callbacks();
    if (!certificates.empty()) set(CURLOPT_CAINFO, certificates.c_str());

    const CURLcode result = curl_easy_perform(handle_);
    if (exception_) std::rethrow_exception(exception_);
    if (result != CURLE_OK && !has_hung_up_) throw_failure(result);
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &response_.status);
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect) response_.redirect = redirect;
    return std::move(response_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = curl_easy_setopt(handle_, option, value);
    if (result != CURLE_OK) fail(ErrorCode::network, "download: libcurl: {}", curl_easy_strerror(result));
  }

  void set_request() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_USERAGENT, "ingot");
    set(CURLOPT_NOBODY, request_.on_body || request_.peeks ? 0L : 1L);
    set(CURLOPT_ACCEPT_ENCODING, "identity");  // Sizes and ranges must be those of the file itself.
    if (request_.first_byte > 0) set(CURLOPT_RANGE, fmt::format("{}-", request_.first_byte).c_str());
    if (!request_.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request_.token.c_str());
    }
    const auto seconds = static_cast<long>(request_.timeout.count());
    set(CURLOPT_CONNECTTIMEOUT, seconds);
    set(CURLOPT_LOW_SPEED_TIME, seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, failure_.data());
    set(CURLOPT_HEADERFUNCTION, &on_data<&Exchange::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_data<&Exchange::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &on_tick);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  /// An exception must not unwind through libcurl's C frames, so it is kept until the transfer has been stopped.
  template <class Action>
  bool attempt(const Action& action) noexcept {
    try {
      action();
    } catch (...) {
      if (!exception_) exception_ = std::current_exception();
    }
    return !exception_;
  }

  template <void (Exchange::*take)(std::string_view)>
  static std::size_t on_data(char* data, std::size_t /*always_one*/, std::size_t size, void* self) noexcept {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { (exchange.*take)({data, size}); }) && !exchange.has_hung_up_ ? size : 0;
  }

  /// libcurl calls this at least once a second, also while nothing arrives.
  static int on_tick(void* self, curl_off_t /*to_receive*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
                     curl_off_t /*sent*/) noexcept {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { check_cancellation(exchange.monitor_); }) ? 0 : 1;
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) response_.headers.clear();  // Those of a proxy or an interim response came first.
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) return;
    std::string name{line.substr(0, colon)};
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    response_.headers[name] = trim(line.substr(colon + 1));
  }

  void take_body(std::string_view bytes) {
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &response_.status);
    if (!response_.succeeded()) return;
    if (request_.peeks) {
      has_hung_up_ = true;
    } else {
      request_.on_body(response_, bytes);
    }
  }

  [[noreturn]] void throw_failure(CURLcode result) const {
    const char* reason = failure_.front() != '\0' ? failure_.data() : curl_easy_strerror(result);
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
      fail(ErrorCode::network, "download: {}; set SSL_CERT_FILE to the certificates that this network needs", reason);
    }
    throw TransientFailure{reason};
  }

  CURL* handle_;
  const Request& request_;
  const Monitor& monitor_;
  Response response_;
  std::exception_ptr exception_;
  bool has_hung_up_ = false;
  std::array<char, CURL_ERROR_SIZE> failure_{};
};

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(std::string certificates, const Monitor& monitor)
    : certificates_{std::move(certificates)}, monitor_{monitor}, handle_{open_handle(), &curl_easy_cleanup} {}

Response HttpClient::send(const Request& request) {
  check_cancellation(monitor_);
  return Exchange{handle_.get(), request, monitor_}.perform(certificates_);
}

std::string HttpClient::escape(std::string_view text) const {
  const std::unique_ptr<char, decltype(&curl_free)> escaped{
      curl_easy_escape(handle_.get(), text.data(), static_cast<int>(text.size())), &curl_free};
  if (!escaped) throw std::bad_alloc{};
  return escaped.get();
}

}  // namespace ingot::hub
