// Flows between hosts, for telling stories to the detectors.
#pragma once

#include "lib/flow/batch.h"

namespace driftgate {

inline IpAddress Address(const std::string& text) { return IpAddress::Parse(text).value(); }

// A Monday's midnight, and so long after it.
inline Time Monday(Duration after = {}) { return Time(std::chrono::days(20'458)) + after; }

struct Talk {
  FlowRecord Record() const {
    const bool answered = outcome == v1::OUTCOME_ANSWERED || outcome == v1::OUTCOME_MIDSTREAM;
    return {.src_ip = Address(client),
            .dest_ip = Address(server),
            .src_port = client_port,
            .dest_port = port,
            .proto = proto,
            .start = Monday(at),
            .end = Monday(at + lasting),
            .packets_fwd = answered ? 6 + up / 1400 : 1,
            .packets_bwd = answered ? 5 + down / 1400 : 0,
            .bytes_fwd = answered ? up : 60,
            .bytes_bwd = answered ? down : 0,
            .outcome = outcome};
  }

  std::string client = "10.0.0.5";
  std::string server = "198.51.100.7";
  uint16_t port = 443;
  Duration at{};
  Duration lasting = std::chrono::seconds(1);
  uint64_t up = 900;
  uint64_t down = 3000;
  v1::Outcome outcome = v1::OUTCOME_ANSWERED;
  uint16_t client_port = 50'000;
  uint8_t proto = kTcp;
};

}  // namespace driftgate
