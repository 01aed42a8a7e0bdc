#include "lib/learn/probe.h"

#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/gate/contested.h"
#include "lib/learn/question_list.h"
#include "lib/learn/training.h"

namespace driftgate {
namespace {

// So that the draw is not of the first contested activity alone.
constexpr Duration kWatchAfterFirstContested = std::chrono::hours(1);
// With so many on one side, the draw does not wait.
constexpr size_t kMaxContested = 512;
constexpr size_t kMaxCompared = 1 << 20;

ContestRules RulesOf(const LearnerSettings& settings) {
  return {.miss_cost = settings.miss_cost,
          .alpha = settings.alpha,
          .cap = settings.probe_cap,
          .block = settings.probe_cap};
}

// Of the incumbent's side and of the challenger's: how many were labelled, and how many as attacks.
struct SideLabels {
  explicit SideLabels(const internal::Challenge& challenge) {
    const v1::ContestedProbe& probe = challenge.proposal().probe().contested();
    for (int i = 0; i < challenge.labels_size(); ++i) {
      known[probe.picks(i) ? 1 : 0] += IsKnown(challenge.labels(i)) ? 1 : 0;
      attacks[probe.picks(i) ? 1 : 0] += challenge.labels(i) == v1::LABEL_ATTACK ? 1 : 0;
    }
  }

