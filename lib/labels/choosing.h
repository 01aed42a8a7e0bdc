// Which flows are worth an analyst's time. At 1% attacks nearly every flow drawn at random is a
// benign one that the model already gets right, so requests take three aims in turn: the flow
// nearest the threshold, one in proportion to its chance of being an attack, and an unalerted one
// that stands for many flows unlike the labelled ones.
#pragma once

#include <vector>

#include "lib/base/random.h"
#include "lib/model/model.h"

namespace driftgate {

// Up to `count` of `candidates`, none of them a near-duplicate of another or of a flow that was
// `asked` about lately. `turn`, the number of earlier requests, decides which aim is next.
std::vector<size_t> ChooseRequests(const Model& incumbent, const FeatureRows& candidates,
                                   const FeatureRows& asked, int64_t turn, size_t count,
                                   Random& random);

}  // namespace driftgate
