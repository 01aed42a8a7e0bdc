#include "lib/runtime/look_back.h"

namespace driftgate {
namespace {

// It stops at whichever comes first.
constexpr int kLookBackWindows = 32;
constexpr int64_t kLookBackFlows = 16'384;

internal::Window Compare(const LookBack& request, const internal::Sample& sample,
                         const LabelTable& labels, const VectorSet& imported) {
  Evidence rows;
  for (const v1::ScoredFlow& flow : sample.flows()) rows.push_back(ToEvidence(flow));
  const Model& incumbent = *request.incumbent.model;
  const Model& challenger = *request.challenger.model;
  const std::vector<double> incumbent_scores = ScoreEvidence(incumbent, rows);
  const std::vector<double> challenger_scores = ScoreEvidence(challenger, rows);

  internal::Window window;
  window.set_flows(sample.flows_size());
  for (const internal::SampleKind kind :
       {internal::SAMPLE_KIND_SHADOW_ONLY, internal::SAMPLE_KIND_INCUMBENT_ONLY}) {
    internal::Sample& side = *window.add_samples();
    side.set_kind(kind);
    side.set_incumbent_version(request.incumbent.version);
    side.set_shadow_version(request.challenger.version);
    side.set_compared(window.flows());
  }
  for (int i = 0; i < sample.flows_size(); ++i) {
    const bool alert = incumbent.Alerts(incumbent_scores[i]);
    if (alert) window.set_alerts(window.alerts() + 1);
    if (alert == challenger.Alerts(challenger_scores[i]) || labels.IsKept(rows[i].flow_id()) ||
        imported.contains(VectorHash(rows[i])))
      continue;
    internal::Sample& side = *window.mutable_samples(alert ? 1 : 0);
    *side.add_flows() = sample.flows(i);
    side.set_population(side.flows_size());
  }
  return window;
}

}  // namespace

LookedBack FindContested(const LookBack& request, const Tables& tables) {
  // An imported flow has an id of its own, though it may be a retained one too.
  VectorSet imported;
  for (const internal::EvidenceRow& row : request.challenger.model->bundle().training()) {
    if (row.source() == v1::LABEL_SOURCE_IMPORT) imported.insert(VectorHash(row));
  }
  LookedBack found;
  int64_t flows = 0;
  for (const int64_t number :
       tables.windows.NumbersBefore(request.last_window + 1, Time::min(), kLookBackWindows)) {
    const internal::Window window = tables.windows.Load(number);
    const internal::Sample& sample = SampleOf(window, internal::SAMPLE_KIND_ALL);
    if (sample.flows().empty()) continue;
    found.windows[number] = Compare(request, sample, tables.labels, imported);
    flows += sample.flows_size();
    if (flows >= kLookBackFlows) break;
  }
  return found;
}

}  // namespace driftgate
