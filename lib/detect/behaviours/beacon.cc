// `beacon`: a host calls one outside service on a timer, as malware does to ask for orders.
//
// So do clocks, update checks, telemetry and smart devices, usually every five minutes or more, on
// the web's ports, at a server that has a name and other users. A rhythm alone is therefore
// nothing. Timing, sizes, persistence and prevalence are weighed as in RITA.

#include "lib/activity/ports.h"
#include "lib/detect/kinds.h"
#include "lib/detect/signs.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

// Time and DNS are asked for on timers by every host. What hides in them is larger.
bool IsTimeOrDns(const Connection& flow) {
  if (flow.port == kNtpPort) return flow.bytes_up <= 250 * std::max<int64_t>(flow.packets_up, 1);
  return (flow.port == kDnsPort && flow.proto == kUdp) || flow.port == 853;
}

class Beacon final : public Detector {
 public:
  explicit Beacon(const DetectorContext& context) : check_ins_(context.options.beacon_check_ins) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    using std::chrono::hours;
    const Connection& flow = seen.flow;
    if (!seen.is_check_in || flow.internal() || IsCommon(seen.peer) || IsTimeOrDns(flow))
      return std::nullopt;
    const int64_t check_ins = seen.activity.rhythm.check_ins();
    const Duration span = flow.start - seen.activity.first_seen;
    // A slow beacon shows itself in half as many.
    if (check_ins < Rhythm::kFewestCheckIns || span < std::chrono::minutes(3) ||
        (span >= hours(2) ? 2 * check_ins : check_ins) < check_ins_)
      return std::nullopt;
    const Rhythm::Summary rhythm = seen.activity.rhythm.Summarize();
    const bool irregular = rhythm.timing == Rhythm::Timing::kIrregular;
    // A timer whose delay is all random leaves only its sameness.
    if (irregular && !(rhythm.steady_sizes && rhythm.brief && check_ins >= 3 * check_ins_))
      return std::nullopt;

    // A few bursts of browsing may have a rhythm within them, but fill little of the time.
    if (check_ins < 2 * check_ins_ && 8 * check_ins * rhythm.gap < span) return std::nullopt;

    Signs signs;
    signs.Add(rhythm.steady_sizes, 2, "steady sizes");
    signs.Add(rhythm.gap < std::chrono::seconds(270), 1);
    const bool jittered = rhythm.plainly_jittered && rhythm.brief;
    signs.Add(jittered, 1, "a random delay");
    signs.Add((check_ins >= 5 * check_ins_ && span >= hours(1)) ||
                  (check_ins >= check_ins_ && span >= hours(12)),
              2);
    signs.Add(irregular, -1);
    // A browser opens several connections at once.
    signs.Add(IsWebPort(flow.port) && 2 * seen.activity.flows >= 5 * check_ins, -1);
    if (flow.inbound()) {
      // A home server that is called by somebody else's beacon. Uptime checks are punctual.
      if (flow.port == 22) return std::nullopt;
      signs.Add(!jittered, -1);
    } else {
      signs.AddPeer(seen, seen.activity.first_seen);
      signs.Add(flow.is_mere_ping(), -2);
    }
    const std::optional<v1::Severity> severity = signs.severity();
    if (!severity) return std::nullopt;

    Finding finding = Finding::Of(seen, *severity);
    finding.gaps = seen.activity.rhythm.Gaps();
    finding.summary = [service = Service(seen), inbound = flow.inbound(), flows = finding.flows,
                       gap = rhythm.gap, span, signs] {
      return fmt::format("{} {} {}, about every {} for {}{}", inbound ? "Was called by" : "Called",
                         service.Words(), CountWords(flows, "time"), SpanWords(gap),
                         SpanWords(span), signs.Words());
    };
    return finding;
  }

 private:
  const int64_t check_ins_;
};

}  // namespace

Kind BeaconKind() {
  return {"beacon",
          1'990'006,
          "connections on a timer",
          "Malware Command and Control Activity Detected",
          "T1071",
          false,
          MakeDetector<Beacon>};
}

}  // namespace driftgate
