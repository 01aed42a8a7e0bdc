#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lib/runtime/runtime.h"
#include "lib/study/trace.h"

namespace driftgate {

// A runtime on a temporary store that trains on the caller's thread, so a run depends on its input
// alone. Not thread-safe.
class OfflineLoop {
 public:
  // `source` must outlive the loop. `first` may be null.
  static absl::StatusOr<OfflineLoop> Start(const ControllerOptions& options,
                                           const RetentionOptions& retention,
                                           EvidenceSource& source, ModelPtr first,
                                           MemberTrainer train = TrainMember) {
    ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::OpenTemporary());
    ASSIGN_OR_RETURN(Runtime runtime, Runtime::Open(options, retention, *store, source));
    if (first)
      RETURN_IF_ERROR(runtime.Dispatch(Import{.model = std::move(first)}, Time()).status());
    return OfflineLoop(std::move(store), std::move(runtime), std::move(train));
  }

  // Whatever this window leads to is serving when the call returns.
  absl::Status Close(internal::Window window, Time now) {
    RETURN_IF_ERROR(
        Dispatch(WindowClosed{std::make_shared<const internal::Window>(std::move(window))}, now));
    return Dispatch(Tick{}, now);
  }

  // Oldest first.
  absl::StatusOr<std::vector<v1::Proposal>> Proposals() {
    std::vector<v1::Proposal> proposals;
    RETURN_IF_ERROR(store_->Transact([&](Tables& tables) {
      proposals = tables.registry.ListProposals(std::numeric_limits<int64_t>::max(),
                                                std::numeric_limits<int>::max());
      return absl::OkStatus();
    }));
    std::ranges::reverse(proposals);
    return proposals;
  }

  // Oldest first.
  const std::vector<Swap>& swaps() const { return swaps_; }
  const Controller& controller() const { return runtime_.controller(); }
  Store& store() { return *store_; }

 private:
  OfflineLoop(std::unique_ptr<Store> store, Runtime runtime, MemberTrainer train)
      : store_(std::move(store)), runtime_(std::move(runtime)), train_(std::move(train)) {}

  absl::Status Dispatch(Event event, Time now) {
    const int64_t before = controller().incumbent().version;
    ASSIGN_OR_RETURN(const Effects effects, runtime_.Dispatch(std::move(event), now));
    if (const int64_t after = controller().incumbent().version; after != before)
      swaps_.push_back({.window = controller().state().windows(), .rollback = after < before});
    for (const auto& job : effects.jobs) {
      RETURN_IF_ERROR(
          Dispatch(TrainingEnded{job->proposal_id, TrainChallenger(*job, train_)}, now));
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Store> store_;
  Runtime runtime_;
  MemberTrainer train_;
  std::vector<Swap> swaps_;
};

}  // namespace driftgate
