#include "daemon/roles/intel_keeper.h"

#include <spdlog/spdlog.h>

#include "lib/base/text.h"
#include "lib/incident/indicator_table.h"
#include "lib/intel/indicator_set.h"

namespace driftgate {
namespace {

// A list that cannot be read must not keep the others out of force.
std::shared_ptr<const IndicatorSet> Assemble(const std::vector<IndicatorTable::Held>& held,
                                             const IndicatorTable& table) {
  std::vector<Indicators> lists;
  for (const IndicatorTable::Held& one : held) {
    absl::StatusOr<Indicators> list = Indicators::Unpack(table.Packed(one.sha256).value_or(""));
    if (list.ok()) {
      lists.push_back(*std::move(list));
    } else {
      spdlog::error("the list {}: {}", Quote(one.list.source()), MessageOf(list.status()));
    }
  }
  return lists.empty() ? nullptr : std::make_shared<const IndicatorSet>(std::move(lists));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Directory>> LoadDirectory(const DetectionOptions& options) {
  std::vector<std::string> warnings;
  auto directory = Directory::Load(options.assets_path, options.owners_path, warnings);
  for (const std::string& warning : warnings) spdlog::warn("{}", warning);
  return directory;
}

absl::Status IntelKeeper::Enforce(Time now) {
  const std::lock_guard lock(enforcing_);
  const auto has_expired = [now](const IndicatorTable::Held& one) {
    return FromProto(one.list.expire_time()) <= now;
  };
  std::vector<std::string> expired;
  RETURN_IF_ERROR(coordinator_.Read([&](const Tables& tables, const Controller&) {
    const IndicatorTable table(tables.db);
    std::vector<IndicatorTable::Held> held = table.InForce();
    std::vector<std::string> digests;
    for (const IndicatorTable::Held& one : held)
      has_expired(one) ? expired.push_back(one.list.source()) : digests.push_back(one.sha256);
    if (digests == digests_) return absl::OkStatus();
    std::erase_if(held, has_expired);
    sensor_.SetIndicators(Assemble(held, table));
    digests_ = std::move(digests);
    return absl::OkStatus();
  }));
  if (expired.empty()) return absl::OkStatus();
  return coordinator_.Announce("indicators expired: " + QuoteSome(expired), [&](Tables& tables) {
    IndicatorTable table(tables.db);
    for (IndicatorTable::Held& one : table.InForce()) {
      if (has_expired(one)) table.End(one.list, now);
    }
    return absl::OkStatus();
  });
}

void IntelKeeper::Tick(Time now) {
  const std::string error = MessageOf(Enforce(now));
  if (std::exchange(last_error_, error) != error && !error.empty())
    spdlog::error("lists of indicators: {}", error);
}

void IntelKeeper::SetDirectory(std::shared_ptr<const Directory> directory) {
  sensor_.SetDirectory(directory);
  const std::lock_guard lock(mutex_);
  directory_ = std::move(directory);
}

std::shared_ptr<const Directory> IntelKeeper::directory() const {
  const std::lock_guard lock(mutex_);
  return directory_;
}

}  // namespace driftgate
