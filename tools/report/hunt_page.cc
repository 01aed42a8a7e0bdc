#include "tools/report/hunt_page.h"

#include <absl/time/time.h>

#include "lib/base/enum_name.h"
#include "tools/report/chart.h"
#include "tools/report/page.h"

namespace driftgate::report {
namespace {

// Beyond these, incidents are only listed.
constexpr size_t kTimelinesShown = 200;

std::string MinuteOf(Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromChrono(time), absl::UTCTimeZone());
}

Html SeverityBadge(v1::Severity severity) {
  return Markup(R"(<span class="badge {}">{}</span>)", EnumName(severity), EnumName(severity));
}

// A bar from the finding's first flow to its last, on the span of all the traffic.
Html FindingRow(const v1::Finding& finding, const HuntResult& result) {
  const auto percent = [&](const google::protobuf::Timestamp& time) {
    const double span = std::max(ToSeconds(result.end - result.start), 1.0);
    return std::clamp(100 * ToSeconds(FromProto(time) - result.start) / span, 0.0, 100.0);
  };
  const std::string when = fmt::format("{} to {} UTC", MinuteOf(FromProto(finding.first_seen())),
                                       MinuteOf(FromProto(finding.last_seen())));
  const Chart bar{.height = 14,
                  .x = {.max = 100},
                  .layers = {{"span", "--line", {{0}, {100}}},
                             {"span",
                              "--tone",
                              {{percent(finding.first_seen())}, {percent(finding.last_seen())}},
                              /*size=*/8}}};
  return Markup(
      R"(<div class="finding"><p><strong>{}</strong> {} {}</p>)"
      R"(<div class="{}" role="img" aria-label="{}" title="{}">{}</div></div>)",
      finding.kind(), SeverityBadge(finding.severity()),
      finding.summary() + (finding.has_technique() ? " ATT&CK " + finding.technique() + "." : ""),
      EnumName(finding.severity()), when, when, DrawChart(bar));
}

Html HostTimeline(const v1::Incident& incident, const HuntResult& result) {
  Html rows =
      Markup(R"(<div class="finding scale"><p></p><p><span>{}</span><span>{}</span></p></div>)",
             MinuteOf(result.start), MinuteOf(result.end));
  for (const v1::Finding& finding : incident.findings()) rows += FindingRow(finding, result);
  const std::string since = incident.has_raised()
                                ? fmt::format("A daemon would have raised it at {} UTC.",
                                              MinuteOf(FromProto(incident.raised())))
                                : "It needs nobody, and is here for context.";
  return Markup(R"(<section id="incident-{}"><h2>{} {}</h2><p class="note">{}</p>{}</section>)",
                std::to_string(incident.id()), HostWords(incident),
                SeverityBadge(incident.severity()), since, rows);
}

}  // namespace

Html HuntPage(const HuntResult& result, const Provenance& run) {
  Html body = Headline(result.Headline());
  if (!run.read_error.empty())
    body += Caution("Only part of the input was read: " + run.read_error);
  for (const std::string& warning : result.warnings) body += Caution("Note that " + warning + ".");
  std::vector<Row> rows;
  Html timelines;
  for (const v1::Incident& incident : result.incidents) {
    const bool drawn = rows.size() < kTimelinesShown;
    if (drawn) timelines += HostTimeline(incident, result);
    rows.push_back({drawn ? Markup(R"(<a href="#incident-{}">{}</a>)",
                                   std::to_string(incident.id()), HostWords(incident))
                          : Html(HostWords(incident)),
                    SeverityBadge(incident.severity()), incident.summary()});
  }
  if (!rows.empty()) body += Grid({"Host", "Severity", "What was seen"}, rows, /*prose=*/true);
  body += timelines;
  body += ProvenanceSections(run, [](std::string_view key) {
    return IsAmong(key, {"network", "behaviours", "incidents"});
  });
  return Page("Hunt", fmt::format("{} to {} UTC", MinuteOf(result.start), MinuteOf(result.end)),
              body);
}

}  // namespace driftgate::report
