#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "driftgate/v1/label_service.pb.h"
#include "lib/labels/lookup.h"

namespace driftgate {

struct Submission {
  std::span<const v1::LabelSubmission> labels;
  std::string author;
  // Whether the good labels are stored when some are bad.
  bool allow_partial = false;
  // If not 0, each flow must be in this proposal's probe.
  int64_t probe_of = 0;
  // What FindLabelledFlows gave. Without it, StoreLabels searches the windows itself.
  std::optional<FlowsById> found;
  // By flow id: the activities of the found flows, if any label is widened to a peer or a name.
  std::map<std::string, v1::Activity> activities;
  // By flow id: what the author has said already, where another analyst is now being asked.
  std::map<std::string, v1::Label> said_before;
};

// The flows that the labels may be for. This is the slow part, and it only reads.
FlowsById FindLabelledFlows(std::span<const v1::LabelSubmission> labels, const LabelTables& tables);

// Finds the flow that each label is for, and stores the labels.
absl::StatusOr<v1::LabelReceipt> StoreLabels(const Submission& submission, LabelTables& tables,
                                             Time now);

// `includes_incumbent` is left to the caller.
absl::StatusOr<v1::Retraction> RetractFlowLabels(const v1::RetractLabelsRequest& request,
                                                 LabelTables& tables, Time now);

}  // namespace driftgate
