// What a table's cells tell of how a connection's first packet fared. See v1::Outcome.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/flow/record.h"

namespace driftgate {

// For Zeek's conn_state, such as S0 or REJ, or the outcome's own name.
v1::Outcome OutcomeOfState(std::string_view cell);

// Whether a firewall's action, such as REJECT or blocked, kept the flow from its destination.
bool IsDenial(std::string_view action);

// A number (18 or 0x12), nfdump's letters (...A..S.) or names (SYN,ACK).
std::optional<uint8_t> ParseTcpFlags(std::string_view cell, char decimal_mark);

// For a TCP flow, from its counters and the flags of all that each side sent. The flags of both
// sides together may be given as the client's.
v1::Outcome OutcomeOfTcpFlow(const FlowRecord& flow, uint8_t client_flags, uint8_t server_flags);

}  // namespace driftgate
