#include "daemon/roles/coordinator.h"

#include <future>

#include <spdlog/spdlog.h>
#include <boost/asio/post.hpp>

#include "daemon/roles/priority.h"
#include "lib/labels/label_status.h"
#include "lib/runtime/pruning.h"

namespace driftgate {
namespace {

constexpr auto kTickInterval = std::chrono::seconds(1);
constexpr auto kPruneInterval = std::chrono::hours(1);
// Flows have stopped once none has come for so many ticks.
constexpr int kIdleTicks = 5;

}  // namespace

template <typename Work>
auto Coordinator::Call(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  boost::asio::post(thread_, [this, task = std::move(task)]() mutable {
    // The work may read the wall clock itself, so the store must know of any jump.
    Now();
    task();
  });
  return result.get();
}

Coordinator::Coordinator(const Settings& settings, std::unique_ptr<Store> store, Hooks hooks)
    : store_(std::move(store)),
      hooks_(std::move(hooks)),
      retention_(settings.loop.retention),
      analyst_(
          std::make_unique<AnalystEvidence>(settings.loop.labels, settings.loop.controller.seed)),
      label_options_(settings.loop.labels),
      workers_(settings.daemon.workers) {}

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(const Settings& settings,
                                                                const std::string& path,
                                                                Hooks hooks) {
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(path));
  std::unique_ptr<Coordinator> coordinator(
      new Coordinator(settings, std::move(store), std::move(hooks)));
  RETURN_IF_ERROR(coordinator->Call([&] { return coordinator->Resume(settings); }));
  return coordinator;
}

Time Coordinator::Now() {
  const MachineTime now = MachineTime::Now();
  if (const Duration jump = store_->SetTime(now); jump != Duration()) {
    spdlog::info(
        "the clock has moved by {:+.0f} s, or the machine was off; budgets and retention do not "
        "count that",
        ToSeconds(jump));
  }
  return now.wall;
}

absl::StatusOr<Runtime> Coordinator::OpenRuntime(const LoopOptions& options,
                                                 AnalystEvidence& analyst) {
  ControllerOptions steering = options.controller;
  steering.beside_activity_learner = LearnerSettingsOf(options).enabled;
  ASSIGN_OR_RETURN(Runtime runtime, Runtime::Open(steering, options.retention, *store_, analyst));
  // So a reader that is told of a new incumbent finds it serving.
  runtime.Observe([this](const Controller& controller, const Effects& effects) {
    if (effects.deployment) hooks_.on_deployment(*effects.deployment);
    published_ = std::make_shared<const Controller>(controller);
  });
  return runtime;
}

absl::Status Coordinator::Resume(const Settings& settings) {
  LetScoringInterrupt();
  ASSIGN_OR_RETURN(Runtime runtime, OpenRuntime(settings.loop, *analyst_));
  runtime_ = std::make_unique<Runtime>(std::move(runtime));
  const Controller& controller = runtime_->controller();
  Event first = Started{};
  if (const std::string& file = settings.daemon.model; !file.empty() && controller.incumbent()) {
    spdlog::info("the state directory has an incumbent, so {} is not read", Printable(file));
  } else if (!file.empty()) {
    Import import;
    import.actor.set_name("driftgated");
    ASSIGN_OR_RETURN(import.model, Model::FromFile(file));
    first = std::move(import);
  }
  const absl::StatusOr<Effects> effects = runtime_->Dispatch(std::move(first), Now());
  RETURN_IF_ERROR(effects.status());
  Apply(effects);
  ScheduleTick();
  return absl::OkStatus();
}

absl::Status Coordinator::Reconfigure(const LoopOptions& options) {
  return Call([&]() -> absl::Status {
    auto analyst = std::make_unique<AnalystEvidence>(options.labels, options.controller.seed);
    ASSIGN_OR_RETURN(Runtime runtime, OpenRuntime(options, *analyst));
    const absl::StatusOr<Effects> effects = runtime.Dispatch(Started{}, Now());
    RETURN_IF_ERROR(effects.status());
    runtime_ = std::make_unique<Runtime>(std::move(runtime));
    analyst_ = std::move(analyst);
    retention_ = options.retention;
    Apply(effects);
    const std::lock_guard lock(mutex_);
    label_options_ = options.labels;
    return absl::OkStatus();
  });
}

Coordinator::~Coordinator() {
  Call([this] {
    stopping_ = true;
    timer_.cancel();
  });
  workers_.join();
  thread_.join();
}

