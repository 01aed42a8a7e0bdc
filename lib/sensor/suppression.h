#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include "driftgate/v1/alert_service.pb.h"
#include "lib/base/status.h"
#include "lib/flow/filter.h"

namespace driftgate {

// A v1::Suppression, checked. Until it expires, it covers the flows that match its filter.
struct Suppression {
  // Refuses one that has no condition.
  static absl::StatusOr<Suppression> FromProto(const v1::Suppression& message);

  template <typename Messages>
  static absl::StatusOr<std::vector<Suppression>> FromProtos(const Messages& messages) {
    std::vector<Suppression> suppressions;
    for (const v1::Suppression& message : messages) {
      ASSIGN_OR_RETURN(const Suppression suppression, FromProto(message));
      suppressions.push_back(suppression);
    }
    return suppressions;
  }

  FlowFilter filter;
  // Empty for every kind. Whoever builds an index picks those of the kinds that it is for.
  std::string kind;
  Time expiry;
};

// Tells whether any of many suppressions covers a flow, by one look-up for each shape that they
// come in: the sizes of their networks, and whether they name a port. This is tuple space search
// (Srinivasan, Suri and Varghese, 1999).
class SuppressionIndex {
 public:
  explicit SuppressionIndex(const std::vector<Suppression>& suppressions = {});

  bool Covers(const FlowRecord& flow, Time now) const;

 private:
  // The bits of an address that count.
  struct Mask {
    static Mask Of(const std::optional<Network>& network);
    bool Fits(const IpAddress& address) const;
    bool operator==(const Mask&) const = default;

    // 0 for any address, or none.
    size_t address_bytes = 0;
    absl::uint128 bits = 0;
  };
  struct Shape {
    Mask src;
    Mask dest;
    bool has_port;
    // By masked source, masked destination and port.
    absl::flat_hash_map<std::tuple<absl::uint128, absl::uint128, uint16_t>,
                        std::vector<Suppression>>
        candidates;
  };

  std::vector<Shape> shapes_;
};

}  // namespace driftgate
