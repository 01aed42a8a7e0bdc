#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lib/base/time.h"
#include "lib/intel/indicator_list.h"
#include "lib/intel/network_index.h"

namespace driftgate {

// Lists of indicators, ready to match traffic. Immutable.
class IndicatorSet {
 public:
  struct Match {
    // It points into the set.
    std::string_view source;
    internal::Indicator indicator;
  };

  explicit IndicatorSet(std::vector<Indicators> lists);

  // The narrowest indicator that covers it and had not expired at `time`. A domain covers its
  // subdomains. The host of a URL does not, and comes last.
  std::optional<Match> Find(const IpAddress& address, Time time) const;
  std::optional<Match> Find(std::string_view name, Time time) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Listing {
    uint32_t list;
    uint32_t place;
    // The same indicator, as it was listed before.
    uint32_t next;
  };

  // Goes through the listings of a network, or of `domain`. Returns whether `best` can no longer be
  // bettered.
  bool Improve(uint32_t first, std::string_view domain, Time time, bool takes_urls,
               std::optional<Match>& best) const;

  const std::vector<Indicators> lists_;
  std::vector<Listing> listings_;
  NetworkIndex networks_;
  // By a short hash, which several may share.
  absl::flat_hash_map<uint32_t, uint32_t> domains_;
};

}  // namespace driftgate
