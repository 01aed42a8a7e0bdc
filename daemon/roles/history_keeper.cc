#include "daemon/roles/history_keeper.h"

#include <filesystem>

#include <spdlog/spdlog.h>

#include "daemon/roles/priority.h"
#include "lib/history/history_format.h"
#include "lib/history/outbox.h"

namespace driftgate {
namespace {

// A busy activity's pages are written once a round, so rounds are rare unless somebody searches.
constexpr int kSecondsBetweenRounds = 30;
constexpr int64_t kOutboxBytesOfARound = 8 << 20;
constexpr size_t kSummariesOfABatch = 25'000;
constexpr Duration kLongestCatchUp = std::chrono::seconds(10);

// The history leaves the last of the disk to incidents and labels.
absl::Status RequireRoomForHistory(const std::string& path) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(path, error);
  const uintmax_t reserve = std::min<uintmax_t>(256 << 20, disk.capacity / 20);
  if (error || disk.available >= reserve) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the history is not written while its disk is nearly full; free some space");
}

}  // namespace

HistoryKeeper::HistoryKeeper(std::string path, const HistoryOptions& options,
                             Coordinator& coordinator)
    : path_(std::move(path)),
      coordinator_(coordinator),
      options_(options),
      store_(Store::Open(path_, HistoryFormat())),
      problem_(MessageOf(store_.status())),
      thread_(std::bind_front(&HistoryKeeper::Run, this)) {}

void HistoryKeeper::Configure(const HistoryOptions& options) {
  const std::lock_guard lock(mutex_);
  options_ = options;
  wanted_ = true;
  changed_.notify_all();
}

absl::StatusOr<std::shared_ptr<Store>> HistoryKeeper::CurrentStore() {
  const std::lock_guard lock(mutex_);
  return store_;
}

std::pair<int64_t, int64_t> HistoryKeeper::Waiting() {
  std::pair<int64_t, int64_t> waiting;
  // The coordinator reports a failing store itself.
  coordinator_
      .Read([&](const Tables& tables, const Controller&) {
        const HistoryOutbox outbox(tables.db);
        waiting = {outbox.LastId(), outbox.Bytes()};
        return absl::OkStatus();
      })
      .IgnoreError();
  return waiting;
}

void HistoryKeeper::Run(const std::stop_token& stop) {
  LowerThreadPriority();
  std::string logged;
  for (int idle_seconds = 0; !stop.stop_requested(); ++idle_seconds) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, std::chrono::seconds(1), [this] { return wanted_; });
    const bool wanted = std::exchange(wanted_, false);
    lock.unlock();
    if (!wanted && idle_seconds < kSecondsBetweenRounds &&
        (!logged.empty() || Waiting().second < kOutboxBytesOfARound))
      continue;
    idle_seconds = 0;
    const std::string problem = MessageOf(Work(stop));
    if (std::exchange(logged, problem) != problem)
      spdlog::error("{}", problem.empty() ? "the history works again" : problem);
    lock.lock();
    problem_ = problem;
    ++rounds_;
    changed_.notify_all();
  }
}

absl::Status HistoryKeeper::Work(const std::stop_token& stop) {
  if (!CurrentStore().ok()) {
    absl::StatusOr<std::shared_ptr<Store>> opened = Store::Open(path_, HistoryFormat());
    const std::lock_guard lock(mutex_);
    store_ = std::move(opened);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, CurrentStore());
  const int64_t last = Waiting().first;
  for (int64_t added = 0; added < last && !stop.stop_requested();) {
    RETURN_IF_ERROR(Prune(*store, stop));
    ASSIGN_OR_RETURN(added, AddBatch(*store));
    if (added == 0) break;
    const std::lock_guard lock(mutex_);
    added_ = added;
    changed_.notify_all();
  }
  return Prune(*store, stop);
}

