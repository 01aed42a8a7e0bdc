#include "tools/cli/status_summary.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/detect/wording.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

struct Intake {
  double flows_per_second = 0;
  // Sources or sensors: all of them, and those that work.
  int feeds = 0;
  int working = 0;
  bool has_flowed = false;
};

Intake IntakeOf(const v1::DaemonStatus& status) {
  Intake intake;
  const auto add = [&](bool works, int64_t flows, double per_second) {
    ++intake.feeds;
    intake.working += works ? 1 : 0;
    intake.has_flowed = intake.has_flowed || flows > 0;
    if (works) intake.flows_per_second += per_second;
  };
  for (const v1::SourceStatus& source : status.sources()) {
    if (source.kind() == v1::SOURCE_KIND_GRPC && source.flows() == 0) continue;
    const bool is_blocked =
        source.flows() == 0 &&
        std::ranges::count(status.problems(), source.name(), &v1::Problem::subject) > 0;
    add(source.state() == v1::SOURCE_STATE_RUNNING && !is_blocked, source.flows(),
        source.flows_per_second());
  }
  if (status.role() != v1::DAEMON_ROLE_COORDINATOR) return intake;
  const v1::FleetTotals& totals = status.fleet().totals();
  intake.feeds += totals.sensors();
  intake.working += totals.in_contact();
  intake.flows_per_second += totals.flows_per_second();
  intake.has_flowed = intake.has_flowed || status.flows() > 0 || totals.flows_per_second() > 0;
  return intake;
}

std::string TrafficInWords(const v1::DaemonStatus& status) {
  const Intake intake = IntakeOf(status);
  const bool of_fleet = status.role() == v1::DAEMON_ROLE_COORDINATOR;
  if (intake.feeds == 0) {
    return of_fleet ? "Not judged: no sensor has joined yet"
                    : "Not judged: there is no source yet. `sudo driftgate init` sets one up";
  }
  const char* feed = of_fleet ? "sensor" : "source";
  if (intake.working == 0) return fmt::format("Not judged: no {} gives flows", feed);
  if (!intake.has_flowed) return "Ready: no flow has come since the daemon started";
  return fmt::format(
      "Being judged: {} so far, {}{}", CountWords(status.flows(), "flow"),
      intake.flows_per_second > 0 ? fmt::format("{:.1f} a second now", intake.flows_per_second)
                                  : "none in the last minute",
      intake.working < intake.feeds
          ? fmt::format(", from only {} of {}", intake.working, CountWords(intake.feeds, feed))
          : "");
}

std::string IncidentsInWords(const v1::IncidentCounts& open) {
  const int64_t urgent = open.high() + open.medium();
  const int64_t lesser = open.low() + open.info();
  if (urgent + lesser == 0) return "None open";
  const std::string context =
      lesser > 0 ? fmt::format("; {} for context", NumberWords(lesser)) : "";
  if (urgent == 0) return "None needs a person" + context;
  return fmt::format("{} {} a person ({} high, {} medium){}. See `driftgate incidents`",
                     NumberWords(urgent), urgent == 1 ? "needs" : "need", open.high(),
                     open.medium(), context);
}

// Breaks between words, but not within a quoted command.
std::string Wrapped(const std::string& text, const std::string& indent) {
  constexpr size_t kWidth = 100;
  std::string lines;
  std::string line = indent;
  std::string word;
  bool in_command = false;
  for (const char letter : text + " ") {
    in_command = in_command != (letter == '`');
    word += letter;
    if (letter != ' ' || in_command) continue;
    if (line != indent && line.size() + word.size() > kWidth) {
      line.back() = '\n';
      lines += std::exchange(line, indent);
    }
    line += std::exchange(word, {});
  }
  line += word;
  line.back() = '\n';
  return lines + line;
}

}  // namespace

std::string StatusSummary(const v1::DaemonStatus& status) {
  Table table;
  table.Add({"Traffic", TrafficInWords(status)});
  if (status.role() != v1::DAEMON_ROLE_SENSOR) {
    table.Add({"Incidents", IncidentsInWords(status.incidents())});
    const int64_t waiting = status.open_label_requests();
    table.Add({"Questions", waiting == 0 ? "None waiting"
                                         : NumberWords(waiting) +
                                               " waiting. Answer with `driftgate labels review`"});
  }
  table.Add(
      {"Problems", status.problems().empty() ? "None" : std::to_string(status.problems_size())});
  return table.ToString();
}

std::string ProblemsText(std::span<const v1::Problem> problems) {
  std::string text;
  for (const v1::Problem& problem : problems) {
    text += fmt::format("\n{}\n{}{}", Printable(problem.cause()),
                        Wrapped(Printable(problem.message()), "  "),
                        Wrapped("What to do: " + Printable(problem.advice()), "  "));
  }
  return text;
}

}  // namespace driftgate
