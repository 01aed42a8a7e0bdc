// `model`: an activity that the activity model takes for an attack, or flows of a home host that a
// trained flow model does.
//
// A flow model is wrong about one flow in a hundred or a thousand, and every host has that many. So
// it needs a person only once most flows of one activity, or of all that the host has lately begun,
// are taken for attacks. The tracker also keeps these findings within a daily budget.

#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class ModelAlert final : public Detector {
 public:
  explicit ModelAlert(const DetectorContext& context)
      : shares_(context.tables, "model_activities", context.table_capacity()),
        hosts_(context.tables, "model_hosts", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    if (Host* host = IsProbe(seen) ? nullptr : hosts_.Find({seen.flow.host()}))
      ++host->lately.At(seen.flow.start, kLately).flows;
    return std::nullopt;
  }

  std::optional<Finding> OnAccusal(const Observation& seen, Accuser accuser) override {
    if (IsProbe(seen) || accuser == Accuser::kAnalyst) return std::nullopt;
    if (accuser == Accuser::kActivityModel) return LikeKnownAttacks(seen);
    const Connection& flow = seen.flow;
    Share& activity = shares_.Get(seen.key);
    // The activity may be older than the model.
    if (activity.alerts++ == 0) activity.flows = seen.activity.flows - 1;
    const int64_t activity_flows = seen.activity.flows - activity.flows;
    Host& host = hosts_.Get({flow.host()});
    if (host.alerts++ == 0) host.first_seen = flow.start;
    host.servers.Add(flow.server);
    host.ports.Add(uint64_t{flow.port});
    Share& lately = host.lately.At(flow.start, kLately);
    lately.flows = std::max(lately.flows, ++lately.alerts);

    const bool persistent = activity.alerts >= 5 && 2 * activity.alerts > activity_flows;
    const bool widespread = lately.alerts >= 20 && 2 * lately.alerts > lately.flows;
    Finding finding =
        Finding::Of(seen, persistent || widespread ? v1::SEVERITY_MEDIUM : v1::SEVERITY_INFO);
    finding.key = {flow.host()};
    finding.flows = host.alerts;
    finding.first_seen = host.first_seen;
    finding.servers = host.servers.count();
    finding.ports = host.ports.count();
    finding.summary = [service = Service(seen), alerts = host.alerts, inbound = flow.inbound(),
                       of_activity = activity.alerts, span = flow.end - host.first_seen] {
      return fmt::format("The model took {} in {} for attacks, {} of them {} {}.",
                         CountWords(alerts, "flow"), SpanWords(span), NumberWords(of_activity),
                         inbound ? "from" : "to", service.Words());
    };
    return finding;
  }

 private:
  static constexpr Duration kLately = std::chrono::minutes(10);

  struct Share {
    void Fields(auto& field) { field(flows, alerts); }

    // For an activity: the flows that came before its first alert.
    int64_t flows = 0;
    int64_t alerts = 0;
  };

  struct Host {
    void Fields(auto& field) { field(first_seen, alerts, lately, servers, ports); }

    Time first_seen;
    int64_t alerts = 0;
    Period<Share> lately;
    DistinctCount servers;
    DistinctCount ports;
  };

  // That the Internet's probes are attacks is true, and no news.
  static bool IsProbe(const Observation& seen) { return seen.flow.inbound() && seen.folded; }

  // An activity's first flows say little, and a question about it is on its way.
  static Finding LikeKnownAttacks(const Observation& seen) {
    Finding finding =
        Finding::Of(seen, seen.activity.flows >= 5 ? v1::SEVERITY_MEDIUM : v1::SEVERITY_LOW);
    finding.summary = [service = Service(seen), inbound = seen.flow.inbound(),
                       flows = finding.flows, span = finding.last_seen - finding.first_seen] {
      return fmt::format("Like attacks that analysts have confirmed here: {} {} {} in {}.",
                         CountWords(flows, "flow"), inbound ? "from" : "to", service.Words(),
                         SpanWords(span));
    };
    return finding;
  }

  StateTable<Share> shares_;
  StateTable<Host> hosts_;
};

}  // namespace

Kind ModelAlertKind() {
  return {kModelKind, 1'990'001, "flows scored as an attack", "Potentially Bad Traffic",
          "",         true,      MakeDetector<ModelAlert>};
}

}  // namespace driftgate
