#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/flow/live_source.h"
#include "lib/ingest/formats/netflow/pairing.h"

namespace driftgate {

struct CollectorOptions {
  // ADDRESS:PORT, with an IPv6 address in brackets.
  std::string listen;
  // The networks that may send. Anyone may if there are none.
  std::vector<std::string> exporters;
  PairingOptions pairing;
};

// Refuses an address or a network that cannot be read, without opening a socket.
absl::Status CheckCollectorOptions(const CollectorOptions& options);

// Receives NetFlow v5, v9, IPFIX and sFlow v5 over UDP, as flows with the features of counters.v1.
// What the kernel drops is skipped as `kernel_drop`. Its checkpoint holds the exporters' templates.
class ExportCollector : public LiveSource {
 public:
  // A damaged `checkpoint` only gets a warning: exporters repeat their templates. `report` must
  // outlive the collector.
  static absl::StatusOr<std::unique_ptr<ExportCollector>> Open(const CollectorOptions& options,
                                                               std::string_view checkpoint,
                                                               ReadReport& report);

  // The system chooses one if the options say 0.
  virtual uint16_t port() const = 0;
};

}  // namespace driftgate
