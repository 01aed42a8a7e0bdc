#include "lib/fleet/nats_link.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <openssl/err.h>

#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/fleet/nats.h"
#include "lib/fleet/nats_tls.h"

namespace driftgate {
namespace {

constexpr int64_t kPingMilliseconds = 5000;
constexpr size_t kMaxSecretBytes = 64 << 10;

// libnats keeps the detail of a thread's last failure, after the place in its source.
std::string Explain(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* text = nats_GetLastError(&last);
  const std::string_view detail = last == status && text != nullptr ? text : "";
  const size_t place = detail.find("): ");
  return Printable(place == std::string_view::npos ? natsStatus_GetText(status)
                                                   : detail.substr(place + 3));
}

std::string_view Advice(std::string_view cause) {
  constexpr auto kAdvice = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"no responders", "; the server needs --jetstream, and the coordinator creates the streams"},
      {"authorization violation", "; check nats.user and nats.password_file, or nats.credentials"},
      {"secure connection not", "; tls://, nats.ca and nats.certificate need a server with TLS"},
      {"insufficient storage", "; lower fleet.stream_megabytes, or give NATS more"},
      {"maximum payload", "; the server's max_payload must be at least its default, 1 MiB"},
      {"maximum bytes", "; the stream holds fleet.stream_megabytes that nobody has read"},
  });
  const std::string folded = absl::AsciiStrToLower(std::string(cause));
  for (const auto& [symptom, advice] : kAdvice) {
    if (folded.find(symptom) != std::string::npos) return advice;
  }
  return "";
}

// libnats puts a user's name and password between the quotes of its JSON as they are.
std::string Escaped(std::string_view text) {
  const std::string quoted = Dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

// What a credentials file holds. libnats's own reader fails on the line ends of Windows.
struct UserKeys {
  static absl::StatusOr<UserKeys> Load(const std::string& path) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxSecretBytes));
    UserKeys keys;
    for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"))) {
      if (absl::StartsWith(word, "eyJ")) keys.jwt = std::string(word);
      if (absl::StartsWith(word, "SU")) keys.seed = std::string(word);
    }
    if (!keys.jwt.empty() && !keys.seed.empty()) return keys;
    return InvalidArgument("{} does not hold a user's JWT and seed", Printable(path));
  }

  static natsStatus GiveJwt(char** jwt, char**, void* keys) {
    *jwt = strdup(static_cast<UserKeys*>(keys)->jwt.c_str());  // libnats frees it.
    return NATS_OK;
  }

  static natsStatus Sign(char**, unsigned char** signature, int* size, const char* nonce,
                         void* keys) {
    return nats_Sign(static_cast<UserKeys*>(keys)->seed.c_str(), nonce, signature, size);
  }

  std::string jwt;
  std::string seed;
};

// `keys` is used while connecting.
absl::Status SetSecrets(const NatsOptions& from, UserKeys& keys, natsOptions* options) {
  const auto check = [](std::string_view key, natsStatus status) {
    return status == NATS_OK ? absl::OkStatus() : InvalidArgument("{}: {}", key, Explain(status));
  };
  if (!from.user.empty()) {
    ASSIGN_OR_RETURN(const std::string line,
                     At("nats.password_file", ReadFile(from.password_file, kMaxSecretBytes)));
    RETURN_IF_ERROR(check("nats.user", natsOptions_SetUserInfo(options, Escaped(from.user).c_str(),
                                                               Escaped(Trim(line)).c_str())));
  }
  if (!from.credentials.empty()) {
    ASSIGN_OR_RETURN(keys, At("nats.credentials", UserKeys::Load(from.credentials)));
    RETURN_IF_ERROR(
        check("nats.credentials", natsOptions_SetUserCredentialsCallbacks(
                                      options, UserKeys::GiveJwt, &keys, UserKeys::Sign, &keys)));
  }
  if (!from.certificate.empty()) {
    RETURN_IF_ERROR(check(
        "nats.certificate",
        natsOptions_LoadCertificatesChain(options, from.certificate.c_str(), from.key.c_str())));
  }
  return absl::OkStatus();
}

// libnats 3.4 ignores the scheme.
bool NeedsTls(const NatsOptions& options) {
  const auto says_tls = [](const std::string& url) {
    return absl::StartsWithIgnoreCase(url, "tls://");
  };
  return !options.ca.empty() || !options.certificate.empty() ||
         std::ranges::any_of(options.servers, says_tls);
}

