#include "lib/ingest/tables/outcomes.h"

#include <array>
#include <cmath>
#include <string>

#include "lib/ingest/formats/netflow/conversation.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {

v1::Outcome OutcomeOfState(std::string_view cell) {
  if (cell.empty()) return v1::OUTCOME_UNSPECIFIED;
  if (IsOneOf(cell, {"SF", "S1", "S2", "S3", "RSTO", "RSTR", "RSTRH", "SHR", "answered"}))
    return v1::OUTCOME_ANSWERED;
  if (IsOneOf(cell, {"S0", "RSTOS0", "SH", "unanswered"})) return v1::OUTCOME_UNANSWERED;
  if (IsOneOf(cell, {"REJ", "refused"})) return v1::OUTCOME_REFUSED;
  return IsOneOf(cell, {"OTH", "midstream"}) ? v1::OUTCOME_MIDSTREAM : v1::OUTCOME_UNSPECIFIED;
}

bool IsDenial(std::string_view action) {
  return IsOneOf(action,
                 {"reject", "rejected", "deny", "denied", "drop", "dropped", "block", "blocked"});
}

std::optional<uint8_t> ParseTcpFlags(std::string_view cell, char decimal_mark) {
  if (const std::optional<double> number = ParseNumberOrHex(cell, decimal_mark)) {
    // IPFIX has 12 bits of flags.
    if (!(*number >= 0 && *number < 4096) || *number != std::floor(*number)) return std::nullopt;
    return static_cast<int>(*number) & 0xff;
  }
  // From the lowest bit up.
  constexpr std::array<std::string_view, 8> kFlagNames = {"fin", "syn", "rst", "psh",
                                                          "ack", "urg", "ece", "cwr"};
  const std::string word = Keyword(cell);
  uint8_t flags = 0;
  for (std::string_view rest = word; !rest.empty();) {
    const auto* name = std::ranges::find(kFlagNames, rest.front(), &std::string_view::front);
    if (name == kFlagNames.end()) return std::nullopt;
    flags |= 1 << (name - kFlagNames.begin());
    rest.remove_prefix(rest.starts_with(*name) ? name->size() : 1);
  }
  return flags;
}

v1::Outcome OutcomeOfTcpFlow(const FlowRecord& flow, uint8_t client_flags, uint8_t server_flags) {
  return OutcomeByFlags(
      {.sent = {Traffic{flow.packets_fwd, flow.bytes_fwd.value_or(0), client_flags},
                Traffic{flow.packets_bwd, flow.bytes_bwd.value_or(0), server_flags}},
       .proto = kTcp});
}

}  // namespace driftgate
