#include "lib/capture/server_name.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

namespace driftgate {
namespace {

constexpr uint8_t kHandshakeRecord = 22;
constexpr size_t kTlsRecordHeaderBytes = 5;

// Joins the bodies of the handshake records, the last of which may be incomplete.
std::vector<uint8_t> HandshakeOf(Bytes stream) {
  std::vector<uint8_t> handshake;
  while (stream.size() >= kTlsRecordHeaderBytes && stream[0] == kHandshakeRecord) {
    const Bytes rest = stream.subspan(kTlsRecordHeaderBytes);
    const Bytes body = rest.first(std::min<size_t>(Read16(stream, 3), rest.size()));
    handshake.insert(handshake.end(), body.begin(), body.end());
    stream = rest.subspan(body.size());
  }
  return handshake;
}

}  // namespace

bool BeginsClientHello(Bytes bytes) {
  constexpr uint8_t kClientHello = 1;
  return bytes.size() >= 3 && bytes[0] == kHandshakeRecord && bytes[1] == 3 && bytes[2] <= 4 &&
         (bytes.size() <= kTlsRecordHeaderBytes || bytes[kTlsRecordHeaderBytes] == kClientHello);
}

bool BeginsHttpRequest(Bytes bytes) {
  constexpr std::array<std::string_view, 9> kMethods = {
      "GET ", "POST ", "HEAD ", "PUT ", "DELETE ", "OPTIONS ", "PATCH ", "CONNECT ", "PROPFIND "};
  if (bytes.size() < 4 || !absl::ascii_isupper(bytes[0]) || !absl::ascii_isupper(bytes[1]))
    return false;
  return std::ranges::any_of(
      kMethods, [&](std::string_view method) { return TextOf(bytes).starts_with(method); });
}

ServerName FindTlsServerName(Bytes stream) {
  constexpr uint16_t kServerNameExtension = 0;
  const std::vector<uint8_t> handshake = HandshakeOf(stream);
  if (handshake.size() < 4) return {.needs_more = true};
  const size_t length = Read32(handshake, 0) & 0xffffff;
  const Bytes body = Bytes(handshake).subspan(4);
  ByteCursor in(body.first(std::min(length, body.size())));
  in.Take(34);           // The version and the random bytes.
  in.Take(in.Take8());   // The session id.
  in.Take(in.Take16());  // The cipher suites.
  in.Take(in.Take8());   // The compression methods.
  in.Take16();           // The length of the extensions, which fill the rest.
  while (in.ok()) {
    const uint16_t type = in.Take16();
    ByteCursor extension(in.Take(in.Take16()));
    if (!in.ok() || type != kServerNameExtension) continue;
    extension.Take(3);  // The length of the list, and the only type of name that there is.
    return {.name = std::string(TextOf(extension.Take(extension.Take16())))};
  }
  return {.needs_more = body.size() < length};
}

ServerName FindHttpHost(Bytes stream) {
  std::string_view rest = TextOf(stream);
  for (bool is_first = true; rest.find('\n') != std::string_view::npos; is_first = false) {
    const std::string_view whole = rest.substr(0, rest.find('\n'));
    absl::string_view line(whole.data(), whole.size());
    rest.remove_prefix(line.size() + 1);
    line = absl::StripTrailingAsciiWhitespace(line);
    if (line.empty() || (is_first && !absl::StrContains(line, " HTTP/1."))) return {};
    if (absl::StartsWithIgnoreCase(line, "host:"))
      return {.name = std::string(absl::StripLeadingAsciiWhitespace(line.substr(5)))};
  }
  return {.needs_more = true};
}

}  // namespace driftgate
