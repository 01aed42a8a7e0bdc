#include "lib/learn/giving.h"

#include "lib/base/enum_name.h"
#include "lib/detect/activity_features.h"
#include "lib/flow/record.h"

namespace driftgate {
namespace {

v1::Activity ActivityOf(const v1::Finding& finding, const std::string& host) {
  v1::Activity activity;
  activity.set_id(finding.evidence().activity_id());
  activity.set_host(host);
  const bool is_scan = activity.id() == StateKey{IpAddress::Parse(host).value_or(IpAddress())}.Id();
  if (finding.has_peer() && !is_scan) activity.set_peer(finding.peer());
  if (finding.has_port()) activity.set_port(finding.port());
  if (finding.has_proto()) activity.set_proto(finding.proto());
  if (finding.has_name()) activity.set_name(finding.name());
  activity.set_summary(finding.summary());
  return activity;
}

}  // namespace

std::optional<v1::Activity> ActivityOf(const std::string& flow_id, const v1::Flow& flow,
                                       const HomeNetworks& home, const ActivityLearner& learner) {
  if (const internal::Question* asked = learner.questions().FindOpen(flow_id))
    return learner.Recognise(asked->sample().activity());
  const absl::StatusOr<FlowRecord> record = RecordFromProto(flow);
  const std::optional<Connection> connection =
      record.ok() ? Connection::Of(*record, home) : std::nullopt;
  if (!connection) return std::nullopt;
  return learner.Recognise(DescribeActivity(*connection));
}

void GiveLabel(const GivenLabel& given, const HomeNetworks& home, ActivityLearner& learner,
               Time now) {
  const std::string& flow_id = given.flow.verdict().flow_id();
  const auto earlier = [&] {
    return learner.answers().Where([&](const v1::Answer& one) { return one.flow_id() == flow_id; });
  };
  if (given.label == v1::LABEL_UNSPECIFIED) {
    for (const int64_t id : earlier())
      learner.Retract(id, "the label of its flow was retracted", now);
    return;
  }
  v1::Answer answer;
  answer.set_flow_id(flow_id);
  answer.set_label(given.label);
  answer.set_scope(std::max(given.origin.scope, v1::SCOPE_FLOW));
  answer.set_author(given.origin.author);
  *answer.mutable_create_time() = ToProto(given.origin.time);

  const bool asked =
      IsAnswer(given.origin.source) && learner.questions().FindOpen(flow_id) != nullptr;
  const std::vector<int64_t> relabelled = given.origin.source == v1::LABEL_SOURCE_ANALYST && !asked
                                              ? earlier()
                                              : std::vector<int64_t>();
  if (!relabelled.empty()) {
    // A flow does not show that it was part of a scan, or the name of its server.
    *answer.mutable_activity() =
        learner.answers().records().at(relabelled.back()).answer().activity();
  } else if (auto activity = ActivityOf(flow_id, given.flow.flow(), home, learner)) {
    *answer.mutable_activity() = *std::move(activity);
  } else {
    return;
  }
  if (asked || !relabelled.empty() || answer.scope() > v1::SCOPE_FLOW) {
    learner.Answer(std::move(answer), now);
  } else {
    learner.Hint(std::move(answer), given.origin.source == v1::LABEL_SOURCE_ANALYST, now);
  }
}

void AnswerForIncident(const v1::Incident& incident, const std::string& author,
                       ActivityLearner& learner, Time now) {
  if (incident.state() == v1::INCIDENT_STATE_CLOSED) return;
  const bool is_open = incident.state() == v1::INCIDENT_STATE_OPEN;
  const v1::Label label =
      incident.state() == v1::INCIDENT_STATE_CONFIRMED ? v1::LABEL_ATTACK : v1::LABEL_BENIGN;
  const std::string why = fmt::format("incident {} was {}", incident.id(),
                                      is_open ? "reopened" : EnumName(incident.state()));
  for (const int64_t id : learner.answers().Where([&](const v1::Answer& given) {
         return given.incident_id() == incident.id() && (is_open || given.label() != label);
       }))
    learner.Retract(id, why, now);
  if (is_open) return;

  const v1::Severity least = std::clamp(incident.severity(), v1::SEVERITY_LOW, v1::SEVERITY_MEDIUM);
  for (const v1::Finding& finding : incident.findings()) {
    if (finding.severity() < least || !finding.evidence().has_activity_id()) continue;
    // One that says the same may be wider, and is left as it is.
    const internal::AnswerRecord* const known =
        learner.answers().About(finding.evidence().activity_id());
    if (known != nullptr && known->answer().label() == label &&
        known->answer().scope() > v1::SCOPE_FLOW &&
        (Teaches(known->answer()) || known->answer().incident_id() == incident.id()))
      continue;
    v1::Answer answer;
    *answer.mutable_activity() = ActivityOf(finding, incident.host());
    answer.set_label(label);
    answer.set_scope(v1::SCOPE_ACTIVITY);
    answer.set_author(author);
    answer.set_incident_id(incident.id());
    *answer.mutable_create_time() = ToProto(now);
    learner.Answer(std::move(answer), now);
  }
}

}  // namespace driftgate
