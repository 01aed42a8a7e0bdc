#include "daemon/outputs/shapes.h"

#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/incident/eve_alert.h"
#include "lib/incident/incident.h"

namespace driftgate {
namespace {

constexpr int kTestSignatureId = 1'990'000;
// Slack refuses a section of over 3,000 characters.
constexpr size_t kLongestChatText = 2900;

std::string MachineName() {
  std::array<char, 256> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  const std::string name = buffer.data();
  return !name.empty() && std::ranges::all_of(name, absl::ascii_isgraph) ? name : "-";
}

// Chat programs turn what looks like an address into a link, and may fetch it for a preview.
std::string Defanged(const std::string& text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool in_name = text[i] == '.' && i + 1 < text.size() && absl::ascii_isalpha(text[i + 1]);
    safe += in_name ? "[.]" : text.substr(i, 1);
  }
  return absl::StrReplaceAll(safe, {{"://", "[:]//"}});
}

std::string SlackEscaped(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})
      .substr(0, kLongestChatText);
}

Json SlackPlainText(const std::string& text) {
  return {{"type", "plain_text"}, {"text", SlackEscaped(text)}, {"emoji", false}};
}

Json SlackMarkup(const std::string& markup) {
  return {{"type", "section"},
          {"text", {{"type", "mrkdwn"}, {"text", markup}, {"verbatim", true}}}};
}

// Unlike a TextBlock, a TextRun has no Markdown. It does expand {{DATE(...)}}.
Json CardText(const std::string& text, Json run = Json::object()) {
  run["type"] = "TextRun";
  run["text"] = absl::StrReplaceAll(text.substr(0, kLongestChatText), {{"{", "("}, {"}", ")"}});
  return {{"type", "RichTextBlock"}, {"inlines", Json::array({run})}};
}

}  // namespace

Announcement Announcement::Of(const v1::Alert& alert, const std::string& console_url) {
  Announcement made{.eve = ToEve(alert)};
  made.footnote = made.eve["alert"]["signature"].get<std::string>();
  if (!alert.has_incident()) {
    made.headline = "The model alerted on " + Counted(alert.flows(), "flow");
    made.detail = "They lack addresses or times, so they belong to no incident.";
    made.footnote += " | driftgate alerts groups";
    return made;
  }
  const v1::IncidentNews& news = alert.incident();
  const char* change = "has a new finding";
  if (news.change() == v1::INCIDENT_CHANGE_OPENED) change = "opened";
  if (news.change() == v1::INCIDENT_CHANGE_ESCALATED) change = "grew more severe";
  made.headline = fmt::format("Incident {} on {} {} ({})", news.id(), Printable(HostWords(news)),
                              change, EnumName(news.severity()));
  made.detail = Defanged(Printable(news.finding().summary()));
  if (news.finding().has_technique()) made.footnote += " | ATT&CK " + news.finding().technique();
  if (!alert.sensor().empty()) made.footnote += " | sensor " + Printable(alert.sensor());
  made.footnote +=
      fmt::format(" | {} | driftgate incidents {}", FormatTime(FromProto(news.time())), news.id());
  if (!console_url.empty()) {
    made.link = fmt::format("{}/#/incidents/{}", console_url, news.id());
    made.eve["driftgate"]["incident"]["url"] = made.link;
  }
  return made;
}

Announcement Announcement::OfTest(const std::string& console_url) {
  Announcement made{.headline = "Test alert",
                    .detail = "Nothing was detected. Real alerts will arrive the same way.",
                    .footnote = "driftgate alerts test, on " + MachineName(),
                    .link = console_url.empty() ? "" : console_url + "/#/incidents"};
  made.eve = {
      {"timestamp", absl::FormatTime("%Y-%m-%dT%H:%M:%E6S%z", absl::Now(), absl::UTCTimeZone())},
      {"event_type", "alert"},
      {"alert",
       {{"action", "allowed"},
        {"gid", 1},
        {"signature_id", kTestSignatureId},
        {"rev", 1},
        {"signature", "driftgate: Test alert"},
        {"category", "Not Suspicious Traffic"},
        {"severity", 3}}},
      {"driftgate", {{"test", true}}}};
  return made;
}

Json SlackMessage(const Announcement& announcement) {
  const std::string headline = SlackEscaped(announcement.headline);
  Json blocks = Json::array();
  blocks.push_back(
      SlackMarkup(announcement.link.empty()
                      ? fmt::format("*{}*", headline)
                      : fmt::format("*<{}|{}>*", SlackEscaped(announcement.link), headline)));
  if (!announcement.detail.empty())
    blocks.push_back({{"type", "section"}, {"text", SlackPlainText(announcement.detail)}});
  blocks.push_back(
      {{"type", "context"}, {"elements", Json::array({SlackPlainText(announcement.footnote)})}});
  return {{"text", headline}, {"blocks", blocks}, {"unfurl_links", false}, {"unfurl_media", false}};
}

Json TeamsMessage(const Announcement& announcement) {
  Json card = {{"$schema", "http://adaptivecards.io/schemas/adaptive-card.json"},
               {"type", "AdaptiveCard"},
               {"version", "1.2"},
               {"body", Json::array({CardText(announcement.headline, {{"weight", "Bolder"}}),
                                     CardText(announcement.detail),
                                     CardText(announcement.footnote, {{"isSubtle", true}})})}};
  if (!announcement.link.empty()) {
    card["actions"].push_back(
        {{"type", "Action.OpenUrl"}, {"title", "Open in the console"}, {"url", announcement.link}});
  }
  const Json attachment = {{"contentType", "application/vnd.microsoft.card.adaptive"},
                           {"contentUrl", nullptr},
                           {"content", card}};
  return {{"type", "message"}, {"attachments", Json::array({attachment})}};
}

std::string SyslogMessage(const Json& eve, bool counts_octets) {
  // Escaped to ASCII, the text needs no byte order mark, which JSON parsers would trip on.
  const std::string message = fmt::format(
      "<{}>1 {} {} driftgate-alerts - - - {}", LOG_DAEMON | LOG_WARNING,
      absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()), MachineName(),
      eve.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
  return counts_octets ? fmt::format("{} {}", message.size(), message) : message + "\n";
}

}  // namespace driftgate
