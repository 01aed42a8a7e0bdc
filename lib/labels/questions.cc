#include "lib/labels/questions.h"

#include <algorithm>

#include "lib/history/draws.h"
#include "lib/labels/standing_queue.h"

namespace driftgate {

int64_t Questions::Affordable(int64_t count, Claim claim, const LabelTables& tables,
                              Time now) const {
  if (count <= 0) return 0;
  return std::min(count, budget_.Left(claim, tables.requests, tables.windows.LastNumber(), now));
}

Random Questions::RandomFor(const Draw& draw, int already, int64_t step) const {
  return {seed_,
          fmt::format("draw {} {} {} {}", draw.proposal_id, static_cast<int>(draw.purpose),
                      draw.round, already),
          static_cast<uint64_t>(step)};
}

// A flow that was ever requested is skipped, so a probe holds none twice and none that was asked
// for to train on. A probe also skips flows that a model trained on without asking.
std::optional<int> Questions::AskUniformly(const Wanted& wanted, int64_t first_window,
                                           const VectorSet* excluded, LabelTables& tables,
                                           Time now) const {
  const int already = tables.requests.Progress(wanted.draw).requested;
  int64_t count = Affordable(wanted.count - already, wanted.claim, tables, now);
  if (count == 0) return std::nullopt;
  const std::vector<RetainedWindow> windows =
      tables.windows.Retained(first_window, Time::min(), kWindowsInReach);
  if (windows.empty()) return std::nullopt;
  Random random = RandomFor(wanted.draw, already, windows.back().number);
  Redraws redraws{
      [&](const std::string& flow_id) { return tables.requests.WasRequested(flow_id); }};
  Redraws* const for_probe = wanted.draw.purpose == v1::PURPOSE_PROBE ? &redraws : nullptr;
  for (int attempt = 0; attempt < 4 && count > 0; ++attempt) {
    for (v1::ScoredFlow& flow :
         DrawFlows(windows, (count + 8) << attempt, tables.windows, random, for_probe)) {
      const std::string flow_id = flow.verdict().flow_id();
      if (count == 0 || tables.requests.WasRequested(flow_id)) continue;
      if (wanted.draw.purpose == v1::PURPOSE_PROBE &&
          !tables.labels.ModelsTrainedOn(flow_id).empty())
        continue;
      if (excluded != nullptr && excluded->contains(VectorHash(ToEvidence(flow)))) continue;
      tables.labels.KeepFlow(std::move(flow));
      tables.requests.Add(wanted.draw, flow_id, windows.back().number, now);
      --count;
    }
  }
  return redraws.ran_out ? std::optional(already) : std::nullopt;
}

std::optional<int> Questions::AskContested(const Wanted& wanted, const std::vector<bool>& picks,
                                           LabelTables& tables, Time now) const {
  const int already = tables.requests.Progress(wanted.draw).requested;
  const int64_t count = Affordable(wanted.count - already, wanted.claim, tables, now);
  Random random = RandomFor(wanted.draw, already, 0);
  std::optional<int> skewed_from;
  for (int pick = already; pick < already + count; ++pick) {
    if (!skewed_from && tables.requests.ContestedRanOut(wanted.draw.proposal_id, picks[pick]))
      skewed_from = pick;
    std::optional<v1::ScoredFlow> flow =
        tables.requests.TakeContested(wanted.draw.proposal_id, picks[pick], random);
    if (!flow) break;
    const std::string flow_id = flow->verdict().flow_id();
    tables.labels.KeepFlow(*std::move(flow));
    tables.requests.Add(wanted.draw, flow_id, tables.windows.LastNumber(), now);
  }
  return skewed_from;
}

void Questions::AskStanding(const VersionedModel& incumbent, int64_t first_window,
                            LabelTables& tables, Time now) const {
  const int64_t count = Affordable(kMaxStandingRequests - tables.requests.CountOpenStanding(),
                                   Claim::kStanding, tables, now);
  if (count > 0) FillStandingQueue(incumbent, first_window, count, seed_, tables, now);
}

void Questions::Lapse(LabelTables& tables, Time now) const {
  tables.requests.Lapse(now - options_.lapse);
}

void Questions::AnswerFromInput(LabelTables& tables, Time now) const {
  const int64_t due = tables.windows.LastNumber() - options_.input_delay_windows;
  for (const auto& [flow_id, label] : tables.requests.InputLabels(due, options_.input_only)) {
    tables.labels.Add(flow_id, label == v1::LABEL_UNSPECIFIED ? v1::LABEL_UNSURE : label,
                      {.source = v1::LABEL_SOURCE_INPUT, .time = now});
  }
}

}  // namespace driftgate
