#include "lib/intel/indicator_value.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <libpsl.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// Lists of hijacked networks have none wider.
constexpr size_t kWidestV4Bits = 10;
constexpr size_t kWidestV6Bits = 20;

// Anyone can put a file on these, so one bad URL says nothing of the host.
constexpr auto kSharedServices = std::to_array<std::string_view>(
    {"1drv.ms",        "amazonaws.com", "archive.org",    "bit.ly",
     "bitbucket.org",  "box.com",       "discord.com",    "discordapp.com",
     "discordapp.net", "dropbox.com",   "facebook.com",   "dropboxusercontent.com",
     "github.com",     "gitlab.com",    "goo.gl",         "githubusercontent.com",
     "google.com",     "imgur.com",     "linkedin.com",   "googleusercontent.com",
     "googleapis.com", "live.com",      "mediafire.com",  "mega.nz",
     "microsoft.com",  "office.com",    "pastebin.com",   "sourceforge.net",
     "t.co",           "t.me",          "telegram.org",   "steamcommunity.com",
     "tinyurl.com",    "twitter.com",   "wetransfer.com", "x.com",
     "youtube.com"});

// A file's name is spelled like a domain. None of these is a top-level domain.
constexpr auto kFileEndings = std::to_array<std::string_view>(
    {"bat", "bin", "csv", "dll", "doc", "docx", "exe", "htm", "html", "js", "json", "pdf", "php",
     "ps1", "txt", "vbs", "xls", "xlsx"});

std::string Refanged(std::string_view text) {
  std::string plain(text);
  absl::AsciiStrToLower(&plain);
  const auto may_disguise = [](char c) {
    return c == '[' || c == '(' || c == '{' || c == '\\' || !absl::ascii_isascii(c);
  };
  if (std::ranges::none_of(plain, may_disguise)) return plain;
  // The last two are the no-break and zero-width spaces of text from a web page.
  return absl::StrReplaceAll(plain, {{"[.]", "."},
                                     {"(.)", "."},
                                     {"{.}", "."},
                                     {"[dot]", "."},
                                     {"(dot)", "."},
                                     {"\\.", "."},
                                     {"[:]", ":"},
                                     {"[://]", "://"},
                                     {"[/]", "/"},
                                     {"\u00a0", ""},
                                     {"\u200b", ""}});
}

bool IsNumber(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

bool IsDomain(std::string_view name) {
  const size_t last_dot = name.rfind('.');
  if (name.size() > 253 || last_dot == std::string_view::npos) return false;
  char before = '.';
  for (const char c : name) {
    if (c == '.' ? before == '.' : !absl::ascii_isalnum(c) && c != '-' && c != '_') return false;
    before = c;
  }
  const std::string_view ending = name.substr(last_dot + 1);
  return ending.size() >= 2 && absl::ascii_isalpha(ending[0]) &&
         std::ranges::find(kFileEndings, ending) == kFileEndings.end();
}

std::string_view WithoutPort(std::string_view host) {
  const size_t colon = host.rfind(':');
  const bool has_port = colon != std::string_view::npos && IsNumber(host.substr(colon + 1)) &&
                        (host.find(':') == colon || host[colon - 1] == ']');
  if (has_port) host = host.substr(0, colon);
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

std::optional<IndicatorValue> OfHost(std::string_view host, bool of_url) {
  host = WithoutPort(host);
  if (host.starts_with("*.")) host.remove_prefix(1);
  if (host.starts_with('.')) host.remove_prefix(1);
  if (host.ends_with('.')) host.remove_suffix(1);
  if (IsDomain(host)) return IndicatorValue{.domain = std::string(host), .of_url = of_url};
  const std::optional<IpAddress> address = IpAddress::Parse(host);
  if (!address) return std::nullopt;
  return IndicatorValue{.address = *address, .prefix_bits = 8 * address->bytes().size()};
}

bool IsOnSharedService(const std::string& name) {
  return std::ranges::any_of(kSharedServices, [&](std::string_view service) {
    return name.ends_with(service) &&
           (name.size() == service.size() || name[name.size() - service.size() - 1] == '.');
  });
}

bool IsNoHost(const IpAddress& address) {
  const uint8_t first = address.bytes()[0];
  if (address.bytes().size() == 4) return first == 0 || first == 127 || first >= 224;
  return first == 0 || first == 0xff;
}

}  // namespace

std::optional<IndicatorValue> IndicatorValue::Parse(std::string_view text) {
  if (!text.empty() && absl::ascii_isdigit(text.back())) {
    if (const std::optional<IpAddress> bare = IpAddress::Parse(text))
      return IndicatorValue{.address = *bare, .prefix_bits = 8 * bare->bytes().size()};
  }
  const std::string plain = Refanged(Trim(text));
  std::string_view rest = plain;
  const size_t scheme = rest.find("://");
  const bool has_scheme = scheme != std::string_view::npos && rest.find('/') == scheme + 1;
  if (has_scheme) rest.remove_prefix(scheme + 3);
  const auto path = static_cast<size_t>(
      std::ranges::find_if(rest, [](char c) { return c == '/' || c == '?' || c == '#'; }) -
      rest.begin());
  std::string_view host = rest.substr(0, path);
  // What follows an address is a prefix's length or a mask, even a wrong one.
  if (!has_scheme && path < rest.size() && IpAddress::Parse(host) &&
      rest.find_first_not_of("0123456789.-", path + 1) == std::string_view::npos) {
    const std::optional<Network> network = Network::Parse(rest);
    if (!network) return std::nullopt;
    return IndicatorValue{.address = Truncated(network->base(), network->prefix_bits()),
                          .prefix_bits = network->prefix_bits()};
  }
  if (has_scheme) host = host.substr(host.rfind('@') + 1);
  return OfHost(host, /*of_url=*/path + 1 < rest.size() && rest[path] != '#');
}

const char* IndicatorValue::Objection(const std::vector<Network>& home) const {
  if (!domain.empty()) {
    if (of_url && IsOnSharedService(domain))
      return "is a URL on a service that everybody uses, and flows do not show paths";
    if (!of_url && psl_is_public_suffix(psl_builtin(), domain.c_str()) != 0)
      return "is a public suffix, under which anyone can have a name";
    return nullptr;
  }
  const size_t all_bits = 8 * address.bytes().size();
  if (prefix_bits < (all_bits == 32 ? kWidestV4Bits : kWidestV6Bits))
    return "is too wide: the widest networks are /10 and, for IPv6, /20";
  if (IsNoHost(address)) return "is no address of a host on a network";
  const auto overlaps = [&](const Network& ours) {
    return ours.Contains(address) || Truncated(ours.base(), prefix_bits) == address;
  };
  if (home.empty() ? IsPrivate(address) : std::ranges::any_of(home, overlaps))
    return "overlaps the home network";
  if (prefix_bits < all_bits && IsPrivate(address)) return "is a private network";
  return nullptr;
}

}  // namespace driftgate
