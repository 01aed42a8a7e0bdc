#include "daemon/daemon.h"

#include <filesystem>
#include <random>

#include <spdlog/spdlog.h>

#include "daemon/api/listeners.h"
#include "daemon/fleet/coordinator_link.h"
#include "daemon/fleet/sensor_link.h"
#include "daemon/roles/history_keeper.h"
#include "daemon/roles/intel_keeper.h"
#include "daemon/roles/learner_keeper.h"
#include "lib/base/state_files.h"
#include "lib/base/text.h"
#include "lib/fleet/split_sweeps.h"
#include "lib/history/outbox.h"
#include "lib/labels/bulk_labels.h"

namespace driftgate {
namespace {

// Of activities, in each checkpoint. One takes about 500 bytes.
constexpr size_t kSamplesOfALoneDaemon = 256;
constexpr size_t kSamplesOverALink = 16;

bool IsIn(std::string_view key, std::initializer_list<std::string_view> sections) {
  return std::ranges::count(sections, key.substr(0, key.find('.'))) > 0;
}

bool SteersTheLoop(std::string_view key) {
  return IsIn(key, {"policy", "monitor", "learner", "drift", "training", "gate", "veto", "labels",
                    "retention"});
}

bool SteersTheService(std::string_view key) {
  return IsIn(key, {"log_level", "api", "alerts", "events", "incidents", "problems"}) ||
         key == "network.assets" || key == "network.owners" || key.starts_with("history.max") ||
         key.starts_with("fleet.canar");
}

// Random rather than counted, so that flow ids differ even after a restore from an old copy.
std::string NewRunName(const FleetOptions& fleet) {
  std::random_device entropy;
  const std::string run = fmt::format("r{:08x}{:04x}", entropy(), entropy() & 0xffff);
  return fleet.role() == v1::DAEMON_ROLE_SENSOR ? SensorRun(fleet.sensor, run) : run;
}

// Whether flows make up activities, and no flow model has been trained or is on its way.
bool LeavesAllToTheLearner(const v1::DaemonStatus& status) {
  const v1::DetectionStatus& seen = status.detection();
  return status.learning().enabled() && !status.frozen() && !status.has_proposal() &&
         (!status.has_incumbent() || status.incumbent().manifest().learner() == kNoveltyLearner) &&
         seen.outbound_flows() + seen.inbound_flows() + seen.internal_flows() > 0;
}

absl::Status CheckRole(const Settings& settings, bool has_sources) {
  const v1::DaemonRole role = settings.fleet.role();
  if (role == v1::DAEMON_ROLE_SENSOR && !settings.daemon.model.empty())
    return InvalidArgument("a sensor gets its models from the coordinator; give `model` to that");
  if (role == v1::DAEMON_ROLE_COORDINATOR && has_sources)
    return InvalidArgument("a coordinator scores no flows; give its sources to a sensor");
  return CheckFleetOptions(settings.fleet);
}

}  // namespace

absl::Status CheckSettings(const Settings& settings) {
  RETURN_IF_ERROR(Listeners::CheckSettings(settings));
  ASSIGN_OR_RETURN(const std::vector<SourcePlan> plans, PlanSources(settings));
  RETURN_IF_ERROR(CheckRole(settings, !plans.empty()));
  RETURN_IF_ERROR(LoadDirectory(settings.detection).status());
  if (settings.daemon.model.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ModelPtr model, Model::FromFile(settings.daemon.model));
  return CheckSourcesFit(settings, model->schema());
}

Daemon::Daemon(Settings settings)
    : settings_(std::move(settings)),
      store_path_(settings_.daemon.state_dir + "/state.db"),
      role_(settings_.fleet.role()),
      access_(role_),
      sensor_(settings_.loop.window,
              role_ == v1::DAEMON_ROLE_COORDINATOR ? SplitSweeps::Watching(settings_.detection)
                                                   : settings_.detection,
              NewRunName(settings_.fleet), settings_.loop.controller.seed) {}

absl::Status Daemon::Lock(const std::string& socket_path) {
  const std::string& directory = settings_.daemon.state_dir;
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    return FailedPrecondition(
        "cannot create the state directory {}: {}; choose another with --state-dir",
        Printable(directory), error.message());
  }
  ASSIGN_OR_RETURN(state_lock_, At("the state directory " + Printable(directory),
                                   LockFile(directory + "/lock")));
  // Listening replaces whatever socket is there, even another daemon's.
  ASSIGN_OR_RETURN(socket_lock_,
                   At("the socket " + Printable(socket_path), LockFile(socket_path + ".lock")));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Settings& settings) {
  ASSIGN_OR_RETURN(const ApiAddresses addresses, ApiAddresses::Of(settings));
  RETURN_IF_ERROR(Listeners::CheckSettings(settings));
  std::unique_ptr<Daemon> daemon(new Daemon(settings));
  Settings reading = settings;
  reading.input.sightings = true;
  ASSIGN_OR_RETURN(std::vector<SourcePlan> plans, PlanSources(reading));
  RETURN_IF_ERROR(CheckRole(settings, !plans.empty()));
  ASSIGN_OR_RETURN(const auto directory, LoadDirectory(settings.detection));
  RETURN_IF_ERROR(daemon->Lock(addresses.socket_path));
  daemon->address_ = UnixAddress(addresses.socket_path);
  daemon->Configure();
  daemon->sensor_.SetDirectory(directory);
  RETURN_IF_ERROR(daemon->StartHalves());
  daemon->intel_ = std::make_unique<IntelKeeper>(settings.detection.home, *daemon->coordinator_,
                                                 daemon->sensor_);
  daemon->intel_->SetDirectory(directory);
  daemon->intel_->Tick(WallTime());
  RETURN_IF_ERROR(daemon->StartServing(addresses, std::move(plans)));
  return daemon;
}

