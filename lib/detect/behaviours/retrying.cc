// `retrying`: a host keeps trying an outside service that does not answer, as a bot does whose
// control server is gone.
//
// People and ordinary programs give up on a dead web server, or at least slow down. A laptop that
// looks for its owner's printer tries a private address, a peer-to-peer client tries many, and
// while the link is down everything fails.

#include "lib/activity/ports.h"
#include "lib/detect/kinds.h"
#include "lib/detect/signs.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class Retrying final : public Detector {
 public:
  explicit Retrying(const DetectorContext& context) : retries_(context.options.retries) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    const Activity& activity = seen.activity;
    if (!flow.outbound() || !flow.failed() || seen.folded || activity.failed < retries_)
      return std::nullopt;
    // Over UDP many services never answer.
    if (flow.proto != kTcp || IsCommon(seen.peer) || IsPrivate(flow.server) ||
        (seen.host.in_a_swarm() && !IsEverydayPort(flow.port)))
      return std::nullopt;
    const bool mostly_fails = 10 * activity.failed >= 7 * activity.flows;
    if (!mostly_fails && activity.failed_in_a_row < retries_) return std::nullopt;
    const int64_t attempts = mostly_fails ? activity.failed : activity.failed_in_a_row;
    const Time since = mostly_fails ? activity.first_seen : activity.failing_since;
    const Duration span = flow.start - since;
    if (span < std::chrono::minutes(2)) return std::nullopt;

    Signs signs;
    signs.Add(mostly_fails, 1);
    signs.Add((attempts >= 3 * retries_ && span >= std::chrono::minutes(5)) ||
                  span >= std::chrono::hours(3),
              1);
    signs.Add(attempts >= 10 * retries_ && span >= std::chrono::hours(1), 2);
    signs.Add(activity.answered == 0 && attempts >= 10 * retries_ && span >= std::chrono::hours(3),
              2, "it has never answered");
    // An outage of a service that used to work.
    signs.Add(!mostly_fails && IsEverydayPort(flow.port), -2);
    signs.AddPeer(seen, since);
    const std::optional<v1::Severity> severity = signs.severity();
    if (!severity) return std::nullopt;

    Finding finding = Finding::Of(seen, *severity);
    finding.summary = [service = Service(seen), attempts, span, signs] {
      return fmt::format("Tried {} in vain {} in {}{}", service.Words(),
                         CountWords(attempts, "time"), SpanWords(span), signs.Words());
    };
    return finding;
  }

 private:
  const int64_t retries_;
};

}  // namespace

Kind RetryingKind() {
  return {"retrying",
          1'990'007,
          "a dead service tried again and again",
          "Malware Command and Control Activity Detected",
          "T1071",
          false,
          MakeDetector<Retrying>};
}

}  // namespace driftgate
