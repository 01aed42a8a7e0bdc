#include "lib/learn/choosing.h"

#include <cmath>

#include "lib/activity/ports.h"

namespace driftgate {
namespace {

// A scan has findings on dozens of activities, and a few answers tell its story.
constexpr int kFindingsOfAHost = 3;

using Entry = ActivityPool::Entry;

// `worth` gives nothing for an entry that is not to be chosen.
const Entry* Best(const ActivityPool& pool, const TimesAsked& times_asked,
                  const std::function<std::optional<double>(const Entry&, int asked)>& worth) {
  const Entry* best = nullptr;
  std::optional<double> most;
  for (const auto& [id, entry] : pool.entries()) {
    // A scan's first attempts are activities of their own, and nobody can judge those.
    const v1::Activity& activity = entry.sample.activity();
    if (activity.flows() <= 2 && activity.failed_flows() == activity.flows()) continue;
    const std::optional<int> asked = times_asked(entry);
    if (const auto value = asked ? worth(entry, *asked) : std::nullopt; value > most) {
      most = value;
      best = &entry;
    }
  }
  return best;
}

// A control channel may be a dozen flows among thousands. What sets it apart is that nobody else
// has it, and that it is not like the web.
double Strangeness(const v1::Activity& activity) {
  const auto port = static_cast<uint16_t>(activity.port());
  const bool outbound = activity.direction() == "outbound";
  const bool is_tcp = activity.proto() == kTcp;
  double strangeness = activity.other_hosts() == 0 ? 2 : 0;
  strangeness += outbound ? 2 : 0;
  strangeness += outbound && is_tcp && !IsEverydayPort(port) ? 3 : 0;
  strangeness +=
      is_tcp && activity.flows() >= 4 && 2 * activity.failed_flows() > activity.flows() ? 2 : 0;
  strangeness += activity.has_name() ? 0 : 1;
  strangeness +=
      activity.bytes_up() >= 100'000 && 2 * activity.bytes_up() > activity.bytes() ? 2 : 0;
  return strangeness + std::min(std::log10(static_cast<double>(activity.flows())), 1.0);
}

}  // namespace

v1::Severity SuspicionOf(const Entry& entry, const AnswerBook& answers) {
  const bool is_lead = entry.model_alerted || answers.SharesAttackersPeer(entry.sample.activity());
  return std::max(entry.sample.severity(), is_lead ? v1::SEVERITY_MEDIUM : v1::SEVERITY_INFO);
}

const Entry* ChooseFinding(const ActivityPool& pool, const AnswerBook& answers,
                           const TimesAsked& times_asked) {
  return Best(pool, times_asked, [&](const Entry& entry, int asked) -> std::optional<double> {
    const internal::ActivitySample& sample = entry.sample;
    const v1::Severity severity = SuspicionOf(entry, answers);
    const bool matters_more = severity > v1::SEVERITY_LOW && sample.activity().flows() > 2;
    if (severity < v1::SEVERITY_LOW || asked >= (matters_more ? 2 : 1) * kFindingsOfAHost)
      return std::nullopt;
    return 10.0 * static_cast<int>(severity) - 3 * asked +
           std::log10(static_cast<double>(sample.activity().flows()));
  });
}

// Being large earns no question: behaviours see a large attack, and one slip of the analyst about a
// large harmless activity would make thousands of flows alert.
const Entry* ChooseToExplore(const ActivityPool& pool, const ActivityScorer& model,
                             const TimesAsked& times_asked, int64_t turn, Time now) {
  return Best(pool, times_asked, [&](const Entry& entry, int asked) -> std::optional<double> {
    const v1::Activity& activity = entry.sample.activity();
    const double staleness = ToSeconds(now - entry.last_sampled) / (6 * 3600);
    const double discount = 0.5 * asked + staleness;
    if (turn % 3 == 1 && model.version() != 0)
      return model.Margin(entry.sample.features()) - discount;
    return Strangeness(activity) - discount;
  });
}

}  // namespace driftgate
