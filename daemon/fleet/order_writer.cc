#include "daemon/fleet/order_writer.h"

#include <set>

#include "daemon/fleet/indicator_delivery.h"
#include "lib/base/codec.h"
#include "lib/learn/learner_table.h"

namespace driftgate {
namespace {

// Empty if every sensor keeps its incumbent.
std::string NewsOf(const internal::Order& last, const internal::Order& next) {
  const int64_t tried = next.canary_deployment().incumbent_version();
  const int64_t released = next.deployment().incumbent_version();
  if (tried == 0) {
    const bool same =
        !last.has_canary_deployment() && released == last.deployment().incumbent_version();
    return same ? "" : fmt::format("model {} goes to all sensors", released);
  }
  if (next.canaries().empty() || (tried == last.canary_deployment().incumbent_version() &&
                                  std::ranges::equal(next.canaries(), last.canaries())))
    return "";
  return fmt::format("model {} goes first to {}", tried,
                     QuoteSome({next.canaries().begin(), next.canaries().end()}));
}

}  // namespace

absl::StatusOr<bool> OrderWriter::Update(const Contacts& contacts, const RolloutOptions& options,
                                         Time now) {
  Stage stage;
  RETURN_IF_ERROR(coordinator_.Read([&](const Tables& tables, const Controller& controller) {
    ASSIGN_OR_RETURN(stage, Draft(tables, controller, contacts, options, now));
    return absl::OkStatus();
  }));
  waiting_for_ = std::move(stage.waiting_for);
  internal::Order& next = stage.order;
  next.set_revision(order_.revision());
  const bool changed = next.SerializeAsString() != order_.SerializeAsString();
  if (changed) {
    const std::string news = NewsOf(order_, next);
    const auto put = [&](Tables& tables) {
      tables.orders.Put(next);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(news.empty() ? coordinator_.Write(put) : coordinator_.Announce(news, put));
    order_ = std::move(next);
  }
  std::erase_if(models_, [&](const auto& entry) {
    const auto version_of = [](const auto& digest) { return digest.model().version(); };
    return std::ranges::count(order_.bundles(), entry.first, version_of) == 0;
  });
  return changed;
}

absl::StatusOr<Stage> OrderWriter::Draft(const Tables& tables, const Controller& controller,
                                         const Contacts& contacts, const RolloutOptions& options,
                                         Time now) {
  // The rest can wait for the canaries only with a model that is still there, of the same features.
  const int64_t released = order_.deployment().incumbent_version();
  const absl::StatusOr<const Held*> held = Hold(released, tables.registry);
  const bool can_wait = held.ok() && controller.schema() != nullptr &&
                        RequireSameFeatures((*held)->model->schema(), *controller.schema()).ok();
  Stage stage = NextStage(can_wait ? order_ : internal::Order::default_instance(),
                          controller.state().deployment(), contacts, options, now);
  internal::Order& order = stage.order;
  order.set_fleet(fleet_);
  if (controller.schema() != nullptr) *order.mutable_schema() = *controller.schema();
  std::set<int64_t> versions;
  for (const internal::Deployment* deployment : {&order.deployment(), &order.canary_deployment()})
    std::ranges::copy(VersionsOf(*deployment), std::inserter(versions, versions.end()));
  for (const int64_t version : versions) {
    ASSIGN_OR_RETURN(const Held* named, Hold(version, tables.registry));
    *order.add_bundles() = named->digest;
  }
  NameIndicators(tables, order);
  for (v1::Suppression& suppression : tables.alerts.InForce(now)) {
    suppression.clear_reason();
    suppression.clear_author();
    *order.add_suppressions() = std::move(suppression);
  }
  *order.mutable_knowledge() = LearnerTable(tables.db).Knowledge();
  return stage;
}

absl::StatusOr<const OrderWriter::Held*> OrderWriter::Hold(int64_t version,
                                                           const Registry& registry) {
  if (!models_.contains(version)) {
    Held held;
    ASSIGN_OR_RETURN(const VersionedModel loaded, registry.LoadModel(version));
    ASSIGN_OR_RETURN(*held.digest.mutable_model(), registry.ModelInfo(version));
    held.model = loaded.model;
    held.digest.set_sha256(Sha256(held.model->bytes()));
    models_[version] = std::move(held);
  }
  return &models_[version];
}

const internal::Order& OrderWriter::Reissue(Time now) {
  order_.set_revision(std::max<int64_t>(order_.revision() + 1, now.time_since_epoch().count()));
  return order_;
}

const std::string& OrderWriter::BundleOf(const internal::BundleDigest& digest) const {
  return models_.at(digest.model().version()).model->bytes();
}

}  // namespace driftgate
