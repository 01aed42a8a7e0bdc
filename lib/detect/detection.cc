#include "lib/detect/detection.h"

#include "lib/activity/hour_tally.h"
#include "lib/base/text.h"
#include "lib/detect/excuses.h"
#include "lib/intel/directory.h"

namespace driftgate {
namespace {

// A report stands for a finding's flows over at most this long, so that the tracker can tell when
// the finding fell silent.
constexpr Duration kLongestReport = std::chrono::hours(1);
// v1::Alert counts distinct servers and ports up to this.
constexpr int64_t kMostDistinct = 256;

v1::Finding ToProto(const Kind& kind, const Finding& finding) {
  v1::Finding message;
  message.set_kind(std::string(kind.name));
  if (!finding.peer.empty()) message.set_peer(finding.peer.ToString());
  if (finding.port) message.set_port(*finding.port);
  if (finding.proto) message.set_proto(*finding.proto);
  if (!finding.name.empty()) message.set_name(finding.name);
  message.set_flows(finding.flows);
  *message.mutable_first_seen() = driftgate::ToProto(finding.first_seen);
  *message.mutable_last_seen() =
      driftgate::ToProto(std::max(finding.first_seen, finding.last_seen));
  std::string& summary = *message.mutable_summary() = finding.summary();
  if (summary.starts_with("about ")) summary[0] = 'A';
  message.set_severity(finding.severity);
  message.set_id(fmt::format("{:016x}", Mix(finding.key.Fingerprint() ^ StableHash(kind.name))));
  if (!finding.indicator.empty()) {
    message.set_indicator(finding.indicator);
    message.set_indicator_source(finding.indicator_source);
  }
  v1::FindingEvidence& evidence = *message.mutable_evidence();
  if (finding.activity) evidence.set_activity_id(finding.activity->Id());
  evidence.set_servers(finding.servers);
  evidence.set_ports(finding.ports);
  if (finding.other_hosts) evidence.set_other_hosts(*finding.other_hosts);
  evidence.mutable_gaps()->Add(finding.gaps.begin(), finding.gaps.end());
  return message;
}

std::optional<Finding> OnName(Detector& detector, const NameSighting& name) {
  return name.source == v1::NAME_SOURCE_DNS ? detector.OnLookup(name) : detector.OnServerName(name);
}

}  // namespace

Detection::Detection(DetectionOptions options)
    : options_(std::move(options)),
      home_(HomeNetworks::Parse(options_.home).value()),
      activities_(tables_, options_.max_activities),
      reasons_(tables_, "reasons", options_.max_activities / 4),
      watch_(tables_, options_.max_activities / 2) {
  for (const Kind& kind : Kinds()) {
    if (options_.only_kind.empty() || options_.only_kind == kind.name)
      detectors_.emplace_back(&kind, kind.make({options_, home_, activities_, tables_}));
  }
}

void Detection::Observe(const FlowBatch& batch, const BatchHooks& hooks,
                        std::vector<const Kind*>& reasons) {
  reasons.resize(batch.size());
  batch_activities_.assign(batch.size(), 0);
  auto sighting = batch.sightings().begin();
  for (size_t row = 0; row <= batch.size(); ++row) {
    const bool at_end = row == batch.size();
    for (; sighting != batch.sightings().end() && (at_end || sighting->before_row <= row);
         ++sighting)
      OnSighting(*sighting, hooks);
    if (!at_end) reasons[row] = OnFlow(batch, row, hooks);
  }
}

const Kind* Detection::OnFlow(const FlowBatch& batch, size_t row, const BatchHooks& hooks) {
  const FlowRecord& record = batch.record(row);
  const std::optional<Connection> flow = Connection::Of(record, home_);
  if (!flow) return nullptr;
  ++flows_[static_cast<size_t>(flow->direction)];
  const Observation seen = activities_.Add(*flow);
  if (tally_ != nullptr) tally_->Add(seen);
  batch_activities_[row] = seen.key.Fingerprint();
  const Knowledge::Ruling* const ruling = watch_.knowledge().Find(seen);
  Judged judged{record, row, seen, hooks, ruling != nullptr && ruling->label() == v1::LABEL_BENIGN};
  const Kind* reason = RunBehaviours(judged);

  std::optional<Accuser> accuser;
  if (hooks.model_alerts && hooks.model_alerts(row)) accuser = Accuser::kFlowModel;
  const auto exemplify = [&](v1::ScoredFlow& example) {
    if (hooks.exemplify) hooks.exemplify(row, example);
  };
  if (watch_.Add(seen, judged.severity, ruling != nullptr ? ruling->answer_id() : 0, exemplify))
    accuser = Accuser::kActivityModel;
  if (ruling != nullptr) accuser = judged.benign ? std::nullopt : std::optional(Accuser::kAnalyst);
  if (accuser) {
    static const Kind* const by_model = FindKind(kModelKind).value();
    static const Kind* const by_analyst = FindKind(kAnswerKind).value();
    for (const auto& [kind, detector] : detectors_) {
      if (std::optional<Finding> finding = detector->OnAccusal(seen, *accuser))
        Take(*kind, *std::move(finding), judged);
    }
    if (reason == nullptr) reason = accuser == Accuser::kAnalyst ? by_analyst : by_model;
  }
  suppressed_flows_ += judged.suppressed ? 1 : 0;
  return reason;
}

const Kind* Detection::RunBehaviours(Judged& flow) {
  bool is_of_activity = false;
  for (const auto& [kind, detector] : detectors_) {
    std::optional<Finding> finding = detector->OnFlow(flow.seen);
    if (!finding) continue;
    const bool keyed_by_activity = finding->key == flow.seen.key;
    Take(*kind, *std::move(finding), flow);
    if (flow.kind == kind) is_of_activity = keyed_by_activity;
  }
  if (flow.severity >= v1::SEVERITY_MEDIUM) {
    if (is_of_activity) reasons_.Get(flow.seen.key).kind = flow.kind->signature_id;
    return flow.kind;
  }
  // A beacon is a beacon also on the day that its rhythm stumbles.
  const Reason* const earlier = flow.benign ? nullptr : reasons_.Find(flow.seen.key);
  if (earlier == nullptr) return nullptr;
  const auto kind = std::ranges::find(Kinds(), earlier->kind, &Kind::signature_id);
  return kind == Kinds().end() ? nullptr : &*kind;
}

void Detection::Take(const Kind& kind, Finding&& finding, Judged& flow) {
  if (flow.benign && !kind.outranks_answers) return;
  finding.activity = flow.seen.key;
  Excuse(kind, flow.seen.flow, options_, finding);
  // Nobody here can act on a host that is not at home.
  if (flow.seen.flow.direction == Direction::kTransit)
    finding.severity = std::min(finding.severity, v1::SEVERITY_LOW);
  if (finding.severity > flow.severity) {
    flow.severity = finding.severity;
    flow.kind = &kind;
  }
  if (flow.hooks.is_suppressed && flow.hooks.is_suppressed(kind, flow.record)) {
    flow.suppressed = true;
  } else if (v1::Alert* example = Report(kind, std::move(finding), flow.seen.flow.end)) {
    if (flow.hooks.illustrate) flow.hooks.illustrate(kind, flow.row, *example);
  }
}

void Detection::OnSighting(const Sighting& sighting, const BatchHooks& hooks) {
  const auto* const name = std::get_if<NameSighting>(&sighting.what);
  const auto* const alert = std::get_if<SignatureAlert>(&sighting.what);
  if (name != nullptr) {
    activities_.Add(*name);
    if (name->client.empty()) return;
  }
  for (const auto& [kind, detector] : detectors_) {
    std::optional<Finding> finding =
        name != nullptr ? OnName(*detector, *name) : detector->OnSignature(*alert);
    if (!finding) continue;
    const FlowRecord record =
        name == nullptr
            ? alert->flow
            : FlowRecord{.src_ip = name->client,
                         .dest_ip = finding->peer.empty() ? name->resolver : finding->peer,
                         .dest_port = finding->port,
                         .start = name->time};
    if (hooks.is_suppressed && hooks.is_suppressed(*kind, record)) continue;
    if (v1::Alert* example = Report(*kind, *std::move(finding), *record.event_time()))
      RecordToProto(record, *example->mutable_flow());
  }
}

v1::Alert* Detection::Report(const Kind& kind, Finding&& finding, Time time) {
  const auto [latest, is_first] =
      latest_.try_emplace(FindingKey{&kind, finding.host, finding.key}, waiting_.size());
  if (!is_first) {
    Waiting& last = waiting_[latest->second];
    if (last.finding.severity == finding.severity &&
        std::chrono::abs(time - last.time) < kLongestReport) {
      last.finding = std::move(finding);
      return nullptr;
    }
    latest->second = waiting_.size();
  }
  return &waiting_.emplace_back(Waiting{&kind, std::move(finding), time}).example;
}

v1::DetectionStatus Detection::Describe() const {
  const auto flows = [&](Direction direction) { return flows_[static_cast<size_t>(direction)]; };
  v1::DetectionStatus status;
  status.set_outbound_flows(flows(Direction::kOutbound));
  status.set_inbound_flows(flows(Direction::kInbound));
  status.set_internal_flows(flows(Direction::kInternal));
  status.set_transit_flows(flows(Direction::kTransit));
  for (const auto& [name, table] : tables_.tables()) {
    v1::TableStatus& described = *status.add_tables();
    described.set_name(name);
    described.set_entries(table->size());
    described.set_evicted(table->evicted());
  }
  return status;
}

std::vector<internal::Report> Detection::TakeReports() {
  std::vector<internal::Report> reports;
  for (Waiting& waiting : waiting_) {
    const Finding& finding = waiting.finding;
    internal::Report& report = reports.emplace_back();
    report.set_host(finding.host.ToString());
    *report.mutable_finding() = ToProto(*waiting.kind, finding);
    if (options_.directory != nullptr) {
      report.set_host_name(std::string(options_.directory->assets.NameOf(finding.host)));
      options_.directory->Describe(*report.mutable_finding());
    }
    *report.mutable_time() = driftgate::ToProto(waiting.time);
    v1::Alert& example = *report.mutable_example() = std::move(waiting.example);
    example.set_dest_hosts(static_cast<int>(std::min(finding.servers, kMostDistinct)));
    example.set_dest_ports(static_cast<int>(std::min(finding.ports, kMostDistinct)));
  }
  waiting_.clear();
  latest_.clear();
  return reports;
}

}  // namespace driftgate
