#include "lib/config/receiver.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

struct ChatDomain {
  std::string_view suffix;
  const char* format;
};

constexpr auto kChatDomains = std::to_array<ChatDomain>({{".hooks.slack.com", "slack"},
                                                         {".hooks.slack-gov.com", "slack"},
                                                         {".api.powerplatform.com", "teams"},
                                                         {".logic.azure.com", "teams"},
                                                         {".webhook.office.com", "teams"}});

const char* UsualFormat(const Receiver& receiver) {
  if (receiver.kind == Receiver::Kind::kSyslogServer) return receiver.tls ? "octets" : "lines";
  for (const ChatDomain& domain : kChatDomains) {
    if (("." + receiver.host).ends_with(domain.suffix)) return domain.format;
  }
  return "json";
}

absl::Status ReadHostAndPort(std::string_view authority, Receiver& receiver) {
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && !authority.ends_with(']')) {
    if (!absl::SimpleAtoi(std::string(authority.substr(colon + 1)), &receiver.port) ||
        receiver.port < 1 || receiver.port > 65535)
      return InvalidArgument("its port is not a number from 1 to 65535");
    authority = authority.substr(0, colon);
  }
  const bool bracketed = authority.starts_with('[') && authority.ends_with(']');
  if (bracketed) authority = authority.substr(1, authority.size() - 2);
  const auto fits = [bracketed](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  };
  if (authority.empty() || !std::ranges::all_of(authority, fits))
    return InvalidArgument("its host is not a name, an IPv4 address or an [IPv6] address");
  receiver.host = absl::AsciiStrToLower(std::string(authority));
  return absl::OkStatus();
}

absl::Status ReadReceiverUrl(Receiver& receiver) {
  const bool webhook = receiver.kind == Receiver::Kind::kWebhook;
  const std::string secure = webhook ? "https://" : "tls://";
  const std::string plain = webhook ? "http://" : "tcp://";
  const std::string folded = absl::AsciiStrToLower(receiver.url);
  receiver.tls = folded.starts_with(secure);
  if (!receiver.tls && !folded.starts_with(plain))
    return InvalidArgument("it must start with {} or {}", secure, plain);
  std::string_view authority =
      std::string_view(folded).substr((receiver.tls ? secure : plain).size());
  if (webhook) {
    authority = authority.substr(0, authority.find_first_of("/?#"));
    authority.remove_prefix(authority.rfind('@') + 1);
  } else {
    receiver.port = receiver.tls ? 6514 : 514;
    if (authority.ends_with('/')) authority.remove_suffix(1);
  }
  return ReadHostAndPort(authority, receiver);
}

absl::Status ReadReceiverOption(const std::string& word, Receiver& receiver) {
  const bool webhook = receiver.kind == Receiver::Kind::kWebhook;
  const std::pair<std::string, std::string> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
  const std::string name = FoldName(parts.first);
  const auto choose = [&](std::string& variable, const std::vector<std::string>& choices) {
    variable = FoldName(parts.second);
    if (std::ranges::count(choices, variable) > 0) return absl::OkStatus();
    return InvalidArgument("{}= takes one of {}", name, absl::StrJoin(choices, ", "));
  };
  const auto path = [&](std::string& variable) {
    variable = parts.second;
    return variable.empty() ? InvalidArgument("{}= takes a file's path", name) : absl::OkStatus();
  };
  if (name == "severity") return choose(receiver.severity, {"info", "low", "medium", "high"});
  if (name == "format" && webhook) return choose(receiver.format, {"json", "slack", "teams"});
  if (name == "framing" && !webhook) return choose(receiver.format, {"octets", "lines"});
  if (name == "headers" && webhook) return path(receiver.headers);
  if (name == "ca") return path(receiver.ca);
  if (name == "cert") return path(receiver.cert);
  if (name == "key") return path(receiver.key);
  return InvalidArgument("only these may follow the URL: severity=, {}, ca=, cert= and key=",
                         webhook ? "format=, headers=" : "framing=");
}

}  // namespace

absl::StatusOr<Receiver> Receiver::Parse(Kind kind, std::string_view entry) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(entry), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  Receiver receiver{.kind = kind, .url = words.empty() ? "" : words.front()};
  RETURN_IF_ERROR(ReadReceiverUrl(receiver));
  receiver.format = UsualFormat(receiver);
  for (size_t i = 1; i < words.size(); ++i) RETURN_IF_ERROR(ReadReceiverOption(words[i], receiver));
  if (!receiver.tls && !(receiver.ca + receiver.cert + receiver.key).empty())
    return InvalidArgument("ca=, cert= and key= need a URL with TLS");
  if (receiver.cert.empty() != receiver.key.empty())
    return InvalidArgument("cert= and key= go together");
  return receiver;
}

absl::StatusOr<std::vector<Receiver>> Receiver::ParseAll(Kind kind,
                                                         const std::vector<std::string>& entries) {
  constexpr size_t kMostReceivers = 16;
  if (entries.size() > kMostReceivers)
    return InvalidArgument("it takes at most {} entries", kMostReceivers);
  std::vector<Receiver> receivers;
  for (const std::string& entry : entries) {
    const std::string place = fmt::format("entry {}", receivers.size() + 1);
    ASSIGN_OR_RETURN(Receiver receiver, At(place, Parse(kind, entry)));
    if (std::ranges::count(receivers, receiver.url, &Receiver::url) > 0)
      return InvalidArgument("{}: an earlier entry has the same URL", place);
    receivers.push_back(std::move(receiver));
  }
  return receivers;
}

std::string Receiver::Shown() const {
  if (kind == Kind::kSyslogServer) return url;
  std::string shown = host;
  if (host.find(':') != std::string::npos) {
    shown = "[" + host + "]";
  } else if (std::ranges::count(host, '.') > 1 && !absl::ascii_isdigit(host.back())) {
    // Some services put the secret in the host's first label.
    shown.replace(0, host.rfind('.', host.rfind('.') - 1), 1, '*');
  }
  return fmt::format("{}://{}{}/...", tls ? "https" : "http", shown,
                     port == 0 ? "" : fmt::format(":{}", port));
}

}  // namespace driftgate
