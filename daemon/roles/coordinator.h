#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "daemon/roles/window_backlog.h"
#include "driftgate/v1/model_service.pb.h"
#include "lib/config/settings.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/runtime.h"

namespace driftgate {

// Gives the runtime its thread, its clock and its workers. Thread-safe: changes are made in turn
// on that one thread, which never scores, trains or answers a query. On a fleet's sensor it gets no
// window, and only keeps the store.
class Coordinator {
 public:
  // Called on the coordinator's thread, once what they are given is stored.
  struct Hooks {
    std::function<void(const v1::Event&)> on_event;
    std::function<void(const Deployment&)> on_deployment;
  };

  // Opens the store at `path`, which the caller has locked, and picks up where it was left.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(const Settings& settings,
                                                            const std::string& path, Hooks hooks);
  // Waits for a running training, which cannot be cancelled. No call may
  // be under way.
  ~Coordinator();

  // What a fleet's sensor has sent. It is on disk when this returns. AlreadyExists means that it
  // was before, and InvalidArgument that it never will be.
  absl::Status Receive(internal::Window window);
  // Flows are taken to have stopped once this has been the same for a while.
  void NoteActivity(int64_t count) { activity_ = count; }

  // Runs `read` on the calling thread, with the store and the controller as they were at one
  // moment. It sees every change whose call has returned. It is not for a hook, or for a function
  // that another of these methods is running.
  using Reader = std::function<absl::Status(const Tables&, const Controller&)>;
  absl::Status Read(const Reader& read);
  // Writes a copy of the store to a new file, on the calling thread.
  absl::Status BackUp(const std::string& to) const { return store_->BackUp(to); }

  // Dispatches the operator action that `make` returns.
  using ActionMaker = std::function<absl::StatusOr<Event>(const Tables&, const Controller&)>;
  absl::StatusOr<v1::ActionResult> Act(const ActionMaker& make);
  absl::StatusOr<v1::ActionResult> Act(const Event& action);

  // Lets `change` store or retract labels. When this returns, they are on disk and the gate has
  // seen them.
  using LabelChange = std::function<absl::Status(Tables&, const Controller&, Time now)>;
  absl::Status Relabel(const LabelChange& change);

  // For what the controller has no part in.
  using Writer = std::function<absl::Status(Tables&)>;
  absl::Status Write(const Writer& write, Durability durability = Durability::kDeferred);

  // The windows of this daemon's own sensor, in one transaction with what `first` writes. With
  // `relabels`, that may have stored labels. Windows that the store fails to take go with the next
  // call.
  absl::Status AddWindows(std::vector<internal::Window> windows, const Writer& first, bool relabels,
                          Durability durability);

  // For such a change by a person: `change` makes it and says what it did, for an event in
  // `actor`'s name. Both are on disk when this returns.
  using UserChange = std::function<absl::StatusOr<std::string>(Tables&, Time now)>;
  absl::Status Record(const v1::Actor& actor, const UserChange& change);

  // The same for what happens by itself.
  absl::Status Announce(const std::string& news, const Writer& write = nullptr,
                        v1::EventKind kind = v1::EVENT_KIND_FLEET);

  // Restarts the controller under other options, or else changes nothing. Windows and the seed stay
  // as they were.
  absl::Status Reconfigure(const LoopOptions& options);

  // Its flows and alerts are those of closed windows.
  absl::StatusOr<v1::DaemonStatus> Status();
  // In one line. It waits for the coordinator's thread, and so shows that the thread is alive.
  std::string Summary();

  // Returns once there is an event after `sequence`, the time is up or StopWatching has been
  // called; false in the last case.
  bool AwaitEvent(int64_t sequence, Duration timeout);
  void StopWatching();

 private:
  Coordinator(const Settings& settings, std::unique_ptr<Store> store, Hooks hooks);

  template <typename Work>
  auto Call(Work work);
  // Reads the machine's clocks, and tells the store. The coordinator's thread has no other clock.
  Time Now();
  absl::StatusOr<Runtime> OpenRuntime(const LoopOptions& options, AnalystEvidence& analyst);
  absl::Status Resume(const Settings& settings);
  // `make` may write, in the event's transaction.
  absl::Status Tell(const std::function<absl::Status(Tables&, v1::Event&)>& make);
  void ScheduleTick();
  bool IsIdle();
  // For events that nobody waits for. Returns whether it was stored.
  bool Dispatch(Event event);
  void Apply(const absl::StatusOr<Effects>& effects);
  void Finish(TrainingEnded ended);
  void Tidy(Time now);
  // Keeps and logs the store's error, given the outcome of an attempt to write.
  void Note(const absl::Status& status);

  const std::unique_ptr<Store> store_;
  // For readers. The store's lock guards it: see Store::Transact and Store::Read.
  std::shared_ptr<const Controller> published_;

  // Used only on `thread_`.
  Hooks hooks_;
  RetentionOptions retention_;
  std::unique_ptr<AnalystEvidence> analyst_;
  std::unique_ptr<Runtime> runtime_;
  int64_t changes_at_error_ = 0;
  // Results that could not be stored yet.
  std::vector<TrainingEnded> unstored_;
  WindowBacklog backlog_;
  // The last label when the incumbent's health was recorded, and when the store was last pruned
  // thoroughly.
  int64_t health_label_ = 0;
  std::optional<std::chrono::steady_clock::time_point> pruned_;
  bool stopping_ = false;
  // The activity at the last tick, and for how many ticks it has stood there.
  int64_t activity_at_tick_ = 0;
  int quiet_ticks_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  // Guarded by `mutex_`.
  int64_t windows_lost_ = 0;
  std::string store_error_;
  LabelOptions label_options_;
  int64_t last_sequence_ = 0;
  bool watchable_ = true;

  std::atomic<int64_t> activity_ = 0;
  boost::asio::thread_pool thread_{1};
  boost::asio::thread_pool workers_;
  boost::asio::steady_timer timer_{thread_};
};

}  // namespace driftgate
