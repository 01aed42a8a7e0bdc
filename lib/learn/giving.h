// How labels, and what is done to incidents, become answers.
#pragma once

#include <optional>
#include <string>

#include "lib/flow/home_networks.h"
#include "lib/labels/label_table.h"
#include "lib/learn/learner.h"

namespace driftgate {

// All that the learner knows of a flow's activity. Nothing for a flow that is part of none.
std::optional<v1::Activity> ActivityOf(const std::string& flow_id, const v1::Flow& flow,
                                       const HomeNetworks& home, const ActivityLearner& learner);

void GiveLabel(const GivenLabel& given, const HomeNetworks& home, ActivityLearner& learner,
               Time now);

// Confirming an incident calls the activities of its findings attacks, dismissing it calls them
// benign, and reopening it takes either back. Findings that are only context are left out.
void AnswerForIncident(const v1::Incident& incident, const std::string& author,
                       ActivityLearner& learner, Time now);

}  // namespace driftgate
