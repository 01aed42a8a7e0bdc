#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/indicators.pb.h"
#include "lib/base/time.h"
#include "lib/intel/network_index.h"

namespace driftgate {

// A list's stored form, and back. Unpacking checks it.
std::string PackIndicators(const internal::Indicators& list);
absl::StatusOr<internal::Indicators> UnpackIndicators(std::string_view packed);

// "evil.example", "192.0.2.1" or "192.0.2.0/24".
std::string IndicatorText(const internal::Indicator& indicator);

// Lists of indicators, ready to match traffic. Immutable.
class IndicatorSet {
 public:
  // It points into the set.
  struct Match {
    const internal::Indicators* list;
    const internal::Indicator* indicator;
  };

  explicit IndicatorSet(std::vector<internal::Indicators> lists);
  IndicatorSet(const IndicatorSet&) = delete;

  // The narrowest indicator that covers it and had not expired at `time`. A domain covers its
  // subdomains. The host of a URL does not, and comes last.
  std::optional<Match> Find(const IpAddress& address, Time time) const;
  std::optional<Match> Find(std::string_view name, Time time) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Listing {
    Match match;
    // The same indicator in another list.
    uint32_t next = kNone;
  };

  // Goes through one indicator's listings. Returns whether `best` can no longer be bettered.
  bool Improve(uint32_t first, Time time, bool takes_urls, std::optional<Match>& best) const;

  const std::vector<internal::Indicators> lists_;
  std::vector<Listing> listings_;
  NetworkIndex networks_;
  absl::flat_hash_map<std::string_view, uint32_t> domains_;
};

}  // namespace driftgate
