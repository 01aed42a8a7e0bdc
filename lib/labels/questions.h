#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lib/labels/budget.h"
#include "lib/labels/tables.h"
#include "lib/model/vector_hash.h"

namespace driftgate {

// Opens label requests about the retained windows' flows, within the budget. All that it knows is
// in the store, so a call may be repeated and a restart loses nothing.
class Questions {
 public:
  Questions(const LabelOptions& options, uint64_t seed)
      : options_(options), budget_(options), seed_(seed) {}

  // A draw is to have `count` requests in all. As many of them are opened as the budget allows.
  struct Wanted {
    Draw draw;
    int count;
    Claim claim;
  };

  // A large window keeps only a sample of its flows. If one of those runs out, the next two return
  // the position in the draw from which it favours the other windows.

  // Draws uniformly from `first_window` onward, skipping flows with `excluded` features (may be
  // null).
  std::optional<int> AskUniformly(const Wanted& wanted, int64_t first_window,
                                  const VectorSet* excluded, LabelTables& tables, Time now) const;
  // Draws flows on which two models disagree. `picks` says for each request whether it is about an
  // alert of the challenger's, or else of the incumbent's.
  std::optional<int> AskContested(const Wanted& wanted, const std::vector<bool>& picks,
                                  LabelTables& tables, Time now) const;
  // Tops up the standing queue. `incumbent` has served since `first_window`.
  void AskStanding(const VersionedModel& incumbent, int64_t first_window, LabelTables& tables,
                   Time now) const;

  // Closes the standing requests that have waited too long.
  void Lapse(LabelTables& tables, Time now) const;
  // Answers the requests whose flows came with a label, once that label is due.
  void AnswerFromInput(LabelTables& tables, Time now) const;

  LabelBudget& budget() { return budget_; }

 private:
  int64_t Affordable(int64_t count, Claim claim, const LabelTables& tables, Time now) const;
  Random RandomFor(const Draw& draw, int already, int64_t step) const;

  LabelOptions options_;
  LabelBudget budget_;
  uint64_t seed_;
};

}  // namespace driftgate
