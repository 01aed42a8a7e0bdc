#include "lib/runtime/analyst_evidence.h"

#include "lib/history/draws.h"

namespace driftgate {

EvidenceArrived AnalystEvidence::Answer(const Acquire& request, Tables& tables, Time now) {
  const Draw draw{request.key.proposal_id, request.key.purpose, request.key.round};
  const Questions::Wanted wanted{draw, request.count,
                                 request.can_wait ? Claim::kProbation : Claim::kProposal};
  const std::optional<int> skewed_from =
      request.picks ? questions_.AskContested(wanted, *request.picks, tables, now)
                    : questions_.AskUniformly(wanted, request.first_window, request.excluded.get(),
                                              tables, now);
  questions_.AnswerFromInput(tables, now);

  const RequestTable& requests = tables.requests;
  const DrawProgress progress = requests.Progress(draw);
  EvidenceArrived answer{request.key, progress.requested, progress.answered};
  answer.skewed_from = skewed_from;
  if (draw.purpose != v1::PURPOSE_TRAINING) {
    answer.rows = requests.Answers(draw, request.lapsed);
  } else if (progress.answered >= request.count && request.any_recent == 0) {
    answer.rows = requests.Answers(draw, std::nullopt);
  } else if (progress.answered >= request.count) {
    answer.rows = tables.labels.Latest(request.any_recent);
    answer.volunteered = request.count > 0 && tables.labels.AnyVolunteeredAfter(
                                                  tables.windows.StoreTime(request.first_window));
  }
  return answer;
}

TrafficSample AnalystEvidence::Answer(const SampleTraffic& request, Tables& tables) {
  return DrawTraffic(request, tables.windows, seed_);
}

void AnalystEvidence::Ask(const ReviewLabels& request, Tables& tables, Time now) {
  questions_.Lapse(tables, now);
  if (request.may_ask) questions_.AskStanding(request.incumbent, request.first_window, tables, now);
  questions_.AnswerFromInput(tables, now);
}

TrafficSample DrawTraffic(const SampleTraffic& request, const WindowTable& table, uint64_t seed) {
  return DrawTraffic(table.Retained(request.since ? 0 : request.first_window,
                                    request.since.value_or(Time::min()), kWindowsInReach),
                     request.reference_flows, table,
                     Random(seed, "baseline", request.as_of_window));
}

Served ServedBy(const Controller& controller) {
  const internal::ControllerState& state = controller.state();
  return {.version = controller.incumbent().version,
          .flows = state.flows() - state.serving_since().flows(),
          .alerts = state.alerts() - state.serving_since().alerts()};
}

}  // namespace driftgate
