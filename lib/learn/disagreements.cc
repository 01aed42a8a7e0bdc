#include "lib/learn/disagreements.h"

#include <algorithm>

#include "lib/flow/record.h"

namespace driftgate {
namespace {

v1::Flow EndsOfActivity(const v1::Activity& activity) {
  v1::Flow flow;
  const bool inbound = activity.direction() == "inbound";
  *(inbound ? flow.mutable_dest_ip() : flow.mutable_src_ip()) = activity.host();
  if (activity.has_peer())
    *(inbound ? flow.mutable_src_ip() : flow.mutable_dest_ip()) = activity.peer();
  if (activity.has_port()) flow.set_dest_port(activity.port());
  if (activity.has_proto()) flow.set_proto(activity.proto());
  return flow;
}

// Each author's latest, of the first answer and those that it replaced.
v1::Disagreement OpinionsBehind(std::span<const v1::Answer> answers) {
  v1::Disagreement found;
  for (const v1::Answer& answer : answers) {
    if (answer.activity().id() != answers.front().activity().id()) continue;
    if (found.opinions_size() > 0 && answer.state() != v1::ANSWER_STATE_REPLACED) break;
    // Single flows of one activity may well differ.
    if (answer.scope() <= v1::SCOPE_FLOW) continue;
    if (found.flow_id().empty()) found.set_flow_id(answer.flow_id());
    if (std::ranges::count(found.opinions(), answer.author(), &v1::Opinion::analyst) > 0) continue;
    v1::Opinion& opinion = *found.add_opinions();
    opinion.set_analyst(answer.author());
    opinion.set_label(answer.label());
    *opinion.mutable_time() = answer.create_time();
  }
  return found;
}

}  // namespace

std::vector<v1::Disagreement> DisagreementsAmong(std::span<const v1::Answer> answers) {
  std::vector<v1::Disagreement> disagreements;
  for (size_t i = 0; i < answers.size(); ++i) {
    const v1::Answer& latest = answers[i];
    if (latest.state() != v1::ANSWER_STATE_IN_FORCE && latest.state() != v1::ANSWER_STATE_DOUBTED)
      continue;
    if (latest.scope() <= v1::SCOPE_FLOW) continue;
    v1::Disagreement found = OpinionsBehind(answers.subspan(i));
    const auto differs = [&](const v1::Opinion& opinion) {
      return IsKnown(opinion.label()) && opinion.label() != latest.label();
    };
    if (std::ranges::none_of(found.opinions(), differs)) continue;
    *found.mutable_flow() = EndsOfActivity(latest.activity());
    disagreements.push_back(std::move(found));
  }
  return disagreements;
}

}  // namespace driftgate
