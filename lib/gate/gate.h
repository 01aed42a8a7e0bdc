// A gate decides between the incumbent and a challenger. It says what evidence it needs, and the
// controller gathers that. It is a pure function of the evidence so far, so after a corrected label
// or a restart it is simply asked again. Each gate is a header in this folder.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/v1/flow.pb.h"
#include "driftgate/v1/proposal.pb.h"

namespace driftgate {

enum class EvidenceKind : uint8_t {
  kNone,
  // Labels for flows that are drawn uniformly after training.
  kProbe,
  // Labels that were set aside from training. An imported model has none, and gets a probe.
  kHoldout,
  // Labels for the flows that the two models disagree on, in traffic that comes after training.
  kContested,
  // What both models say of the latest window. It takes no label.
  kWindow,
};

// When a gate looks at a probe. One that looks once must not leave it undecided.
enum class Looks : uint8_t { kOnce, kEachBlock, kEachBlockAndLaterWindows };

struct EvidenceNeeds {
  EvidenceKind kind = EvidenceKind::kNone;
  Looks looks = Looks::kOnce;
  // For kWindow: each model's probabilities too, on the window and on its own validation rows.
  bool probabilities = false;
};

struct ProbeOutcome {
  bool attack;
  bool incumbent_right;
  bool challenger_right;

  // 1 where only the challenger is right, -1 where only the incumbent is.
  double gain() const { return (challenger_right ? 1 : 0) - (incumbent_right ? 1 : 0); }
};

// What one model says of an unlabelled window, and of its validation rows.
struct ModelView {
  std::vector<double> validation_probabilities;
  std::vector<bool> validation_attacks;
  std::vector<double> window_probabilities;
  std::vector<bool> window_alerts;
};

enum class ContestMode : uint8_t {
  // Take all the labels, then go by the estimate.
  kFixed,
  // Stop once the labels leave no doubt; otherwise go by the estimate at the cap.
  kSequential,
  // Commit on a certificate alone.
  kCertified,
};

struct ContestRules {
  ContestMode mode = ContestMode::kSequential;
  double miss_cost = 20;
  double alpha = 0.05;
  // The most labels, and how many are asked for at a time.
  int cap = 48;
  int block = 16;
};

// Only the part that the gate needs is filled in.
struct GateEvidence {
  // kProbe and kHoldout. Not empty, and in the order drawn: the error bounds assume it.
  std::span<const ProbeOutcome> outcomes;
  // The allowed chance of finding a challenger better that is not, over all looks at this probe.
  double alpha = 0;
  // How many outcomes the probe was planned to have. It has more if it lacked a class by then.
  int size = 0;
  // How far ahead `point` and `strict` want the challenger.
  double margin = 0;

  // kWindow.
  ModelView incumbent;
  ModelView challenger;

  // kContested: the labels of the first picks, in order, and whether no more will come.
  ContestRules rules;
  const v1::ContestedProbe* contested = nullptr;
  std::span<const v1::Label> labels;
  bool is_over = false;

  // kNone: the name of the policy, for the reason.
  std::string_view policy;
};

struct Gate {
  EvidenceNeeds needs;
  // The default error level, or 0 if the gate has none.
  double alpha = 0;
  // Sets the ruling, its reason and any bounds. It sets `certified` only if a test that keeps
  // `evidence.alpha` gave the ruling.
  v1::Decision (*decide)(const GateEvidence& evidence);
};

v1::Decision MakeDecision(v1::Ruling ruling, std::string reason, bool certified = false);

// Sets the class counts and both models' accuracies.
void Tally(std::span<const ProbeOutcome> outcomes, v1::Decision& decision);

std::vector<double> Gains(std::span<const ProbeOutcome> outcomes);

}  // namespace driftgate
