#include "lib/sensor/sensor.h"

#include "lib/base/text.h"
#include "lib/flow/signature_hit.h"

namespace driftgate {
namespace {

// How far back a retry is recognised.
constexpr size_t kRecentBatches = 4096;
constexpr size_t kRecentFlows = 1 << 20;
// With this much waiting for a checkpoint, scoring waits too, and so do the clients that feed it.
constexpr size_t kMaxWaitingWindows = 16;
constexpr size_t kMaxWaitingReports = 8192;
// Bulk labels are capped anyway, so what a storm of signature alerts brings beyond this labels
// nothing. It is still in the findings.
constexpr int kMaxWaitingHits = 16'384;
// A checkpoint's findings may take so many messages, each with a number of its own.
constexpr int64_t kNumbersOfACheckpoint = 1024;

void AddSignatureHits(const FlowBatch& batch, internal::Findings& findings) {
  for (const Sighting& sighting : batch.sightings()) {
    const auto* const alert = std::get_if<SignatureAlert>(&sighting.what);
    if (alert == nullptr || findings.hits_size() >= kMaxWaitingHits) continue;
    if (std::optional<v1::SignatureHit> hit = ToHit(*alert)) *findings.add_hits() = *std::move(hit);
  }
}

}  // namespace

Sensor::Sensor(const WindowOptions& windows, const DetectionOptions& detection, std::string run,
               uint64_t seed)
    : options_(windows),
      run_(std::move(run)),
      seed_(seed),
      judge_(detection),
      receipts_(judge_.detection().tables(), "batch_receipts", 2 * kRecentBatches) {}

absl::Status Sensor::Restore(const CheckpointTable& stored) {
  const std::lock_guard lock(mutex_);
  places_ = stored.Places();
  return stored.ForEachRecord(std::bind_front(&StateTables::Restore, &judge_.detection().tables()));
}

std::optional<std::string> Sensor::PlaceOf(const std::string& source) {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(source);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

void Sensor::SetPlace(const std::string& source, const std::string& place) {
  const std::lock_guard lock(mutex_);
  next_.places[source] = places_[source] = place;
  has_news_ = true;
}

const v1::FeatureSchema& Sensor::Adopt(const v1::FeatureSchema& offered) {
  const std::lock_guard lock(deployment_mutex_);
  if (!schema_) schema_ = offered;
  return *schema_;
}

const v1::FeatureSchema* Sensor::schema() const {
  const std::lock_guard lock(deployment_mutex_);
  return schema_ ? &*schema_ : nullptr;
}

void Sensor::Deploy(Deployment deployment) {
  if (deployment.incumbent) Adopt(deployment.incumbent.model->schema());
  // The old model is released after the lock, as the argument goes out of scope.
  const std::lock_guard lock(deployment_mutex_);
  std::swap(deployment_, deployment);
}

Deployment Sensor::deployment() const {
  const std::lock_guard lock(deployment_mutex_);
  return deployment_;
}

void Sensor::KeepSamples(size_t most) {
  const std::lock_guard lock(mutex_);
  judge_.detection().watch().KeepSamples(most);
}

void Sensor::Learn(std::shared_ptr<const Knowledge> knowledge) {
  const std::lock_guard lock(mutex_);
  judge_.detection().watch().Learn(std::move(knowledge));
}

void Sensor::SetSuppressions(const std::vector<Suppression>& suppressions) {
  alert_groups_.SetSuppressions(suppressions);
  const std::lock_guard lock(mutex_);
  judge_.SetSuppressions(suppressions);
}

// The old ones are released after the lock, as the argument goes out of scope.
void Sensor::SetIndicators(std::shared_ptr<const IndicatorSet> indicators) {
  const std::lock_guard lock(mutex_);
  indicators = judge_.detection().SetIndicators(std::move(indicators));
}

void Sensor::SetDirectory(std::shared_ptr<const Directory> directory) {
  const std::lock_guard lock(mutex_);
  directory = judge_.detection().SetDirectory(std::move(directory));
}

void Sensor::Score(const FlowBatch& batch, const BatchOrigin& origin, Time now,
                   BatchVerdicts& verdicts) {
  const Deployment models = deployment();
  verdicts.scores.Compute(models, batch.features());
  Record(batch, models, origin, now, verdicts);
}

void Sensor::Record(const FlowBatch& batch, const Deployment& models, const BatchOrigin& origin,
                    Time now, BatchVerdicts& verdicts) {
  const std::lock_guard lock(mutex_);
  if (origin.retry_key && Recall(*origin.retry_key, verdicts)) return;
  if (!builder_) builder_.emplace(options_, *schema(), run_, seed_);
  verdicts.run = run_;
  verdicts.first_flow = builder_->next_flow();
  const FlowId first{run_, verdicts.first_flow};
  const ModelPtr& model = models.incumbent.model;
  judge_.Add(batch, model, verdicts.scores.incumbent, first, now, verdicts.reasons);
  alert_groups_.Add(batch, verdicts.scores.incumbent, model, first, now);
  AddSignatureHits(batch, next_.findings);

  const uint64_t source = StableHash(origin.source);
  int64_t alerts = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    if (builder_->flows() == 0) window_opened_ = now;
    alerts += verdicts[row].alert ? 1 : 0;
    Keep(builder_->Add(batch, row, verdicts.scores, source));
  }
  flows_ += static_cast<int64_t>(batch.size());
  alerts_ += alerts;
  if (origin.retry_key) Remember(*origin.retry_key, verdicts);
  if (origin.place) next_.places[origin.source] = places_[origin.source] = *origin.place;
  has_news_ = true;
  changed_.notify_all();
}

std::vector<internal::Report> Sensor::FindIn(const FlowBatch& batch, Time now) {
  BatchVerdicts verdicts;
  verdicts.scores.Compute({}, batch.features());
  const std::lock_guard lock(mutex_);
  judge_.Add(batch, nullptr, verdicts.scores.incumbent, {run_, 1}, now, verdicts.reasons);
  return judge_.detection().TakeReports();
}

bool Sensor::Recall(uint64_t retry_key, BatchVerdicts& verdicts) {
  if (const auto seen = recent_.find(retry_key); seen != recent_.end()) {
    verdicts = seen->second;
    return true;
  }
  const Receipt* const receipt = receipts_.Peek({.name = retry_key});
  if (receipt == nullptr) return false;
  // Its first verdicts are gone, so it gets the present model's.
  verdicts.run = receipt->run;
  verdicts.first_flow = receipt->first_flow;
  verdicts.reasons.clear();
  const bool novelty =
      deployment().incumbent && deployment().incumbent.model->is_novelty_baseline();
  for (size_t row = 0; row < verdicts.scores.incumbent.scores.size(); ++row)
    verdicts.reasons.push_back(verdicts[row].alert && !novelty ? FindKind(kModelKind).value()
                                                               : nullptr);
  return true;
}

void Sensor::Remember(uint64_t retry_key, const BatchVerdicts& verdicts) {
  receipts_.Get({.name = retry_key}) = {run_, verdicts.first_flow};
  recent_.emplace(
      retry_key,
      BatchVerdicts{run_, verdicts.first_flow, {verdicts.scores.incumbent}, verdicts.reasons});
  recent_order_.push_back(retry_key);
  recent_flows_ += verdicts.reasons.size();
  while (recent_.size() > kRecentBatches || recent_flows_ > kRecentFlows) {
    recent_flows_ -= recent_.extract(recent_order_.front()).mapped().reasons.size();
    recent_order_.pop_front();
  }
}

void Sensor::Tick(Time now) {
  const std::lock_guard lock(mutex_);
  // The clock may have been set back.
  if (std::chrono::abs(now - window_opened_) >= options_.max_age) CloseWindow();
}

void Sensor::CloseWindow() {
  if (builder_) Keep(builder_->Flush());
}

void Sensor::Keep(std::optional<internal::Window> window) {
  if (!window) return;
  ++windows_;
  next_.windows.push_back(*std::move(window));
  has_news_ = true;
  changed_.notify_all();
}

std::optional<Checkpoint> Sensor::TakeCheckpoint(CheckpointOptions options, Time now) {
  std::unique_lock lock(mutex_);
  if (options.last) CloseWindow();
  AlertGroups::Taken due = alert_groups_.Take(now, options.last);
  if (!std::exchange(has_news_, false) && due.empty() && !options.whole && !options.always)
    return std::nullopt;
  Checkpoint checkpoint = std::exchange(next_, {});
  checkpoint.whole = options.whole;
  if (options.whole) checkpoint.places = places_;
  checkpoint.records = judge_.detection().tables().Save(options.whole);
  for (internal::Report& report : judge_.detection().TakeReports())
    *checkpoint.findings.add_reports() = std::move(report);
  for (internal::ActivitySample& sample : judge_.detection().watch().Take())
    *checkpoint.findings.add_samples() = std::move(sample);
  checkpoint.findings.set_run(run_);
  checkpoint.findings.set_number(++checkpoints_ * kNumbersOfACheckpoint);

  if (builder_ && builder_->flows() > 0) *checkpoint.unfinished.mutable_window() = builder_->Peek();
  internal::Findings& open = *checkpoint.unfinished.mutable_findings();
  open.set_run(run_);
  open.set_number((checkpoints_ + 1) * kNumbersOfACheckpoint);
  for (v1::Alert& alert : alert_groups_.Peek()) *open.add_alerts() = std::move(alert);
  HourTally tally = std::exchange(tally_, {});
  changed_.notify_all();
  lock.unlock();

  if (tally.size() > 0) tally.MoveTo(*checkpoint.findings.mutable_history());
  for (v1::Alert& alert : AlertGroups::Explained(std::move(due)))
    *checkpoint.findings.add_alerts() = std::move(alert);
  return checkpoint;
}

void Sensor::AwaitNews(Duration timeout, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, timeout, [this] {
    return !next_.windows.empty() || judge_.detection().waiting_reports() >= kMaxWaitingReports / 2;
  });
}

void Sensor::AwaitRoom() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] {
    return next_.windows.size() < kMaxWaitingWindows &&
           judge_.detection().waiting_reports() < kMaxWaitingReports;
  });
}

int64_t Sensor::suppressed_flows() {
  const std::lock_guard lock(mutex_);
  return alert_groups_.suppressed_flows() + judge_.detection().suppressed_flows();
}

v1::DetectionStatus Sensor::DescribeDetection() {
  const std::lock_guard lock(mutex_);
  return judge_.detection().Describe();
}

}  // namespace driftgate