  std::array<int, 2> known{};
  std::array<int, 2> attacks{};
};

}  // namespace

ActivityProbe::ActivityProbe(internal::Challenge challenge, const ActivityScorer& incumbent)
    : challenge_(std::move(challenge)),
      incumbent_(incumbent),
      challenger_(challenge_.challenger()) {}

std::string ActivityProbe::Veto(const AnswerBook& answers) const {
  for (const auto& [id, record] : answers.records()) {
    if (Teaches(record.answer()) && record.answer().label() == v1::LABEL_ATTACK &&
        AlertsOnAny(incumbent_, record.rows()) && !AlertsOnAny(challenger_, record.rows()))
      return fmt::format("it misses the attack of answer {}, which the serving model catches", id);
  }
  return "";
}

void ActivityProbe::Watch(const ActivityPool::Entry& entry, Time now) {
  const std::string& id = entry.sample.activity().id();
  const uint64_t fingerprint = FingerprintOf(entry.sample.activity());
  latest_traffic_ = std::max(latest_traffic_, FromProto(entry.sample.activity().last_seen()));
  if (is_drawn() || std::ranges::binary_search(challenge_.presumed_benign(), fingerprint)) return;
  if (compared_.size() < kMaxCompared) compared_.insert(fingerprint);
  // An activity is a finding once a model has alerted on it at any age.
  const bool by_challenger =
      AlertsOnAny(challenger_, entry.rows) || challenger_.Alerts(entry.sample.features());
  const bool by_incumbent =
      AlertsOnAny(incumbent_, entry.rows) || incumbent_.Alerts(entry.sample.features());
  for (auto& side : contested_) side.erase(id);
  if (by_challenger == by_incumbent) return;
  auto& side = contested_[by_challenger ? 1 : 0];
  overflowed_ = overflowed_ || side.size() >= kMaxContested;
  if (overflowed_) return;
  (side[id] = QuestionAbout(entry)).set_is_probe(true);
  if (first_contested_) return;
  first_contested_ = now;
  first_contested_traffic_ = latest_traffic_;
}

std::vector<internal::Question> ActivityProbe::Draw(const LearnerSettings& settings, Time now) {
  if (is_drawn() || !has_contested()) return {};
  const Duration watched = std::max(std::chrono::abs(now - *first_contested_),
                                    latest_traffic_ - first_contested_traffic_);
  if (!overflowed_ && watched < kWatchAfterFirstContested) return {};
  v1::ContestedProbe& probe = *challenge_.mutable_proposal()->mutable_probe()->mutable_contested();
  probe.set_compared(std::ssize(compared_));
  const uint64_t seed = DeriveSeed(settings.seed, "activity probe", challenge_.proposal().id());
  std::array<std::vector<const internal::Question*>, 2> sides;
  for (const size_t index : {0, 1}) {
    for (const auto& [id, question] : contested_[index]) sides[index].push_back(&question);
    Random(seed, "order", static_cast<int64_t>(index)).Shuffle(sides[index]);
    v1::ContestedSide& side =
        *(index == 1 ? probe.mutable_challenger_only() : probe.mutable_incumbent_only());
    side.set_flows(std::ssize(sides[index]));
    side.set_sampled(side.flows());
  }
  PickContested(RulesOf(settings), /*patient=*/false, seed, probe);
  challenge_.set_is_census(!overflowed_ &&
                           std::cmp_equal(probe.picks_size(), sides[0].size() + sides[1].size()));
  *challenge_.mutable_draw_time() = ToProto(now);

  std::vector<internal::Question> questions;
  for (const bool of_challenger : probe.picks()) {
    const internal::Question& question = *sides[of_challenger ? 1 : 0].back();
    sides[of_challenger ? 1 : 0].pop_back();
    const std::string& id = question.sample().activity().id();
    const auto answered = answered_.find(id);
    challenge_.add_drawn(id);
    challenge_.add_labels(answered == answered_.end() ? v1::LABEL_UNSPECIFIED : answered->second);
    if (answered == answered_.end()) questions.push_back(question);
  }
  contested_ = {};
  return questions;
}

void ActivityProbe::Label(const std::string& activity_id, v1::Label label) {
  if (contested_[0].contains(activity_id) || contested_[1].contains(activity_id))
    answered_[activity_id] = label;
  for (int i = 0; i < challenge_.drawn_size(); ++i) {
    if (challenge_.drawn(i) == activity_id) challenge_.set_labels(i, label);
  }
}

std::optional<v1::Decision> ActivityProbe::Decide(const LearnerSettings& settings,
                                                  bool is_over) const {
  std::vector<v1::Label> labels;
  for (const int label : challenge_.labels()) labels.push_back(static_cast<v1::Label>(label));
  if (!is_drawn() || (!is_over && std::ranges::count(labels, v1::LABEL_UNSPECIFIED) > 0))
    return std::nullopt;
  const v1::ContestedProbe& probe = challenge_.proposal().probe().contested();
  v1::Decision decision = DecideContested(RulesOf(settings), probe, labels, /*is_over=*/true);
  const SideLabels sides(challenge_);
  const auto side_words = [&](size_t index, int64_t activities) {
    if (sides.known[index] == 0) return std::to_string(activities);
    return fmt::format("{} ({} of {} answered were attacks)", activities, sides.attacks[index],
                       sides.known[index]);
  };
  std::string finding = decision.reason().substr(0, decision.reason().find(':'));
  if (challenge_.is_census() && std::ranges::all_of(labels, IsKnown)) {
    finding = fmt::format("every contested activity was answered, and on this period it is {}",
                          decision.ruling() == v1::RULING_COMMIT ? "better" : "no better");
  }
  if (const std::string veto = VetoOnFalseFindings(settings);
      !veto.empty() && decision.ruling() == v1::RULING_COMMIT) {
    decision.set_ruling(v1::RULING_REJECT);
    decision.set_certified(false);
    finding = veto;
  }
  decision.set_reason(fmt::format(
      "{}: of {} activities, only the challenger alerted on {} and only the serving model on {}",
      finding, probe.compared(), side_words(1, probe.challenger_only().flows()),
      side_words(0, probe.incumbent_only().flows())));
  return decision;
}

std::string ActivityProbe::VetoOnFalseFindings(const LearnerSettings& settings) const {
  const SideLabels sides(challenge_);
  const v1::ContestedProbe& probe = challenge_.proposal().probe().contested();
  const auto false_findings = [&](size_t index, int64_t activities) {
    // A side of which nothing is known is taken for the worst.
    if (sides.known[index] == 0) return index == 1 ? static_cast<double>(activities) : 0.0;
    return static_cast<double>(activities) * (sides.known[index] - sides.attacks[index]) /
           sides.known[index];
  };
  const double added = false_findings(1, probe.challenger_only().flows()) -
                       false_findings(0, probe.incumbent_only().flows());
  const Duration watched =
      FromProto(challenge_.draw_time()) - FromProto(challenge_.proposal().create_time());
  // What both alert on counts too, so that small steps cannot add up.
  const double days = std::max(ToSeconds(watched) / 86400, 1.0 / 3);
  const double each_day = (added + challenge_.standing_false_findings() * days) / days;
  if (added <= 0 || each_day <= settings.false_findings_per_day) return "";
  return fmt::format("it would make about {:.0f} false findings a day, and the budget is {}",
                     each_day, settings.false_findings_per_day);
}

}  // namespace driftgate