void Coordinator::ScheduleTick() {
  timer_.expires_after(kTickInterval);
  timer_.async_wait([this](const boost::system::error_code&) {
    if (stopping_) return;
    for (TrainingEnded& ended : std::exchange(unstored_, {})) Finish(std::move(ended));
    Dispatch(Tick{.idle = IsIdle()});
    Tidy(Now());
    ScheduleTick();
  });
}

void Coordinator::Tidy(Time now) {
  const Controller& controller = runtime_->controller();
  int64_t last_label = 0;
  const auto tidy = [&](Tables& tables) {
    PruneHistory(retention_, controller.state(), tables, now);
    last_label = tables.labels.LastSequence();
    if (last_label != health_label_) RecordHealth(tables, ServedBy(controller));
    return absl::OkStatus();
  };
  const absl::Status tidied = store_->Transact(tidy, Durability::kDeferred);
  Note(tidied);
  if (!tidied.ok()) return;
  health_label_ = last_label;

  if (pruned_ && std::chrono::steady_clock::now() - *pruned_ < kPruneInterval) return;
  pruned_ = std::chrono::steady_clock::now();
  Note(runtime_->Prune(now));
}

void Coordinator::Finish(TrainingEnded ended) {
  const absl::StatusOr<Effects> effects = runtime_->Dispatch(ended, Now());
  Apply(effects);
  if (IsStoreFailure(effects.status())) unstored_.push_back(std::move(ended));
}

void Coordinator::Note(const absl::Status& status) {
  // A transaction that succeeds may have written nothing, and so proves nothing.
  if (status.ok() && store_->changes() == changes_at_error_) return;
  if (!status.ok() && !IsStoreFailure(status)) return;
  changes_at_error_ = store_->changes();
  const std::string error = MessageOf(status);
  if (const std::lock_guard lock(mutex_); std::exchange(store_error_, error) == error) return;
  spdlog::error("{}", status.ok() ? "the state store works again" : error);
}

bool Coordinator::IsIdle() {
  const int64_t flows = activity_;
  quiet_ticks_ =
      std::exchange(activity_at_tick_, flows) == flows ? std::min(quiet_ticks_ + 1, kIdleTicks) : 0;
  return quiet_ticks_ == kIdleTicks;
}

absl::Status Coordinator::AddWindows(std::vector<internal::Window> windows, const Writer& first,
                                     bool relabels, Durability durability) {
  return Call([&] {
    for (internal::Window& window : windows) {
      spdlog::debug("window of {} flows and {} alerts", window.flows(), window.alerts());
      if (runtime_->controller().incumbent()) window.clear_schema();
      backlog_.Add(std::move(window));
    }
    const absl::Status status = backlog_.Store([&](std::vector<Event> events) -> absl::Status {
      if (relabels) events.emplace_back(LabelsArrived{});
      if (events.empty()) {
        const absl::Status written = store_->Transact(first, durability);
        Note(written);
        return written;
      }
      const absl::StatusOr<Effects> effects =
          runtime_->DispatchAll(std::move(events), Now(), first, durability);
      Apply(effects);
      return effects.ok() ? absl::OkStatus() : effects.status();
    });
    const std::lock_guard lock(mutex_);
    windows_lost_ = backlog_.lost();
    return status;
  });
}

absl::Status Coordinator::Receive(internal::Window window) {
  return Call([&] {
    const absl::StatusOr<Effects> effects = runtime_->Receive(std::move(window), Now());
    Apply(effects);
    return effects.ok() ? absl::OkStatus() : effects.status();
  });
}

bool Coordinator::Dispatch(Event event) {
  const absl::StatusOr<Effects> effects = runtime_->Dispatch(std::move(event), Now());
  Apply(effects);
  return effects.ok();
}

void Coordinator::Apply(const absl::StatusOr<Effects>& effects) {
  Note(effects.status());
  if (!effects.ok()) return;
  for (const auto& job : effects->jobs) {
    // One that is not started now is started again after the restart.
    if (stopping_) break;
    boost::asio::post(workers_, [this, job] {
      LowerThreadPriority();
      TrainingEnded ended{job->proposal_id, TrainChallenger(*job)};
      boost::asio::post(thread_,
                        [this, ended = std::move(ended)]() mutable { Finish(std::move(ended)); });
    });
  }
  if (effects->events.empty()) return;
  for (const v1::Event& event : effects->events) hooks_.on_event(event);
  const std::lock_guard lock(mutex_);
  last_sequence_ = effects->events.back().sequence();
  changed_.notify_all();
}

absl::Status Coordinator::Read(const Reader& read) {
  std::shared_ptr<const Controller> controller;
  return store_->Read([&](const Tables& tables) { return read(tables, *controller); },
                      [&] { controller = published_; });
}

