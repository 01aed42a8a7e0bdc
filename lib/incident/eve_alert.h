#pragma once

#include "driftgate/v1/alert_service.pb.h"
#include "driftgate/v1/status.pb.h"
#include "lib/base/json.h"

namespace driftgate {

// In the shape of Suricata's EVE records, which SIEMs already parse. What EVE has no key for is
// under `driftgate`. docs/alerts.md describes both.
Json ToEve(const v1::Alert& alert);
Json ToEve(const v1::Event& event);

}  // namespace driftgate
