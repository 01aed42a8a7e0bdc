#include "daemon/fleet/lease.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <random>

#include "driftgate/internal/fleet.pb.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr const char* kLeaseKey = "coordinator";
constexpr auto kLeaseLifetime = std::chrono::seconds(15);
// The holder stops well before another can begin.
constexpr auto kLeaseTrusted = std::chrono::seconds(10);
constexpr auto kLeaseRenewal = std::chrono::seconds(2);

std::string PlaceOf(const std::string& state_dir) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  std::error_code unresolved;
  return fmt::format("{}:{}\n", host.data(),
                     std::filesystem::canonical(state_dir, unresolved).string());
}

// 0 if there is none.
absl::StatusOr<int64_t> DeployedVersion(Nats& nats, const FleetNames& names) {
  const absl::StatusOr<NatsBucket> bucket = nats.OpenBucket(names.Bucket());
  if (absl::IsNotFound(bucket.status())) return 0;
  RETURN_IF_ERROR(bucket.status());
  ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> entry,
                   bucket->Get(FleetNames::kOrderKey));
  internal::SignedOrder envelope;
  internal::Order order;
  if (!entry || !envelope.ParseFromString(entry->value) || !order.ParseFromString(envelope.order()))
    return 0;
  return order.deployment().incumbent_version();
}

}  // namespace

Lease::Lease(FleetOptions options, const std::string& state_dir, bool has_model)
    : options_(std::move(options)),
      names_(options_.name),
      place_(PlaceOf(state_dir)),
      holder_(fmt::format("{}{:08x}", place_, std::random_device()())),
      has_model_(has_model) {}

absl::StatusOr<std::unique_ptr<Lease>> Lease::Take(const FleetOptions& options,
                                                   const std::string& state_dir, bool has_model) {
  std::unique_ptr<Lease> lease(new Lease(options, state_dir, has_model));
  const auto renew = std::bind_front(&Lease::Renew, lease.get());
  if (absl::Status first = lease->OnNewConnection(renew); absl::IsAlreadyExists(first))
    return first;
  const auto open = [self = lease.get(), renew](Nats& nats) -> absl::StatusOr<NatsWorker::Step> {
    ASSIGN_OR_RETURN(const NatsBucket bucket, self->Open(nats));
    return [renew, bucket](const std::stop_token& stop) {
      const absl::Status status = renew(bucket);
      if (status.ok()) PauseFor(kLeaseRenewal, stop);
      return status;
    };
  };
  lease->worker_.emplace("holding the coordinator's lease", options.nats,
                         lease->names_.CoordinatorClient(), open);
  return lease;
}

Lease::~Lease() {
  worker_.reset();
  if (!held()) return;
  // If this fails, it lapses.
  OnNewConnection([](const NatsBucket& bucket) { return bucket.Purge(kLeaseKey); }).IgnoreError();
}

absl::StatusOr<NatsBucket> Lease::Open(Nats& nats) {
  RETURN_IF_ERROR(denial_);
  if (!ever_held_ && !has_model_) {
    ASSIGN_OR_RETURN(const int64_t deployed, DeployedVersion(nats, names_));
    if (deployed != 0) {
      return Deny(fmt::format(
          "the fleet {} serves model {}, and this state directory has none; check --state-dir, "
          "restore a backup, or give --model",
          options_.name, deployed));
    }
  }
  return nats.CreateBucket(names_.LeaseBucket(), options_.replicas, kLeaseLifetime);
}

absl::Status Lease::Deny(const std::string& why) {
  held_until_ = std::chrono::steady_clock::now();
  denied_ = true;
  denial_ = absl::AlreadyExistsError(why);
  return denial_;
}

absl::Status Lease::OnNewConnection(const std::function<absl::Status(const NatsBucket&)>& use) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Nats> nats,
                   Nats::Connect(options_.nats, names_.CoordinatorClient()));
  ASSIGN_OR_RETURN(const NatsBucket bucket, Open(*nats));
  return use(bucket);
}

absl::Status Lease::Renew(const NatsBucket& bucket) {
  const auto asked = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> seen, bucket.Get(kLeaseKey));
  // In a cluster any server may answer a read, even one that is behind.
  if (ever_held_ && seen && seen->value == predecessor_)
    return absl::UnavailableError("a server gave an old copy of the lease");
  // One from the same place is dead, or this one could not have locked the state directory. That is
  // believed only once, so that two containers which look alike do not take turns.
  if (seen && seen->value != holder_ && (ever_held_ || !seen->value.starts_with(place_))) {
    const std::string other = Printable(seen->value.substr(0, seen->value.find('\n')));
    if (ever_held_) {
      return Deny(fmt::format(
          "the coordinator at {} has taken the fleet over, so this one's state is out of date",
          other));
    }
    return Deny(fmt::format(
        "the fleet {} has a coordinator already, at {}; stop that one and start this one again, or "
        "choose another fleet.name. One that has died is forgotten after {} seconds",
        options_.name, other, kLeaseLifetime.count()));
  }
  RETURN_IF_ERROR(bucket.Replace(kLeaseKey, seen, holder_));
  if (seen && seen->value != holder_) predecessor_ = seen->value;
  ever_held_ = true;
  held_until_ = asked + kLeaseTrusted;
  return absl::OkStatus();
}

}  // namespace driftgate