absl::StatusOr<v1::ActionResult> Coordinator::Act(const ActionMaker& make) {
  return Call([&]() -> absl::StatusOr<v1::ActionResult> {
    Event action;
    RETURN_IF_ERROR(store_->Transact([&](const Tables& tables) -> absl::Status {
      ASSIGN_OR_RETURN(action, make(tables, runtime_->controller()));
      return absl::OkStatus();
    }));
    const absl::StatusOr<Effects> effects = runtime_->Dispatch(std::move(action), Now());
    Apply(effects);
    RETURN_IF_ERROR(effects.status());
    v1::ActionResult result;
    result.mutable_events()->Add(effects->events.begin(), effects->events.end());
    result.set_incumbent_version(runtime_->controller().incumbent().version);
    return result;
  });
}

absl::StatusOr<v1::ActionResult> Coordinator::Act(const Event& action) {
  return Act([&](const Tables&, const Controller&) { return action; });
}

absl::Status Coordinator::Relabel(const LabelChange& change) {
  return Call([&] {
    const Time now = Now();
    const absl::StatusOr<Effects> effects = runtime_->Relabel(
        [&](Tables& tables) { return change(tables, runtime_->controller(), now); }, now);
    Apply(effects);
    return effects.ok() ? absl::OkStatus() : effects.status();
  });
}

absl::Status Coordinator::Write(const Writer& write, Durability durability) {
  return Call([&] {
    const absl::Status status = store_->Transact(write, durability);
    Note(status);
    return status;
  });
}

absl::Status Coordinator::Record(const v1::Actor& actor, const UserChange& change) {
  return Tell([&](Tables& tables, v1::Event& event) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string did, change(tables, FromProto(event.time())));
    event.set_kind(v1::EVENT_KIND_OPERATOR_ACTION);
    event.set_message(DescribeAction(actor, did));
    *event.mutable_actor() = actor;
    return absl::OkStatus();
  });
}

absl::Status Coordinator::Announce(const std::string& news, const Writer& write,
                                   v1::EventKind kind) {
  return Tell([&](Tables& tables, v1::Event& event) {
    event.set_kind(kind);
    event.set_message(news);
    return write ? write(tables) : absl::OkStatus();
  });
}

absl::Status Coordinator::Tell(const std::function<absl::Status(Tables&, v1::Event&)>& make) {
  return Call([&] {
    Effects effects;
    const absl::Status status = store_->Transact([&](Tables& tables) -> absl::Status {
      v1::Event& event = effects.events.emplace_back();
      *event.mutable_time() = ToProto(Now());
      event.set_incumbent_version(runtime_->controller().incumbent().version);
      RETURN_IF_ERROR(make(tables, event));
      tables.events.Append(event);
      return absl::OkStatus();
    });
    Apply(status.ok() ? absl::StatusOr<Effects>(effects) : status);
    return status;
  });
}

std::string Coordinator::Summary() {
  return Call([&] {
    const Controller& controller = runtime_->controller();
    const int64_t version = controller.incumbent().version;
    const std::lock_guard lock(mutex_);
    return fmt::format(
        "{}; {}", version == 0 ? "No model" : fmt::format("Serving model {}", version),
        store_error_.empty() ? "waiting for " + controller.Describe().waiting_for() : store_error_);
  });
}

absl::StatusOr<v1::DaemonStatus> Coordinator::Status() {
  v1::DaemonStatus status;
  RETURN_IF_ERROR(Read([&](const Tables& tables, const Controller& controller) -> absl::Status {
    status = controller.Describe();
    std::unique_lock lock(mutex_);
    const LabelOptions label_options = label_options_;
    status.set_windows_lost(windows_lost_);
    status.set_store_error(store_error_);
    lock.unlock();
    *status.mutable_incidents() = tables.incidents.CountActive();
    DescribeLabels(tables, ServedBy(controller), label_options, WallTime(), status);
    status.set_release(DRIFTGATE_VERSION);
    if (!controller.incumbent()) return absl::OkStatus();
    ASSIGN_OR_RETURN(*status.mutable_incumbent(),
                     tables.registry.ModelInfo(controller.incumbent().version));
    status.mutable_incumbent()->set_serving(true);
    return absl::OkStatus();
  }));
  return status;
}

bool Coordinator::AwaitEvent(int64_t sequence, Duration timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return last_sequence_ > sequence || !watchable_; });
  return watchable_;
}

void Coordinator::StopWatching() {
  const std::lock_guard lock(mutex_);
  watchable_ = false;
  changed_.notify_all();
}

}  // namespace driftgate
