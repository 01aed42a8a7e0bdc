// A daemon without threads or clocks. The runtime, store and sensor are the real ones; when a
// window, a training result or an answer arrives, and whether the disk works, is up to the caller.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include <sqlite3.h>

#include "lib/labels/answers.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/runtime.h"
#include "lib/sensor/sensor.h"
#include "tests/support/loop.h"

namespace driftgate {

// Cheap enough to train thousands of times.
inline ControllerOptions TinyOptions(const std::string& policy) {
  ControllerOptions options = SmallOptions();
  options.policy = policy;
  options.monitor = {.sample_flows = 32,
                     .reference_flows = 32,
                     .calibration_windows = 3,
                     .alarms = 1,
                     .cooldown_windows = 1,
                     .labels_per_window = 4};
  options.training.per_class = 16;
  options.training.fresh_labels = 8;
  options.training.validation_labels = 4;
  options.training.chosen_labels = 6;
  options.training.novelty_windows = 2;
  options.gate.probe_size = 8;
  options.gate.probe_cap = 12;
  options.gate.block = 4;
  options.gate.label_cap = 8;
  options.gate.shadow_flows = 32;
  options.gate.deferral_windows = 2;
  return options;
}

inline ModelPtr TinyModel(Regime regime) {
  Random random(1, "tiny model");
  EvidenceCollector collector(16, 32, 1);
  collector.Add(MakeFlows(regime, 96, random));
  return TrainFirstModel(TestSchema(), std::move(collector).Finish(), {"svm"}, 1).value();
}

// The test schema without the feature that tells nothing.
inline v1::FeatureSchema NarrowSchema() {
  v1::FeatureSchema schema = TestSchema();
  schema.mutable_numbers()->RemoveLast();
  return schema;
}

class SimulatedDaemon {
 public:
  static constexpr int kWindowFlows = 32;

  // `flows` seeds the traffic.
  explicit SimulatedDaemon(uint64_t flows) : random_(flows, "flows") {
    // SQLite shows each new connection to its extensions, and the store shows its own to nobody.
    static sqlite3* opened = nullptr;
    const auto note = reinterpret_cast<void (*)()>(+[](sqlite3* db, char**, const void*) {
      opened = db;
      return SQLITE_OK;
    });
    sqlite3_auto_extension(note);
    store_ = Store::OpenTemporary().value();
    sqlite3_cancel_auto_extension(note);
    sqlite3_commit_hook(
        opened, [](void* fails) { return *static_cast<bool*>(fails) ? 1 : 0; }, &disk_fails);
  }

  // As after a crash, with the present options: the open and the queued windows are lost. Training
  // jobs are not, so that their results can come late.
  void Restart() {
    analyst_.emplace(labels, options.seed);
    runtime_ = Runtime::Open(options, retention, *store_, *analyst_).value();
    windows.clear();
    sensor_.emplace(WindowOptions{.flows = kWindowFlows, .span = {}}, DetectionOptions(),
                    fmt::format("run{}", ++runs_), options.seed);
    sensor_->Adopt(controller().schema() != nullptr ? *controller().schema() : TestSchema());
    // A daemon that cannot write at its start exits, and is started again.
    if (Dispatch(Started{}).ok()) return;
    Require(std::exchange(disk_fails, false), "only the disk keeps a daemon from starting");
    Restart();
  }

  absl::Status Apply(const absl::StatusOr<Effects>& effects) {
    RETURN_IF_ERROR(effects.status());
    if (effects->deployment) sensor_->Deploy(*effects->deployment);
    jobs.insert(jobs.end(), effects->jobs.begin(), effects->jobs.end());
    return absl::OkStatus();
  }
  absl::Status Dispatch(Event event) { return Apply(runtime_->Dispatch(std::move(event), now)); }
  absl::Status Relabel(const std::function<absl::Status(Tables&)>& change) {
    return Apply(runtime_->Relabel(change, now));
  }