absl::Status Daemon::StartHalves() {
  Coordinator::Hooks hooks;
  hooks.on_event = [this](const v1::Event& event) {
    spdlog::info("{}", event.message());
    outputs_.Write(event);
  };
  hooks.on_deployment = [this](const Deployment& deployment) { sensor_.Deploy(deployment); };
  ASSIGN_OR_RETURN(coordinator_, Coordinator::Start(settings_, store_path_, std::move(hooks)));
  RETURN_IF_ERROR(coordinator_->Read([&](const Tables&, const Controller& controller) {
    if (controller.schema() == nullptr) return absl::OkStatus();
    sensor_.Adopt(*controller.schema());
    if (role_ != v1::DAEMON_ROLE_SENSOR) return absl::OkStatus();
    return FailedPrecondition(
        "the state directory {} has windows or models of its own, so it suits a coordinator; give "
        "the sensor an empty one",
        Printable(settings_.daemon.state_dir));
  }));
  ASSIGN_OR_RETURN(incidents_, IncidentKeeper::Start(settings_.incidents, *coordinator_, outputs_));
  if (role_ != v1::DAEMON_ROLE_COORDINATOR) {
    if (settings_.history.record) sensor_.RecordHistory();
    sensor_.KeepSamples(role_ == v1::DAEMON_ROLE_SENSOR ? kSamplesOverALink
                                                        : kSamplesOfALoneDaemon);
  }
  // A sensor's suppressions come with its deployment.
  if (role_ != v1::DAEMON_ROLE_SENSOR) {
    RETURN_IF_ERROR(EnforceSuppressions(*coordinator_, sensor_));
    ASSIGN_OR_RETURN(learner_, LearnerKeeper::Start(settings_, *coordinator_, sensor_));
    history_ = std::make_unique<HistoryKeeper>(settings_.daemon.state_dir + "/" + kHistoryFile,
                                               settings_.history, *coordinator_);
  }

  if (role_ == v1::DAEMON_ROLE_SENSOR) {
    ASSIGN_OR_RETURN(sensor_link_, SensorLink::Start(settings_, *coordinator_, sensor_));
  } else if (role_ == v1::DAEMON_ROLE_COORDINATOR) {
    const bool has_model = sensor_.deployment().incumbent.version != 0;
    ASSIGN_OR_RETURN(lease_, Lease::Take(settings_.fleet, settings_.daemon.state_dir, has_model));
    const auto sweeps = std::make_shared<SplitSweeps>(sensor_, settings_.detection);
    const auto receive = [this, sweeps](internal::Findings& findings, const std::string& sensor) {
      sweeps->Find(findings, sensor, WallTime());
      RETURN_IF_ERROR(incidents_->Receive(findings, sensor));
      learner_->Observe(findings);
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(coordinator_link_,
                     CoordinatorLink::Start(settings_, *lease_, *coordinator_, receive));
  }
  return StartCheckpoints();
}

absl::Status Daemon::StartCheckpoints() {
  internal::Unfinished unfinished;
  RETURN_IF_ERROR(coordinator_->Read([&](const Tables& tables, const Controller&) {
    const CheckpointTable stored(tables.db);
    unfinished = stored.Unfinished();
    return coordinator_link_ ? absl::OkStatus() : sensor_.Restore(stored);
  }));
  if (unfinished.has_window() || !unfinished.findings().alerts().empty()) {
    Checkpoint finishing = Checkpointer::Finishing(std::move(unfinished), sensor_);
    RETURN_IF_ERROR(Keep(finishing, Durability::kSynced));
  }
  if (coordinator_link_) return absl::OkStatus();
  checkpointer_ = std::make_unique<Checkpointer>(sensor_, std::bind_front(&Daemon::Keep, this));
  return coordinator_->Read([&](const Tables&, const Controller& controller) {
    flows_before_ = controller.state().flows();
    alerts_before_ = controller.state().alerts();
    if (controller.schema() != nullptr) sensor_.Adopt(*controller.schema());
    return absl::OkStatus();
  });
}

absl::Status Daemon::Keep(Checkpoint& checkpoint, Durability durability) {
  internal::Findings& findings = checkpoint.findings;
  // A fleet's sensor writes its own groups of alerts, and leaves the rest to its coordinator.
  internal::Findings groups;
  if (sensor_link_) {
    for (v1::Alert& alert : *findings.mutable_alerts()) alert.set_sensor(sensor_link_->name());
    *groups.mutable_alerts() = findings.alerts();
    for (internal::Window& window : checkpoint.windows) {
      if (!window.has_schema()) *window.mutable_schema() = *sensor_.schema();
    }
  }
  if (learner_) learner_->Observe(findings);
  const bool relabels = !sensor_link_ && !findings.hits().empty();
  const auto transaction = [&](const Coordinator::Writer& write_findings) {
    const auto first = [&](Tables& tables) -> absl::Status {
      CheckpointTable(tables.db).Put(checkpoint);
      if (!sensor_link_)
        HistoryOutbox(tables.db).Add(findings.history(), findings.run(), findings.number());
      if (relabels) {
        v1::SubmitSignatureHitsRequest hits;
        *hits.mutable_hits() = findings.hits();
        RETURN_IF_ERROR(JoinSignatureHits(hits, tables, WallTime()).status());
      }
      return write_findings(tables);
    };
    if (sensor_link_) return sensor_link_->uplink().Add(checkpoint, first, durability);
    return coordinator_->AddWindows(std::move(checkpoint.windows), first, relabels, durability);
  };
  return incidents_->Add(sensor_link_ ? groups : findings, transaction, /*comes_again=*/false);
}

absl::Status Daemon::StartServing(const ApiAddresses& addresses, std::vector<SourcePlan> plans) {
  const auto sync = [this] { return checkpointer_->Sync(); };
  const Backend backend{access_,
                        *intel_,
                        *coordinator_,
                        *incidents_,
                        sensor_,
                        checkpointer_.get(),
                        std::bind_front(&Daemon::Status, this),
                        store_path_,
                        history_.get(),
                        learner_.get()};
  RETURN_IF_ERROR(EnforceTokens(backend));
  if (!plans.empty() && sensor_.schema() == nullptr) {
    ASSIGN_OR_RETURN(first_schema_, FirstSchema(settings_));
    OfferFirstSchema();
  }
  sources_ = std::make_unique<Sources>(std::move(plans), settings_, sensor_, sync);

  // No status is given until the addresses are known.
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(listeners_,
                   Listeners::Start(addresses, settings_.service, backend, sources_->grpc()));
  grpc_address_ = listeners_->grpc_address();
  http_address_ = listeners_->http_address();
  return absl::OkStatus();
}

Daemon::~Daemon() {
  if (!coordinator_) return;
  coordinator_->StopWatching();
  listeners_.reset();
  sources_.reset();
  checkpointer_.reset();
}

void Daemon::Configure() {
  outputs_.Configure(settings_.service);
  checkup_.Configure(settings_);
  access_.SetLimits(settings_.service.limits);
  if (incidents_) incidents_->Configure(settings_.incidents);
  if (learner_) learner_->Configure(settings_.loop);
  if (history_) history_->Configure(settings_.history);
  sensor_.SetAlertSpan(settings_.service.alert_span);
  if (coordinator_link_) coordinator_link_->SetRolloutOptions(settings_.fleet.rollout);
}

// A new sensor waits to hear whether its fleet has features already.
void Daemon::OfferFirstSchema() {
  if (first_schema_ && (!sensor_link_ || sensor_link_->has_order())) sensor_.Adopt(*first_schema_);
}

absl::Status Daemon::Reload(const Settings& next) {
  RETURN_IF_ERROR(CheckFleetOptions(next.fleet));
  ASSIGN_OR_RETURN(const auto directory, LoadDirectory(next.detection));
  Settings taken = settings_;
  std::vector<std::string> applied = taken.Take(next, SteersTheLoop);
  if (!applied.empty()) RETURN_IF_ERROR(coordinator_->Reconfigure(taken.loop));
  std::ranges::move(taken.Take(next, SteersTheService), std::back_inserter(applied));
  settings_ = taken;
  intel_->SetDirectory(directory);
  Configure();
  listeners_->RenewCertificate();

  std::vector<std::string> left = taken.Take(next, [](std::string_view) { return true; });
  spdlog::info("reloaded: {}", applied.empty() ? "no setting was applied"
                                               : "applied " + absl::StrJoin(applied, ", "));
  if (!left.empty()) spdlog::warn("these need a restart: {}", absl::StrJoin(left, ", "));
  spdlog::set_level(spdlog::level::from_str(settings_.daemon.log_level));
  const std::lock_guard lock(mutex_);
  needs_restart_ = std::move(left);
  return absl::OkStatus();
}

absl::StatusOr<v1::DaemonStatus> Daemon::Status() {
  ASSIGN_OR_RETURN(v1::DaemonStatus status, coordinator_->Status());
  status.set_role(role_);
  if (coordinator_link_) {
    RETURN_IF_ERROR(coordinator_link_->Describe(WallTime(), status));
  } else {
    // With the window that is still open.
    status.set_flows(flows_before_ + sensor_.flows());
    status.set_alerts(alerts_before_ + sensor_.alerts());
    if (!status.has_schema() && sensor_.schema() != nullptr)
      *status.mutable_schema() = *sensor_.schema();
    *status.mutable_detection() = sensor_.DescribeDetection();
    sources_->Describe(WallTime(), status);
  }
  if (sensor_link_) sensor_link_->Describe(status);
  if (learner_) *status.mutable_learning() = learner_->Describe();
  if (LeavesAllToTheLearner(status)) {
    status.set_waiting_for(status.open_label_requests() > 0
                               ? "answers to " + Counted(status.open_label_requests(), "question")
                               : status.learning().waiting_for());
  }
  if (history_) *status.mutable_history() = history_->Describe();
  outputs_.Describe(status);
  status.set_store_bytes(Store::BytesOnDisk(store_path_));
  std::unique_lock lock(mutex_);
  status.set_grpc_address(grpc_address_);
  status.set_http_address(http_address_);
  status.mutable_needs_restart()->Add(needs_restart_.begin(), needs_restart_.end());
  lock.unlock();
  RETURN_IF_ERROR(checkup_.Describe(*coordinator_, *sources_, status));
  return status;
}

std::string Daemon::Summary() {
  if (!sensor_link_) return coordinator_->Summary();
  const absl::StatusOr<v1::DaemonStatus> status = Status();
  if (!status.ok()) return MessageOf(status.status());
  const int64_t version = status->incumbent().version();
  const std::string& problem = status->fleet().problem();
  return fmt::format("{}; {}", version == 0 ? "No model" : fmt::format("Serving model {}", version),
                     problem.empty() ? "waiting for " + status->waiting_for() : problem);
}

absl::Status Daemon::CheckListeners() { return listeners_->Check(); }

void Daemon::Tick(Time now) {
  listeners_->RenewCertificate();
  incidents_->Tick(now);
  intel_->Tick(now);
  // The coordinator reports a failing store itself.
  if (learner_) learner_->Step().IgnoreError();
  if (coordinator_link_) {
    access_.SetStandingBy(lease_->denied());
    coordinator_->NoteActivity(coordinator_link_->Activity());
    return;
  }
  OfferFirstSchema();
  sources_->Tick(now);
  sensor_.Tick(now);
  coordinator_->NoteActivity(sensor_.flows());
  if (!sensor_link_) return;
  if (const absl::StatusOr<v1::DaemonStatus> status = Status(); status.ok())
    sensor_link_->Report(*status);
}

}  // namespace driftgate
