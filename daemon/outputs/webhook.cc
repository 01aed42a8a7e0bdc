#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <curl/curl.h>

#include "daemon/outputs/destination.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

using CurlHandle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using CurlHeaders = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

constexpr curl_off_t kLongestRetryAfterSeconds = 600;

// Neither libcurl's detailed message nor the answer's body is repeated: either may quote the URL.
absl::Status TransferError(CURL* curl, CURLcode code) {
  long number = 0;
  curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &number);
  if (code == CURLE_COULDNT_CONNECT && number != 0) {
    return absl::UnavailableError("cannot connect: " +
                                  std::generic_category().message(static_cast<int>(number)));
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    return absl::UnavailableError(
        "its certificate has expired, is for another name or is not trusted; ca=FILE after the URL "
        "names a private authority");
  }
  return absl::UnavailableError(curl_easy_strerror(code));
}

absl::Status StatusOfAnswer(long code) {
  if (code / 100 == 2) return absl::OkStatus();
  const std::string answer = fmt::format("it answered HTTP {}", code);
  if (code / 100 == 3)
    return absl::UnavailableError(answer + "; give the URL that it redirects to");
  if (code / 100 != 4 || code == 408 || code == 429) return absl::UnavailableError(answer);
  return InvalidArgument("{}; check the URL and its {}", answer,
                         code == 401 || code == 403 ? "credentials" : "format=");
}

class Webhook final : public Destination {
 public:
  explicit Webhook(Receiver receiver) : receiver_(std::move(receiver)) {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  absl::Status Open() override {
    RETURN_IF_ERROR(Headers().status());
    const CurlHandle curl = NewHandle();
    curl_easy_setopt(curl.get(), CURLOPT_CONNECT_ONLY, 1L);
    const CURLcode code = curl_easy_perform(curl.get());
    return code == CURLE_OK ? absl::OkStatus() : TransferError(curl.get(), code);
  }

  absl::Status Write(std::string_view message) override {
    retry_after_ = 0;
    ASSIGN_OR_RETURN(const CurlHeaders headers, Headers());
    const CurlHandle curl = NewHandle();
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDSIZE, static_cast<long>(message.size()));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given above.
    curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, message.data());
    const CURLcode code = curl_easy_perform(curl.get());
    long answer = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer);
    // Once there is an answer, it does not matter whether its body arrives.
    if (answer < 200) return TransferError(curl.get(), code == CURLE_OK ? CURLE_GOT_NOTHING : code);
    curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &retry_after_);
    return StatusOfAnswer(answer);
  }

  std::chrono::milliseconds Pause(int failures) const override {
    const std::chrono::seconds asked(std::min(retry_after_, kLongestRetryAfterSeconds));
    return std::max<std::chrono::milliseconds>(asked, Destination::Pause(failures));
  }

 private:
  static size_t Discard(char*, size_t size, size_t count, void*) { return size * count; }

  static int GivesUp(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Webhook*>(self)->cancelled() ? 1 : 0;
  }

  // The file is read each time, so a new token needs no reload.
  absl::StatusOr<CurlHeaders> Headers() const {
    std::string text = "Content-Type: application/json\nExpect:\n";
    if (!receiver_.headers.empty()) {
      ASSIGN_OR_RETURN(const std::string own, ReadFile(receiver_.headers, 64 << 10));
      text += own.starts_with("\xef\xbb\xbf") ? own.substr(3) : own;
    }
    const std::vector<std::string> lines =
        absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
    CurlHeaders headers(nullptr, curl_slist_free_all);
    for (const std::string& line : lines) {
      if (line.find(':') == std::string::npos)
        return FailedPrecondition("{}: each line must be NAME: VALUE",
                                  Printable(receiver_.headers));
      headers.reset(curl_slist_append(headers.release(), std::string(Trim(line)).c_str()));
    }
    return headers;
  }

  CurlHandle NewHandle() {
    CurlHandle handle(curl_easy_init(), curl_easy_cleanup);
    CURL* const curl = handle.get();
    curl_easy_setopt(curl, CURLOPT_URL, receiver_.url.c_str());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "driftgate/" DRIFTGATE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(kTimeLimit.count()));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &Discard);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &GivesUp);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const std::string& host = receiver_.host;
    // A proxy's loopback is not ours.
    if (host == "localhost" || host == "::1" || host.starts_with("127.0.0."))
      curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (!receiver_.ca.empty()) {
      curl_easy_setopt(curl, CURLOPT_CAINFO, receiver_.ca.c_str());
      curl_easy_setopt(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!receiver_.cert.empty()) {
      curl_easy_setopt(curl, CURLOPT_SSLCERT, receiver_.cert.c_str());
      curl_easy_setopt(curl, CURLOPT_SSLKEY, receiver_.key.c_str());
    }
    return handle;
  }

  const Receiver receiver_;
  // In seconds, from the last answer.
  curl_off_t retry_after_ = 0;
};

}  // namespace

std::unique_ptr<Destination> WebhookDestination(Receiver receiver) {
  return std::make_unique<Webhook>(std::move(receiver));
}

}  // namespace driftgate
