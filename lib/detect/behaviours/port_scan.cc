// `port-scan`: one client tries many ports of one address, and most attempts fail.
//
// Traceroute, FTP's data connections and late replies also reach many closed ports, but all of
// those are high ones, so high ports take ten times as many. Scans from outside are left to
// `probed`, unless they are fast and thorough.

#include "lib/activity/ports.h"
#include "lib/detect/kinds.h"
#include "lib/detect/spread.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class PortScan final : public Detector {
 public:
  explicit PortScan(const DetectorContext& context)
      : ports_(context.options.scan_ports),
        scans_(context.tables, "port_scans", 2 * context.table_capacity()),
        inbound_(context.tables, "inbound_port_scans", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    // FIN, ACK and NULL scans open no connection.
    const bool stealthy = flow.proto == kTcp && flow.port < flow.client_port;
    if (flow.port == 0 || (flow.result == Connection::Result::kStray && !stealthy))
      return std::nullopt;
    const bool high = IsEphemeralPort(flow.port);
    const StateKey key{flow.client, flow.server, 0, 0, high};
    StateTable<Spread>& table = flow.inbound() ? inbound_ : scans_;
    Spread* const spread = flow.answered() ? table.Find(key) : &table.Get(key);
    const auto is_scan = [&](const Spread::Targets& targets, bool slow) {
      const int64_t times = (high ? 10 : 1) * (flow.inbound() ? 7 : 1) * (slow ? 2 : 1);
      const int64_t failed = targets.failed.count();
      return !(slow && flow.inbound()) && failed >= times * ports_ &&
             failed >= 2 * targets.answered.count();
    };
    if (spread == nullptr || !spread->Add(flow, uint64_t{flow.port}, !flow.answered(), is_scan) ||
        flow.answered())
      return std::nullopt;

    const int64_t failed = spread->scan().failed.count();
    const int64_t answered = spread->scan().answered.count();
    return Finding{.key = key,
                   .host = flow.host(),
                   .severity = flow.inbound() ? v1::SEVERITY_LOW : v1::SEVERITY_MEDIUM,
                   .peer = flow.peer(),
                   .proto = flow.proto,
                   .flows = spread->scan().flows,
                   .first_seen = spread->first_seen(),
                   .last_seen = spread->last_seen(),
                   .ports = failed + answered,
                   .summary = [=, span = spread->last_seen() - spread->first_seen()] {
                     const std::string ports =
                         DistinctWords(failed, high ? "closed high port" : "closed port");
                     const std::string peer = flow.peer().ToString();
                     return fmt::format(
                         "{} in {}; {} answered.",
                         flow.inbound() ? fmt::format("{} tried {} of this host", peer, ports)
                                        : fmt::format("Tried {} of {}", ports, peer),
                         SpanWords(span), answered == 0 ? "none" : CountWords(answered, "other"));
                   }};
  }

 private:
  const int64_t ports_;
  StateTable<Spread> scans_;
  StateTable<Spread> inbound_;
};

}  // namespace

Kind PortScanKind() {
  return {"port-scan",
          1'990'003,
          "many ports tried on one address",
          "Detection of a Network Scan",
          "T1046",
          true,
          MakeDetector<PortScan>};
}

}  // namespace driftgate
