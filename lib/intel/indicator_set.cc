#include "lib/intel/indicator_set.h"

#include <absl/hash/hash.h>

namespace driftgate {
namespace {

uint32_t DomainHash(std::string_view domain) {
  return static_cast<uint32_t>(absl::Hash<absl::string_view>()({domain.data(), domain.size()}));
}

bool HoldsAt(const internal::Indicators& list, const internal::Indicator& entry, Time time) {
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return (entry.expire_seconds() == 0 || seconds < entry.expire_seconds()) &&
         (!list.has_expire_time() || seconds < list.expire_time().seconds());
}

}  // namespace

IndicatorSet::IndicatorSet(std::vector<Indicators> lists) : lists_(std::move(lists)) {
  size_t entries = 0;
  for (const Indicators& list : lists_) entries += list.size();
  listings_.reserve(entries);
  domains_.reserve(entries / 2);
  networks_.Reserve(entries / 2);
  // From the last, so that each chain begins with the earliest list.
  for (auto list = static_cast<uint32_t>(lists_.size()); list-- > 0;) {
    lists_[list].ForEach([&](const internal::Indicator& entry, uint32_t place) {
      uint32_t& first = entry.domain().empty()
                            ? networks_.Add(AddressOf(entry), entry.prefix_bits(), kNone)
                            : domains_.try_emplace(DomainHash(entry.domain()), kNone).first->second;
      listings_.push_back({list, place, first});
      first = listings_.size() - 1;
    });
  }
}

bool IndicatorSet::Improve(uint32_t first, std::string_view domain, Time time, bool takes_urls,
                           std::optional<Match>& best) const {
  internal::Indicator entry;
  for (uint32_t number = first; number != kNone; number = listings_[number].next) {
    const Indicators& list = lists_[listings_[number].list];
    list.Read(listings_[number].place, entry);
    if (entry.domain() != domain || !HoldsAt(list.head(), entry, time)) continue;
    if (!entry.of_url() || (takes_urls && !best)) best = Match{list.head().source(), entry};
    if (!entry.of_url()) return true;
  }
  return false;
}

std::optional<IndicatorSet::Match> IndicatorSet::Find(const IpAddress& address, Time time) const {
  std::optional<Match> best;
  networks_.Find(address, [&](uint32_t first) { return Improve(first, "", time, true, best); });
  return best;
}

std::optional<IndicatorSet::Match> IndicatorSet::Find(std::string_view name, Time time) const {
  std::optional<Match> best;
  if (domains_.empty()) return best;
  // No top-level domain is listed.
  for (size_t at = 0, dot = 0; (dot = name.find('.', at)) != std::string_view::npos; at = dot + 1) {
    const std::string_view domain = name.substr(at);
    const auto found = domains_.find(DomainHash(domain));
    if (found != domains_.end() && Improve(found->second, domain, time, at == 0, best)) break;
  }
  return best;
}

}  // namespace driftgate
