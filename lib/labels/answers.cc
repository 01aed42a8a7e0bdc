#include "lib/labels/answers.h"

#include <algorithm>
#include <functional>
#include <set>

#include "lib/base/text.h"
#include "lib/detect/knowledge.h"

namespace driftgate {
namespace {

struct IsAwaited {
  bool operator()(const v1::ScoredFlow& flow) const {
    return tables.requests.IsOpen(flow.verdict().flow_id());
  }
  const LabelTables& tables;
};

const std::string& IdOf(const v1::LabelSubmission& label) {
  if (label.has_flow_id()) return label.flow_id();
  return label.has_source_id() ? label.source_id() : label.community_id();
}

class FlowFinder {
 public:
  FlowFinder(FlowsById flows, const LabelTables& tables)
      : tables_(tables), flows_(std::move(flows)) {}

  absl::StatusOr<v1::ScoredFlow> Find(const v1::LabelSubmission& label) {
    if (IdOf(label).empty()) return InvalidArgument("it names no flow");
    std::vector<v1::ScoredFlow> flows = flows_[IdOf(label)];
    if (label.has_flow_id()) {
      std::erase_if(flows, [&](const v1::ScoredFlow& flow) {
        return flow.verdict().flow_id() != label.flow_id();
      });
      if (flows.empty()) return WhyNotFound(label.flow_id());
      return flows.front();
    }
    if (label.has_source_id())
      return Single(std::move(flows), "source_id " + Quote(label.source_id()));
    if (!label.has_time() || !FromEpochSeconds(static_cast<double>(label.time().seconds()))) {
      return InvalidArgument("a community_id needs a time");
    }
    const Time time = FromProto(label.time());
    std::erase_if(flows, [&](const v1::ScoredFlow& flow) {
      const auto [first, last] = TimesAround(flow.flow());
      return time < first || time > last;
    });
    return Single(std::move(flows), fmt::format("community_id {} at {}",
                                                Quote(label.community_id()), FormatTime(time)));
  }

 private:
  absl::Status WhyNotFound(const std::string& flow_id) const {
    const std::optional<FlowId> id = FlowId::Parse(flow_id);
    if (id && tables_.windows.NumberOf(*id) != 0)
      return NotFound("flow {} was scored, but is not in its window's retained sample",
                      Quote(flow_id));
    if (id && tables_.windows.IsStillOpen(*id)) {
      return NotFound(
          "unknown flow id {}: if it was scored just now, try again once its window has closed",
          Quote(flow_id));
    }
    return NotFound(
        "unknown flow id {}: no closed, retained window holds it; `driftgate labels pending` "
        "lists the flows that are asked for",
        Quote(flow_id));
  }

  // Ids repeat from one file to the next, so a flow that is being asked about goes before others,
  // and then one that was.
  absl::StatusOr<v1::ScoredFlow> Single(std::vector<v1::ScoredFlow> flows,
                                        const std::string& name) const {
    const auto prefer = [&](const auto& is_preferred) {
      if (std::ranges::any_of(flows, is_preferred)) std::erase_if(flows, std::not_fn(is_preferred));
    };
    prefer(IsAwaited{tables_});
    prefer([&](const v1::ScoredFlow& flow) {
      return tables_.requests.WasRequested(flow.verdict().flow_id());
    });
    if (flows.empty()) return NotFound("no flow that was asked about or is retained has {}", name);
    if (flows.size() > 1)
      return InvalidArgument("{} flows have {}; give the flow_id, which `driftgate find` shows",
                             flows.size(), name);
    return flows.front();
  }

  const LabelTables& tables_;
  FlowsById flows_;
};

// The id of a flow that is now kept.
absl::StatusOr<std::string> CheckLabel(const v1::LabelSubmission& label,
                                       const Submission& submission, FlowFinder& finder,
                                       LabelTables& tables) {
  if (!IsKnown(label.label()) && label.label() != v1::LABEL_UNSURE) {
    return InvalidArgument("the label must be benign, attack or unsure");
  }
  ASSIGN_OR_RETURN(v1::ScoredFlow flow, finder.Find(label));
  std::string flow_id = flow.verdict().flow_id();
  if (submission.probe_of != 0 && !tables.requests.IsInProbe(submission.probe_of, flow_id)) {
    return InvalidArgument("flow {} is not in the probe of proposal {}", Quote(flow_id),
                           submission.probe_of);
  }
  // A flow without addresses or a time is its own activity.
  const auto activity = submission.activities.find(flow_id);
  RETURN_IF_ERROR(CheckScope(
      label.scope(), activity == submission.activities.end() ? v1::Activity() : activity->second));
  tables.labels.KeepFlow(std::move(flow));
  return flow_id;
}

}  // namespace

FlowsById FindLabelledFlows(std::span<const v1::LabelSubmission> labels,
                            const LabelTables& tables) {
  FlowsById flows;
  // The usual label answers a request, and needs no search of the windows.
  std::vector<std::string> ids;
  for (const v1::LabelSubmission& label : labels) {
    std::vector<v1::ScoredFlow> kept = tables.labels.FindKept(IdOf(label));
    if (!kept.empty() && (label.has_flow_id() || std::ranges::any_of(kept, IsAwaited{tables}))) {
      flows[IdOf(label)] = std::move(kept);
    } else {
      ids.push_back(IdOf(label));
    }
  }
  flows.merge(FlowsWithIds(ids, tables));
  return flows;
}

absl::StatusOr<v1::LabelReceipt> StoreLabels(const Submission& submission, LabelTables& tables,
                                             Time now) {
  FlowFinder finder(
      submission.found ? *submission.found : FindLabelledFlows(submission.labels, tables), tables);
  v1::LabelReceipt receipt;
  for (size_t i = 0; i < submission.labels.size(); ++i) {
    const v1::LabelSubmission& label = submission.labels[i];
    const absl::StatusOr<std::string> flow_id = CheckLabel(label, submission, finder, tables);
    if (flow_id.ok()) {
      const auto said = submission.said_before.find(*flow_id);
      if (said == submission.said_before.end() || said->second != label.label())
        tables.labels.Add(*flow_id, label.label(),
                          {v1::LABEL_SOURCE_ANALYST, submission.author, now, 0, label.scope()});
      receipt.set_accepted(receipt.accepted() + 1);
    } else if (submission.allow_partial) {
      v1::LabelRejection& rejection = *receipt.add_rejections();
      rejection.set_index(static_cast<int>(i));
      rejection.set_code(flow_id.status().raw_code());
      rejection.set_reason(MessageOf(flow_id.status()));
    } else {
      return At(fmt::format("labels[{}]", i), flow_id.status());
    }
  }
  return receipt;
}

absl::StatusOr<v1::Retraction> RetractFlowLabels(const v1::RetractLabelsRequest& request,
                                                 LabelTables& tables, Time now) {
  v1::Retraction retraction;
  std::set<int64_t> versions;
  for (const std::string& flow_id : request.flow_ids()) {
    if (!tables.labels.IsKept(flow_id))
      return NotFound("flow {} has no label; `driftgate labels export` lists those that have",
                      Quote(flow_id));
    if (tables.labels.Add(flow_id, v1::LABEL_UNSPECIFIED,
                          {v1::LABEL_SOURCE_ANALYST, request.author(), now}))
      retraction.set_labels(retraction.labels() + 1);
    for (const int64_t version : tables.labels.ModelsTrainedOn(flow_id)) versions.insert(version);
  }
  retraction.mutable_model_versions()->Add(versions.begin(), versions.end());
  return retraction;
}

}  // namespace driftgate
