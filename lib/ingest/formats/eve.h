// Suricata's EVE log: `flow` events are flows, or else pairs of `netflow` events are. `dns`, `tls`,
// `quic`, `http` and `alert` events are sightings, and alerts also go to
// InputOptions::on_signature.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

bool LooksLikeEve(std::string_view head);

absl::StatusOr<std::unique_ptr<LineParser>> OpenEve(std::string_view head, const std::string& file,
                                                    ReadContext& context);

}  // namespace driftgate
