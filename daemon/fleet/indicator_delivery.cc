#include "daemon/fleet/indicator_delivery.h"

#include <spdlog/spdlog.h>

#include "daemon/fleet/bundle_parts.h"
#include "lib/base/text.h"
#include "lib/incident/indicator_table.h"
#include "lib/intel/indicator_list.h"

namespace driftgate {
namespace {

absl::Status StoreIndicators(const std::string& packed, Coordinator& keeper) {
  ASSIGN_OR_RETURN(const Indicators indicators, Indicators::Unpack(packed));
  v1::IndicatorList list;
  list.set_source(indicators.head().source());
  *list.mutable_expire_time() = indicators.head().expire_time();
  RETURN_IF_ERROR(keeper.Write([&](Tables& tables) {
    IndicatorTable(tables.db).Put(list, packed);
    return absl::OkStatus();
  }));
  spdlog::info("took {} from {}", Counted(indicators.size(), "indicator"), Quote(list.source()));
  return absl::OkStatus();
}

}  // namespace

void NameIndicators(const Tables& tables, internal::Order& order) {
  for (const IndicatorTable::Held& held : IndicatorTable(tables.db).InForce()) {
    internal::IndicatorDigest& digest = *order.add_indicators();
    digest.set_source(held.list.source());
    digest.set_sha256(held.sha256);
    digest.set_size_bytes(held.size_bytes);
  }
}

absl::Status UploadIndicators(const NatsBucket& bucket, const std::string& sha256,
                              Coordinator& coordinator) {
  std::optional<std::string> packed;
  RETURN_IF_ERROR(coordinator.Read([&](const Tables& tables, const Controller&) {
    packed = IndicatorTable(tables.db).Packed(sha256);
    return absl::OkStatus();
  }));
  return packed ? UploadBundle(bucket, sha256, *packed) : absl::OkStatus();
}

absl::Status FollowIndicators(const internal::Order& order, const NatsBucket& bucket,
                              Coordinator& keeper, std::map<std::string, std::string>& downloads) {
  using Digest = internal::IndicatorDigest;
  std::erase_if(downloads, [&](const auto& entry) {
    return std::ranges::count(order.indicators(), entry.first, &Digest::sha256) == 0;
  });
  std::vector<IndicatorTable::Held> held;
  RETURN_IF_ERROR(keeper.Read([&](const Tables& tables, const Controller&) {
    held = IndicatorTable(tables.db).InForce();
    return absl::OkStatus();
  }));
  for (IndicatorTable::Held& one : held) {
    if (std::ranges::count(order.indicators(), one.list.source(), &Digest::source) > 0) continue;
    RETURN_IF_ERROR(keeper.Write([&](Tables& tables) {
      IndicatorTable(tables.db).End(one.list, WallTime());
      return absl::OkStatus();
    }));
    spdlog::info("dropped the indicators from {}", Quote(one.list.source()));
  }
  for (const Digest& digest : order.indicators()) {
    if (std::ranges::count(held, digest.sha256(), &IndicatorTable::Held::sha256) > 0) continue;
    std::string& packed = downloads[digest.sha256()];
    absl::Status status = ContinueDownload(bucket, digest.sha256(), digest.size_bytes(), packed);
    if (status.ok()) status = StoreIndicators(packed, keeper);
    if (!absl::IsDeadlineExceeded(status) && !absl::IsUnavailable(status))
      downloads.erase(digest.sha256());
    RETURN_IF_ERROR(At("the list " + Quote(digest.source()), status));
  }
  return absl::OkStatus();
}

}  // namespace driftgate
