#include "lib/intel/indicator_set.h"

#include <algorithm>

#include "lib/base/codec.h"
#include "lib/intel/indicator_reader.h"

namespace driftgate {
namespace {

constexpr size_t kMaxUnpackedBytes = 512 << 20;

IpAddress AddressOf(const internal::Indicator& indicator) {
  const std::string& bytes = indicator.address();
  return IpAddress({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

bool IsWellFormed(const internal::Indicator& indicator) {
  const size_t size = indicator.address().size();
  return !indicator.domain().empty() ||
         ((size == 4 || size == 16) && indicator.prefix_bits() <= 8 * size);
}

bool HoldsAt(const IndicatorSet::Match& match, Time time) {
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  const int64_t own = match.indicator->expire_seconds();
  return (own == 0 || seconds < own) &&
         (!match.list->has_expire_time() || seconds < match.list->expire_time().seconds());
}

}  // namespace

std::string PackIndicators(const internal::Indicators& list) {
  return Compress(list.SerializeAsString());
}

absl::StatusOr<internal::Indicators> UnpackIndicators(std::string_view packed) {
  ASSIGN_OR_RETURN(const std::string bytes, Decompress(packed, kMaxUnpackedBytes));
  internal::Indicators list;
  const bool parsed = list.ParseFromString(bytes);
  if (parsed && list.format_version() > kIndicatorsFormat)
    return FailedPrecondition("a list of indicators has a newer format; upgrade driftgate");
  if (!parsed || !std::ranges::all_of(list.entries(), IsWellFormed))
    return DataLoss("a list of indicators is garbled; import it again");
  return list;
}

std::string IndicatorText(const internal::Indicator& indicator) {
  if (!indicator.domain().empty()) return indicator.domain();
  std::string text = AddressOf(indicator).ToString();
  if (indicator.prefix_bits() < 8 * indicator.address().size())
    text += fmt::format("/{}", indicator.prefix_bits());
  return text;
}

IndicatorSet::IndicatorSet(std::vector<internal::Indicators> lists) : lists_(std::move(lists)) {
  for (const internal::Indicators& list : lists_) {
    for (const internal::Indicator& indicator : list.entries())
      listings_.push_back({{&list, &indicator}});
  }
  const size_t domains = std::ranges::count_if(
      listings_, [](const Listing& one) { return !one.match.indicator->domain().empty(); });
  domains_.reserve(domains);
  networks_.Reserve(listings_.size() - domains);
  // From the last, so that each chain begins with the earliest list.
  for (auto number = static_cast<uint32_t>(listings_.size()); number-- > 0;) {
    const internal::Indicator& indicator = *listings_[number].match.indicator;
    uint32_t& first = indicator.domain().empty()
                          ? networks_.Add(AddressOf(indicator), indicator.prefix_bits(), kNone)
                          : domains_.try_emplace(indicator.domain(), kNone).first->second;
    listings_[number].next = std::exchange(first, number);
  }
}

bool IndicatorSet::Improve(uint32_t first, Time time, bool takes_urls,
                           std::optional<Match>& best) const {
  for (uint32_t number = first; number != kNone; number = listings_[number].next) {
    const Match& match = listings_[number].match;
    if (!HoldsAt(match, time)) continue;
    if (!match.indicator->of_url()) {
      best = match;
      return true;
    }
    if (takes_urls && !best) best = match;
  }
  return false;
}

std::optional<IndicatorSet::Match> IndicatorSet::Find(const IpAddress& address, Time time) const {
  std::optional<Match> best;
  networks_.Find(address, [&](uint32_t first) { return Improve(first, time, true, best); });
  return best;
}

std::optional<IndicatorSet::Match> IndicatorSet::Find(std::string_view name, Time time) const {
  std::optional<Match> best;
  if (domains_.empty()) return best;
  // No top-level domain is listed.
  for (size_t at = 0, dot = 0; (dot = name.find('.', at)) != std::string_view::npos; at = dot + 1) {
    const auto found = domains_.find(name.substr(at));
    if (found != domains_.end() && Improve(found->second, time, at == 0, best)) break;
  }
  return best;
}

}  // namespace driftgate
