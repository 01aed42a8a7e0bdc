#include "daemon/fleet/order_follower.h"

#include <spdlog/spdlog.h>

#include "daemon/fleet/bundle_parts.h"
#include "daemon/fleet/indicator_delivery.h"
#include "daemon/sources/source_plan.h"
#include "lib/base/codec.h"
#include "lib/fleet/rollout.h"

namespace driftgate {
namespace {

absl::StatusOr<internal::BundleDigest> DigestOf(const internal::Order& order, int64_t version) {
  for (const internal::BundleDigest& digest : order.bundles()) {
    if (digest.model().version() == version) return digest;
  }
  return InvalidArgument("it names no bundle for model {}", version);
}

}  // namespace

OrderFollower::OrderFollower(Settings settings, TrustedKeys keys, internal::Order last,
                             Coordinator& keeper, Sensor& sensor)
    : settings_(std::move(settings)),
      keys_(std::move(keys)),
      keeper_(keeper),
      sensor_(sensor),
      last_(std::move(last)) {}

absl::Status OrderFollower::Follow(const std::string& signed_order, const NatsBucket& bucket) {
  const auto follow = [&]() -> absl::Status {
    if (!last_signed_.empty() && signed_order == last_signed_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const internal::Order order, keys_.Verify(signed_order));
    arriving_ = order.schema();
    std::erase_if(downloads_, [&](const auto& entry) {
      return std::ranges::count(order.bundles(), entry.first, &internal::BundleDigest::sha256) == 0;
    });
    ASSIGN_OR_RETURN(const bool stored, Take(order, &bucket));
    // Last, so that no list holds up a rollback.
    RETURN_IF_ERROR(FollowIndicators(order, bucket, keeper_, list_downloads_));
    last_signed_ = stored ? signed_order : "";
    return absl::OkStatus();
  };
  absl::Status status = follow();
  if (absl::IsUnavailable(status)) return status;
  if (absl::IsDeadlineExceeded(status)) return absl::OkStatus();
  downloads_.clear();
  arriving_.reset();
  failures_ = status.ok() ? 0 : std::min(failures_ + 1, 2);
  if (!is_unfinished()) Refuse(At("the deployment", status));
  return absl::OkStatus();
}

void OrderFollower::FallBack() {
  if (has_taken_ || last_.revision() == 0) return;
  // The first features that a sensor takes hold until it stops.
  if (arriving_ && last_.has_schema() && !RequireSameFeatures(*arriving_, last_.schema()).ok())
    return;
  Refuse(At("the deployment on disk", Take(internal::Order(last_), nullptr).status()));
}

absl::Status OrderFollower::Check(const internal::Order& order) const {
  if (order.fleet() != settings_.fleet.name)
    return InvalidArgument("it is for another fleet, {}", Quote(order.fleet()));
  if (order.fleet() == last_.fleet() && order.revision() < last_.revision())
    return InvalidArgument("it is older than one that this sensor has taken");
  if (order.deployment().incumbent_version() == 0 && last_.deployment().incumbent_version() != 0)
    return InvalidArgument("it names no model, and would leave this sensor blind");
  if (!order.has_schema()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckSourcesFit(settings_, order.schema()));
  if (const v1::FeatureSchema* own = sensor_.schema();
      own != nullptr && !RequireSameFeatures(order.schema(), *own).ok()) {
    return InvalidArgument("its features, {}, are not this sensor's, {}; restart the sensor",
                           DescribeSchema(order.schema()), DescribeSchema(*own));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> OrderFollower::Take(const internal::Order& order, const NatsBucket* bucket) {
  RETURN_IF_ERROR(Check(order));
  Deployment deployment;
  std::map<std::string, ModelPtr> models;
  std::optional<v1::ModelInfo> incumbent;
  for (const int64_t version : VersionsOf(DeploymentFor(order, settings_.fleet.sensor))) {
    const std::string name = fmt::format("model {}", version);
    ASSIGN_OR_RETURN(const internal::BundleDigest digest, DigestOf(order, version));
    ASSIGN_OR_RETURN(const ModelPtr model, At(name, Fetch(digest, bucket)));
    RETURN_IF_ERROR(At(name, RequireSameFeatures(model->schema(), order.schema())));
    models[digest.sha256()] = model;
    (incumbent ? deployment.shadows.emplace_back() : deployment.incumbent) = {version, model};
    if (!incumbent) incumbent = digest.model();
  }
  ASSIGN_OR_RETURN(const std::vector<Suppression> suppressions,
                   Suppression::FromProtos(order.suppressions()));

  // A full disk must not hold up a rollback, so the swap goes ahead even if this fails.
  const absl::Status stored = keeper_.Write(
      [&](Tables& tables) {
        for (const auto& [sha256, model] : models) {
          if (tables.orders.Bundle(sha256) != model->bytes())
            tables.orders.PutBundle(sha256, model->bytes());
        }
        tables.orders.Put(order);
        return absl::OkStatus();
      },
      Durability::kSynced);
  // A client may have given the sensor its features since they were checked.
  if (order.has_schema())
    RETURN_IF_ERROR(RequireSameFeatures(order.schema(), sensor_.Adopt(order.schema())));
  if (deployment.incumbent.version != sensor_.deployment().incumbent.version)
    spdlog::info("model {} is serving", deployment.incumbent.version);
  sensor_.Deploy(std::move(deployment));
  sensor_.SetSuppressions(suppressions);
  sensor_.Learn(std::make_shared<const Knowledge>(order.knowledge()));
  models_ = std::move(models);
  last_ = order;
  has_taken_ = true;
  const std::lock_guard lock(mutex_);
  incumbent_ = std::move(incumbent);
  return stored.ok();
}

absl::StatusOr<ModelPtr> OrderFollower::Fetch(const internal::BundleDigest& digest,
                                              const NatsBucket* bucket) {
  if (const auto held = models_.find(digest.sha256()); held != models_.end()) return held->second;
  std::optional<std::string> bytes;
  // What cannot be read is downloaded.
  keeper_
      .Read([&](const Tables& tables, const Controller&) {
        bytes = tables.orders.Bundle(digest.sha256());
        return absl::OkStatus();
      })
      .IgnoreError();
  if (!bytes || Sha256(*bytes) != digest.sha256()) {
    if (bucket == nullptr) return InvalidArgument("its bundle is damaged");
    std::string& arrived = downloads_[digest.sha256()];
    RETURN_IF_ERROR(
        ContinueDownload(*bucket, digest.sha256(), digest.model().size_bytes(), arrived));
    bytes = arrived;
  }
  return Model::FromBytes(*std::move(bytes));
}

void OrderFollower::Refuse(const absl::Status& status) {
  const std::string refusal = MessageOf(status);
  const std::lock_guard lock(mutex_);
  if (std::exchange(refusal_, refusal) != refusal && !status.ok())
    spdlog::error("refused {}", refusal);
}

std::optional<v1::ModelInfo> OrderFollower::incumbent() const {
  const std::lock_guard lock(mutex_);
  return incumbent_;
}

std::string OrderFollower::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

}  // namespace driftgate