absl::StatusOr<std::shared_ptr<natsOptions>> MakeOptions(const NatsOptions& from) {
  natsOptions* made = nullptr;
  RETURN_IF_ERROR(Outcome(natsOptions_Create(&made), "start", "libnats"));
  const auto keys = std::make_shared<UserKeys>();
  std::shared_ptr<natsOptions> options(made,
                                       [keys](natsOptions* own) { natsOptions_Destroy(own); });
  natsOptions_SetAllowReconnect(made, false);
  // A server names others before it has shown a certificate. Only those of the settings are tried.
  natsOptions_SetIgnoreDiscoveredServers(made, true);
  natsOptions_SetTimeout(made, MillisecondsFor(0));
  constexpr int64_t kLongestTransfer = MillisecondsFor(kMaxNatsMessageBytes);
  natsOptions_SetWriteDeadline(made, kLongestTransfer);
  natsOptions_SetPingInterval(made, kPingMilliseconds);
  // A ping waits behind whatever is being sent.
  natsOptions_SetMaxPingsOut(made, kLongestTransfer / kPingMilliseconds);
  natsOptions_SetSendAsap(made, true);
  // The default prints to standard error. WithObjection has the same text.
  natsOptions_SetErrorHandler(
      made, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
  if (NeedsTls(from)) RETURN_IF_ERROR(Outcome(natsOptions_SetSecure(made, true), "use", "TLS"));
  RETURN_IF_ERROR(SetSecrets(from, *keys, made));
  return options;
}

absl::StatusOr<std::shared_ptr<natsConnection>> DialOne(
    const std::string& server, natsOptions* options, const std::shared_ptr<X509_STORE>& authorities,
    const std::stop_token& stop) {
  RETURN_IF_ERROR(Outcome(natsOptions_SetURL(options, server.c_str()), "use", server));
  // libnats would give an earlier failure's reason.
  ERR_clear_error();
  const HandshakeGuard guard(authorities, std::chrono::milliseconds(MillisecondsFor(0)), stop);
  natsConnection* made = nullptr;
  const natsStatus status = natsConnection_Connect(&made, options);
  std::shared_ptr<natsConnection> connection(made, natsConnection_Destroy);
  if (guard.timed_out()) {
    return absl::UnavailableError(
        fmt::format("cannot connect to {}: the TLS handshake timed out", Printable(server)));
  }
  RETURN_IF_ERROR(Outcome(status, "connect to", server));
  return connection;
}

}  // namespace

absl::Status Outcome(natsStatus status, std::string_view action, std::string_view object) {
  if (status == NATS_OK) return absl::OkStatus();
  const std::string cause = Explain(status);
  return absl::UnavailableError(
      fmt::format("cannot {} {}: {}{}", action, Printable(object), cause, Advice(cause)));
}

absl::Status NatsLink::CheckFiles(const NatsOptions& options) {
  RETURN_IF_ERROR(At("nats.ca", LoadAuthorities(options.ca).status()));
  return MakeOptions(options).status();
}

absl::StatusOr<std::shared_ptr<NatsLink>> NatsLink::Dial(const NatsOptions& options,
                                                         const std::string& client,
                                                         std::stop_token stop) {
  ASSIGN_OR_RETURN(const auto authorities, At("nats.ca", LoadAuthorities(options.ca)));
  ASSIGN_OR_RETURN(const std::shared_ptr<natsOptions> made, MakeOptions(options));
  natsOptions_SetName(made.get(), client.c_str());
  natsOptions_SetCustomInboxPrefix(made.get(), ("_INBOX." + client).c_str());
  std::vector<std::string> servers = options.servers;
  std::ranges::shuffle(servers, std::random_device());
  std::vector<std::string> failures;
  for (const std::string& server : servers) {
    if (stop.stop_requested()) break;
    auto connection = DialOne(server, made.get(), authorities, stop);
    if (connection.ok()) {
      auto link = std::make_shared<NatsLink>();
      link->connection_ = *std::move(connection);
      link->stop_ = std::move(stop);
      return link;
    }
    failures.push_back(MessageOf(connection.status()));
  }
  // So that the same failures are no news.
  std::ranges::sort(failures);
  return absl::UnavailableError(absl::StrJoin(failures, "; "));
}

}  // namespace driftgate