absl::StatusOr<int64_t> HistoryKeeper::AddBatch(Store& store) {
  RETURN_IF_ERROR(RequireRoomForHistory(path_));
  const std::lock_guard writing(writing_);
  int64_t mark = 0;
  RETURN_IF_ERROR(store.Read([&](const HistoryTable& history) {
    mark = history.Mark();
    return absl::OkStatus();
  }));
  HourTally tally;
  HistoryOutbox::Place place;
  RETURN_IF_ERROR(coordinator_.Read([&](const Tables& tables, const Controller&) {
    place = HistoryOutbox(tables.db).Read(mark, kSummariesOfABatch, tally);
    return absl::OkStatus();
  }));
  // If a power cut could still undo these entries, their flows would be read and added again.
  RETURN_IF_ERROR(
      coordinator_.Write([](Tables&) { return absl::OkStatus(); }, Durability::kSynced));

  const MachineTime now = MachineTime::Now();
  store.SetTime(now);
  GrowthLimit limit = limit_;
  RETURN_IF_ERROR(store.Transact([&](HistoryTable& history) {
    history.NoteProgress(place.mark, tally.lost_flows());
    history.Add(tally.Take(), limit, now.wall);
    return absl::OkStatus();
  }));
  limit_ = std::move(limit);
  RETURN_IF_ERROR(coordinator_.Write([&](Tables& tables) {
    HistoryOutbox(tables.db).RemoveThrough(place.id);
    return absl::OkStatus();
  }));
  return place.id;
}

absl::Status HistoryKeeper::Prune(Store& store, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const HistoryOptions options = options_;
  lock.unlock();
  for (bool pruned = true; pruned && !stop.stop_requested();) {
    const std::lock_guard writing(writing_);
    const MachineTime now = MachineTime::Now();
    store.SetTime(now);
    const auto prune = [&](HistoryTable& history) {
      pruned = history.PruneSome(options, now.wall);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(store.Transact(prune, Durability::kDeferred));
  }
  return absl::OkStatus();
}

std::optional<std::string> HistoryKeeper::CatchUp() {
  const int64_t last = Waiting().first;
  std::unique_lock lock(mutex_);
  if (added_ >= last) return std::nullopt;
  wanted_ = true;
  changed_.notify_all();
  const int64_t rounds = rounds_;
  changed_.wait_for(lock, kLongestCatchUp, [&] {
    return added_ >= last || paused_ || (rounds_ > rounds && !problem_.empty());
  });
  if (added_ >= last) return std::nullopt;
  const char* const cause = paused_ ? "a backup is under way" : "they are still being added";
  return "the latest flows are missing: " + (problem_.empty() ? cause : problem_);
}

absl::Status HistoryKeeper::Search(
    const std::function<absl::Status(const ActivitySearch&)>& search) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, CurrentStore());
  return store->Read(search);
}

HistoryKeeper::Pause::Pause(HistoryKeeper& keeper) : keeper_(keeper), writing_(keeper.writing_) {
  const std::lock_guard lock(keeper_.mutex_);
  keeper_.paused_ = true;
  keeper_.changed_.notify_all();
}

HistoryKeeper::Pause::~Pause() {
  const std::lock_guard lock(keeper_.mutex_);
  keeper_.paused_ = false;
}

absl::Status HistoryKeeper::Pause::BackUp(const std::string& to) const {
  ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, keeper_.CurrentStore());
  return store->BackUp(to);
}

v1::HistoryStatus HistoryKeeper::Describe() {
  v1::HistoryStatus status;
  const absl::StatusOr<std::shared_ptr<Store>> store = CurrentStore();
  const auto describe = [&](const HistoryTable& history) {
    status = history.Describe();
    return absl::OkStatus();
  };
  const absl::Status read = store.ok() ? (*store)->Read(describe) : store.status();
  status.set_bytes(Store::BytesOnDisk(path_));
  const std::lock_guard lock(mutex_);
  status.set_problem(read.ok() ? problem_ : MessageOf(read));
  return status;
}

}  // namespace driftgate
