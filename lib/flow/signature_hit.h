#pragma once

#include <optional>

#include "driftgate/v1/label.pb.h"
#include "lib/flow/community_id.h"
#include "lib/flow/sighting.h"

namespace driftgate {

// Nothing if the alert lacks a time or a part of its tuple.
inline std::optional<v1::SignatureHit> ToHit(const SignatureAlert& alert) {
  const std::optional<std::string> community_id = CommunityId(alert.flow);
  if (!community_id || !alert.flow.start) return std::nullopt;
  v1::SignatureHit hit;
  hit.set_community_id(*community_id);
  *hit.mutable_time() = ToProto(*alert.flow.start);
  hit.set_signature_id(alert.signature_id);
  return hit;
}

}  // namespace driftgate
