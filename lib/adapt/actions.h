// What an operator can do to the proposal and the models. Each action checks that it fits before it
// changes anything, and leaves a line in the event log.
#pragma once

#include <string>

#include "lib/adapt/proposal.h"

namespace driftgate {

// Returns the sentence that it logged.
std::string LogAction(const v1::Actor& actor, const std::string& did, StepContext& step);

absl::Status Apply(const Retrain& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);
absl::Status Apply(const Import& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);
absl::Status Apply(const Promote& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);
absl::Status Apply(const Reject& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);
absl::Status Apply(const Rollback& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);
absl::Status Apply(const ChangeFeatures& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step);

}  // namespace driftgate
