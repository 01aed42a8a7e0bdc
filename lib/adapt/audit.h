// The comparability audit. A challenger that was built from less than the incumbent can lose, or
// win, for reasons that have nothing to do with drift.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "driftgate/v1/proposal.pb.h"

#include "lib/model/evidence_rows.h"
#include "lib/model/vector_hash.h"

namespace driftgate {

// The part of a manifest that follows from the training rows, of which so many benign and attack
// ones are `fresh`.
v1::Manifest DescribeEvidence(const Evidence& training, const std::array<int64_t, 2>& fresh);

// A novelty baseline learnt from no labels, so only another one is comparable with it.
v1::Audit CompareManifests(const v1::Manifest& incumbent, const v1::Manifest& challenger);

// The first finding that the challenger could have avoided. Being unlike a novelty baseline is not
// one: every first supervised model is.
std::optional<std::string> FirstShortfall(const v1::Audit& audit);

VectorSet TrainingVectors(const internal::ModelBundle& model);

// How many rows of `probe` have the features of one that `model` trained on.
int CountSharedVectors(const Evidence& probe, const internal::ModelBundle& model);

}  // namespace driftgate
