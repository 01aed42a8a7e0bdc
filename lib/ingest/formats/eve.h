// Suricata's EVE log: `flow` events are flows, and `alert` events go to InputOptions::on_signature.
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
