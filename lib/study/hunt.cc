#include "lib/study/hunt.h"

#include <algorithm>
#include <set>

#include "lib/detect/wording.h"

namespace driftgate {
namespace {

constexpr int64_t kSurveyedFlows = 20'000;
// Taking reports puts each into words, so they are left to gather.
constexpr size_t kReportsToGather = 4096;

size_t SurveyedBits(const IpAddress& address) { return address.bytes().size() == 4 ? 24 : 48; }

}  // namespace

std::string HuntResult::Headline() const {
  std::set<std::string> suspects;
  for (const v1::Incident& incident : incidents) {
    if (NeedsPerson(incident)) suspects.insert(incident.host());
  }
  return fmt::format("{} a look. {} of {} over {} {} read.",
                     suspects.empty()       ? "No host needs"
                     : suspects.size() == 1 ? "1 host needs"
                                            : CountWords(std::ssize(suspects), "host") + " need",
                     CountWords(flows, "flow"), CountWords(hosts, "home host"),
                     SpanWords(end - start), flows == 1 ? "was" : "were");
}

const std::vector<const Kind*>& Hunt::Add(const FlowBatch& batch, const ModelPtr& model,
                                          const ModelScores& scores) {
  judge_.Add(batch, model, scores, {"hunt", result_.flows + 1}, Time(), reasons_);
  for (size_t row = 0; row < batch.size(); ++row) Survey(batch.record(row));
  if (judge_.detection().waiting_reports() >= kReportsToGather) Track();
  return reasons_;
}

void Hunt::Survey(const FlowRecord& flow) {
  const bool is_first = ++result_.flows == without_addresses_ + without_time_ + 1;
  if (!HasAddressesAndTime(flow)) {
    ++(flow.src_ip.empty() || flow.dest_ip.empty() ? without_addresses_ : without_time_);
    return;
  }
  const Time start = flow.start.value_or(*flow.event_time());
  result_.start = is_first ? start : std::min(result_.start, start);
  result_.end = std::max(result_.end, *flow.event_time());
  if (result_.flows > kSurveyedFlows) return;
  for (const IpAddress& address : {flow.src_ip, flow.dest_ip})
    ++networks_[Truncated(address, SurveyedBits(address))];
}

void Hunt::Track() {
  for (const internal::Report& report : judge_.detection().TakeReports()) tracker_.Add(report);
}

std::string Hunt::AdviceOnHome() const {
  const IpAddress commonest = std::ranges::max_element(networks_, {}, [](const auto& network) {
                                return std::pair(network.second, network.first);
                              })->first;
  return fmt::format(
      "most flows have neither end in a home network, and what is found in those is at most low; "
      "name your networks with --home (the commonest in the input is {}/{})",
      commonest.ToString(), SurveyedBits(commonest));
}

absl::StatusOr<HuntResult> Hunt::Finish() {
  const int64_t unjudged = without_addresses_ + without_time_;
  const char* const lacking = without_addresses_ > 0 ? "source and destination addresses" : "times";
  if (unjudged > 0 && unjudged == result_.flows) {
    return InvalidArgument(
        "the input's flows have no {}, and hunt must know who talked to whom and when; export "
        "those "
        "columns too, or judge single flows with `driftgate score --model MODEL`",
        lacking);
  }
  if (unjudged > 0) {
    result_.warnings.push_back(
        fmt::format("{} had no {} and could not be judged", CountWords(unjudged, "flow"), lacking));
  }
  const v1::DetectionStatus status = judge_.detection().Describe();
  if (status.transit_flows() >
          status.outbound_flows() + status.inbound_flows() + status.internal_flows() &&
      !networks_.empty())
    result_.warnings.push_back(AdviceOnHome());
  for (const v1::TableStatus& table : status.tables()) result_.evicted += table.evicted();
  if (result_.evicted > 0) {
    result_.warnings.push_back(
        fmt::format("{} forgotten for lack of room, those seen only once first; --set "
                    "network.max_activities=N keeps more",
                    CountWords(result_.evicted, "record") + " of activities were"));
  }
  result_.hosts = judge_.detection().hosts();

  Track();
  for (IncidentTracker::Change& change : tracker_.Changes())
    result_.incidents.push_back(std::move(change.incident));
  std::ranges::sort(result_.incidents, std::greater(), UrgencyOf);
  return std::move(result_);
}

}  // namespace driftgate
