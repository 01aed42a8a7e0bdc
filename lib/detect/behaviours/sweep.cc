// `sweep`: one client tries one port on many addresses, and most attempts fail.
//
// Peer-to-peer clients fail a lot too, and so does a browser while the link is down. So addresses
// that were looked up by name, or that have answered before, are no failures, and the Internet's
// everyday ports take many more. A sweep from outside is context, filed under the home network.

#include "lib/activity/ports.h"
#include "lib/detect/kinds.h"
#include "lib/detect/spread.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class Sweep final : public Detector {
 public:
  explicit Sweep(const DetectorContext& context)
      : addresses_(context.options.sweep_addresses),
        home_(context.home),
        sweeps_(context.tables, "sweeps", 2 * context.table_capacity()),
        inbound_(context.tables, "inbound_sweeps", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    const bool failed = flow.failed() && seen.name == nullptr && seen.activity.answered == 0;
    if (!failed && !flow.answered() && !(flow.failed() && seen.folded)) return std::nullopt;
    // The same port inside and outside are two matters.
    const StateKey key{flow.client, {}, flow.port, flow.proto, flow.internal()};
    StateTable<Spread>& table = flow.inbound() ? inbound_ : sweeps_;
    Spread* const spread = flow.answered() ? table.Find(key) : &table.Get(key);
    const auto is_sweep = std::bind_front(&Sweep::IsSweep, this, std::cref(seen));
    if (spread == nullptr || !spread->Add(flow, flow.server, !flow.answered(), is_sweep) ||
        flow.answered())
      return std::nullopt;
    return Describe(seen, key, *spread);
  }

 private:
  bool IsSweep(const Observation& seen, const Spread::Targets& targets, bool slow) const {
    const Connection& flow = seen.flow;
    const int64_t failed = targets.failed.count();
    const int64_t answered = targets.answered.count();
    // In a busy subnet, a scan may find most addresses alive.
    if (!flow.outbound()) return failed >= addresses_ && (slow ? failed : 3 * failed) >= answered;
    const bool innocent = IsEverydayPort(flow.port) && flow.port != 22 && flow.port != 25;
    const bool swarm = seen.host.in_a_swarm() && (flow.port >= 1024 || flow.is_ping());
    const int64_t times = (innocent ? 5 : 1) * (swarm ? 10 : 1) * (slow ? 2 : 1);
    return failed >= times * addresses_ && failed >= (innocent || swarm ? 9 : 3) * answered;
  }

  Finding Describe(const Observation& seen, const StateKey& key, const Spread& spread) const {
    const Connection& flow = seen.flow;
    const int64_t failed = spread.scan().failed.count();
    const int64_t answered = spread.scan().answered.count();
    const std::string source = flow.inbound() ? flow.client.ToString() : "";
    // Monitoring pings its list of hosts from the start, and many of them may be switched off.
    const bool monitoring = flow.internal() && flow.is_ping() &&
                            (failed < 100 || failed < 3 * answered) &&
                            spread.first_seen() - seen.host.first_seen < std::chrono::hours(1);
    return {.key = key,
            .host = flow.inbound() ? home_.NetworkOf(flow.server) : flow.client,
            .severity = flow.inbound() || monitoring ? v1::SEVERITY_LOW : v1::SEVERITY_MEDIUM,
            .peer = flow.inbound() ? flow.client : IpAddress(),
            .port = flow.port == 0 ? std::nullopt : std::optional(flow.port),
            .proto = flow.proto,
            .flows = spread.scan().flows,
            .first_seen = spread.first_seen(),
            .last_seen = spread.last_seen(),
            .servers = failed + answered,
            .summary = [=, span = spread.last_seen() - spread.first_seen()] {
              return fmt::format(
                  "{} {} in vain on {} in {}; {} answered.",
                  flow.inbound() ? source + " swept this network: it tried" : "Tried",
                  PortWords(flow.port, flow.proto),
                  DistinctWords(failed, flow.outbound() ? "outside address" : "home address"),
                  SpanWords(span), answered == 0 ? "none" : NumberWords(answered));
            }};
  }

  const int64_t addresses_;
  const HomeNetworks& home_;
  StateTable<Spread> sweeps_;
  StateTable<Spread> inbound_;
};

}  // namespace

Kind SweepKind() {
  return {"sweep",
          1'990'002,
          "one port tried on many addresses",
          "Detection of a Network Scan",
          "T1046",
          true,
          MakeDetector<Sweep>};
}

}  // namespace driftgate