  // Attacks go to port 666, so that a rule can find them.
  void Score(Regime regime, size_t count, bool with_labels = false) {
    const FlowBatch made = MakeFlows(regime, count, random_);
    FlowBatch batch(*sensor_->schema());
    for (size_t row = 0; row < count; ++row) {
      batch.Add();
      std::ranges::copy(made.features().numbers[row].first(batch.numbers(row).size()),
                        batch.numbers(row).begin());
      batch.SetText(row, 0, made.texts(row)[0]);
      const v1::Label label = made.record(row).label;
      batch.record(row) = {.dest_port = label == v1::LABEL_ATTACK ? 666 : 80,
                           .start = now,
                           .label = with_labels ? label : v1::LABEL_UNSPECIFIED};
    }
    BatchVerdicts verdicts;
    sensor_->Score(batch, {}, now, verdicts);
    Checkpoint checkpoint = sensor_->TakeCheckpoint({}, now).value();
    for (internal::Window& window : checkpoint.windows)
      windows.push_back(std::make_shared<const internal::Window>(std::move(window)));
    for (size_t row = 0; row < count; ++row) {
      flow_ids.push_back(
          FlowId{sensor_->run(), verdicts.first_flow + static_cast<int64_t>(row)}.ToString());
      truth[flow_ids.back()] = made.record(row).label;
    }
  }

  absl::Status DeliverWindow() {
    const std::shared_ptr<const internal::Window> window = std::move(windows.front());
    windows.pop_front();
    return Dispatch(WindowClosed{window});
  }

  // Passes over flows that are not retained.
  absl::Status Submit(const std::vector<std::pair<std::string, v1::Label>>& answers) {
    std::vector<v1::LabelSubmission> submitted;
    for (const auto& [flow_id, label] : answers) {
      submitted.emplace_back().set_flow_id(flow_id);
      submitted.back().set_label(label);
    }
    return Relabel([&](Tables& tables) {
      return StoreLabels({submitted, "analyst", /*allow_partial=*/true}, tables, now).status();
    });
  }

  template <typename Reader>
  auto Read(Reader read) const {
    std::optional<decltype(read(std::declval<const Tables&>()))> result;
    Require(store_
                ->Read([&](const Tables& tables) {
                  result.emplace(read(tables));
                  return absl::OkStatus();
                })
                .ok(),
            "the store can be read");
    return *std::move(result);
  }

  std::vector<OpenRequest> Pending() const {
    return Read(
        [](const Tables& t) { return t.requests.ListOpen(v1::PURPOSE_UNSPECIFIED, {}, 100); });
  }

  // An empty model for version 0.
  VersionedModel Load(int64_t version) const {
    if (version == 0) return {};
    return Read([&](const Tables& t) { return t.registry.LoadModel(version).value(); });
  }

  Runtime& runtime() { return *runtime_; }
  const Controller& controller() const { return runtime_->controller(); }
  const internal::ControllerState& state() const { return controller().state(); }
  Deployment deployed() const { return sensor_->deployment(); }

  // These take effect at the next restart.
  ControllerOptions options = TinyOptions("point");
  LabelOptions labels;
  RetentionOptions retention;

  Time now = Time(std::chrono::days(1000));
  // While it is set, every commit is turned into a rollback.
  bool disk_fails = false;
  // Closed, and not yet delivered.
  std::deque<std::shared_ptr<const internal::Window>> windows;
  std::vector<std::shared_ptr<const TrainingJob>> jobs;
  // Of all flows that were scored.
  std::vector<std::string> flow_ids;
  std::map<std::string, v1::Label> truth;

 private:
  Random random_;
  std::unique_ptr<Store> store_;
  std::optional<AnalystEvidence> analyst_;
  std::optional<Runtime> runtime_;
  std::optional<Sensor> sensor_;
  int runs_ = 0;
};

}  // namespace driftgate
