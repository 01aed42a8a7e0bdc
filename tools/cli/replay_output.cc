#include "tools/cli/replay_output.h"

#include <algorithm>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/detect/wording.h"
#include "lib/study/outcomes.h"

namespace driftgate {
namespace {

// One or two flows would make a host's recall all or nothing.
constexpr int64_t kFewestAttackFlows = 10;
constexpr size_t kAttackersShown = 30;

double RecallOf(const HostOutcomes::Host& host) {
  return static_cast<double>(host.alerts) / static_cast<double>(host.attack_flows);
}

// So that one flood does not decide the figure.
std::optional<double> MeanHostRecall(const PolicyOutcome& outcome) {
  double sum = 0;
  int hosts = 0;
  for (const HostOutcomes::Host& host : outcome.attackers) {
    if (host.attack_flows < kFewestAttackFlows) continue;
    sum += RecallOf(host);
    ++hosts;
  }
  return hosts == 0 ? std::nullopt : std::optional(sum / hosts);
}

void AddHosts(const PolicyOutcome& outcome, Json& document) {
  document["false_incidents"] = outcome.false_incidents;
  if (const auto recall = MeanHostRecall(outcome)) document["host_recall"] = *recall;
  for (const HostOutcomes::Host& host : outcome.attackers) {
    document["attackers"].push_back(
        {{"host", host.address},
         {"attack_flows", host.attack_flows},
         {"recall", RecallOf(host)},
         {"seconds_to_detection",
          host.time_to_detection ? Json(ToSeconds(*host.time_to_detection)) : Json()}});
  }
}

Json PolicyJson(const PolicyOutcome& outcome) {
  const ReplayResult& result = outcome.result;
  Json document = {{"policy", outcome.name}, {"flows", result.flows}, {"alerts", result.alerts}};
  AddAccuracy(result.accuracy, document);
  const Outcomes outcomes(result.proposals);
  document.update({{"windows", result.windows},
                   {"proposals", result.proposals.size()},
                   {"commits", outcomes.commits},
                   {"certified_commits", outcomes.certified},
                   {"provisional_commits", outcomes.provisional},
                   {"rollbacks", outcomes.rollbacks},
                   {"labels", result.labels}});
  AddHosts(outcome, document);
  Json& history = document["history"] = Json::array();
  for (const v1::Proposal& proposal : result.proposals) {
    history.push_back({{"id", proposal.id()},
                       {"open_window", proposal.open_window()},
                       {"state", EnumName(proposal.state())},
                       {"outcome", proposal.outcome()}});
  }
  return document;
}

// Those that were asked for, and then what they are compared with.
std::vector<const PolicyOutcome*> RowsOf(const ReplayOutcome& outcome) {
  std::vector<const PolicyOutcome*> rows;
  for (const PolicyOutcome& one : outcome.policies) rows.push_back(&one);
  if (outcome.answers_alone) rows.push_back(&*outcome.answers_alone);
  if (std::ranges::count(outcome.policies, "never", &PolicyOutcome::name) == 0)
    rows.push_back(&outcome.never);
  return rows;
}

std::string AttackersText(const std::vector<const PolicyOutcome*>& rows) {
  const std::vector<HostOutcomes::Host>& attackers = rows.front()->attackers;
  if (attackers.empty()) return "";
  std::vector<std::string> header = {"Host", "Attack flows", "Incident after"};
  for (const PolicyOutcome* row : rows) header.push_back("Recall, " + row->name);
  Table table(header);
  for (size_t i = 0; i < std::min(attackers.size(), kAttackersShown); ++i) {
    const HostOutcomes::Host& host = attackers[i];
    std::vector<std::string> cells = {
        host.address, std::to_string(host.attack_flows),
        host.time_to_detection ? SpanWords(*host.time_to_detection) : "none"};
    for (const PolicyOutcome* row : rows) cells.push_back(Percent(RecallOf(row->attackers[i])));
    table.Add(std::move(cells));
  }
  return table.ToString() +
         (attackers.size() > kAttackersShown ? "There are more; --json has them all.\n\n" : "\n");
}

std::string PoliciesText(const std::vector<const PolicyOutcome*>& rows) {
  const bool by_host = !rows.front()->attackers.empty();
  std::vector<std::string> header = {"Policy",    "Balanced accuracy", "Recall", "FPR",
                                     "Proposals", "Commits",           "Labels"};
  if (by_host) header.insert(header.end(), {"Recall by host", "False incidents"});
  Table table(header);
  for (const PolicyOutcome* row : rows) {
    const ReplayResult& r = row->result;
    std::vector<std::string> cells = {row->name,
                                      Percent(r.accuracy.balanced()),
                                      Percent(r.accuracy.recall()),
                                      Percent(r.accuracy.fpr()),
                                      std::to_string(r.proposals.size()),
                                      std::to_string(Outcomes(r.proposals).commits),
                                      std::to_string(r.labels)};
    if (by_host)
      cells.insert(cells.end(),
                   {Percent(MeanHostRecall(*row)), std::to_string(row->false_incidents)});
    table.Add(std::move(cells));
  }
  return table.ToString();
}

}  // namespace

Json ReplayJson(const ReplayOutcome& outcome) {
  Json document = PolicyJson(outcome.policies.front());
  Json& incidents = document["incidents"] = Json::array();
  for (const v1::Incident& incident : outcome.policies.front().incidents)
    incidents.push_back(ToJson(incident));
  AddAccuracy(outcome.never.result.accuracy, document["never_adapt"] = Json::object());
  AddHosts(outcome.never, document["never_adapt"]);
  if (outcome.answers_alone) document["answers_alone"] = PolicyJson(*outcome.answers_alone);
  for (const PolicyOutcome& one : outcome.policies) document["policies"].push_back(PolicyJson(one));
  return document;
}

std::string ReplayText(const ReplayOutcome& outcome) {
  const PolicyOutcome& first = outcome.policies.front();
  std::string text = fmt::format("Replayed {} in {}.", Counted(first.result.flows, "flow"),
                                 Counted(first.result.windows, "window"));
  if (const int64_t raised = std::ranges::count_if(first.incidents, &v1::Incident::has_raised))
    text += fmt::format(" {} needed a person.", Counted(raised, "incident"));
  text += "\n\n";
  if (outcome.policies.size() == 1 && !first.result.proposals.empty()) {
    Table history({"Proposal", "Window", "State", "Why"});
    for (const v1::Proposal& proposal : first.result.proposals) {
      history.Add({std::to_string(proposal.id()), std::to_string(proposal.open_window()),
                   EnumWords(proposal.state()), proposal.outcome()});
    }
    text += history.ToString() + "\n";
  }
  if (!outcome.never.result.accuracy.plain())
    text += "The input has no labels, so nothing could be learned or measured.\n\n";
  const std::vector<const PolicyOutcome*> rows = RowsOf(outcome);
  return text + AttackersText(rows) + PoliciesText(rows);
}

}  // namespace driftgate
