#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "daemon/roles/coordinator.h"
#include "lib/history/activity_search.h"
#include "lib/history/history_table.h"

namespace driftgate {

// The history's one writer. On a thread of its own, it moves summaries from the state store's
// outbox to history.db, and prunes that. Nothing that detects ever waits for it, and a history that
// cannot be opened or written is only a problem in the status. Thread-safe.
class HistoryKeeper {
 public:
  // `coordinator` must outlive it.
  HistoryKeeper(std::string path, const HistoryOptions& options, Coordinator& coordinator);

  void Configure(const HistoryOptions& options);

  // Waits a few seconds at most for what is in the outbox now to be added. Returns why it was not.
  std::optional<std::string> CatchUp();
  // On the calling thread, beside the writer.
  absl::Status Search(const std::function<absl::Status(const ActivitySearch&)>& search);

  // While it is held, the history stays as it is. So a copy of the state store and one of the
  // history, both made meanwhile, have each flow once between them.
  class Pause {
   public:
    explicit Pause(HistoryKeeper& keeper);
    Pause(const Pause&) = delete;
    ~Pause();

    absl::Status BackUp(const std::string& to) const;

   private:
    HistoryKeeper& keeper_;
    std::unique_lock<std::mutex> writing_;
  };

  v1::HistoryStatus Describe();

 private:
  absl::StatusOr<std::shared_ptr<Store>> CurrentStore();
  // The outbox's last id, and its size.
  std::pair<int64_t, int64_t> Waiting();

  // These are for `thread_`.
  void Run(const std::stop_token& stop);
  absl::Status Work(const std::stop_token& stop);
  // Returns the id up to which the outbox is now empty, or 0 if it was empty already.
  absl::StatusOr<int64_t> AddBatch(Store& store);
  absl::Status Prune(Store& store, const std::stop_token& stop);

  const std::string path_;
  Coordinator& coordinator_;
  GrowthLimit limit_;
  // Held for each write to the history.
  std::mutex writing_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // Guarded by `mutex_`.
  HistoryOptions options_;
  absl::StatusOr<std::shared_ptr<Store>> store_;
  std::string problem_;
  bool paused_ = false;
  // Whether a search is waiting, and the last id of the outbox that has been added.
  bool wanted_ = true;
  int64_t added_ = 0;
  // How often the writer has ended its work, with or without success.
  int64_t rounds_ = 0;

  std::jthread thread_;
};

}  // namespace driftgate
