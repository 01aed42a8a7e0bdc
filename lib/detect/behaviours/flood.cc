// `flood`: far more flows or packets to one target than any conversation needs, from a home host or
// against one.
//
// A client whose server is down retries quickly too, and streams of logs or video are never
// answered. So a service that used to answer takes five times as many flows, and one stream must be
// faster than video.

#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class Flood final : public Detector {
 public:
  explicit Flood(const DetectorContext& context)
      : flows_(context.options.flood_flows),
        targets_(context.tables, "floods", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    const bool torrent = IsTorrent(flow);
    // Most activities never come near, and get no entry.
    const int64_t unanswered = seen.activity.flows - seen.activity.answered;
    if (!torrent && (flow.answered() ? seen.activity.flows < flows_ : unanswered < 20))
      return std::nullopt;

    StateKey key{flow.inbound() ? IpAddress() : flow.client, flow.server};
    if (!seen.folded && !flow.inbound()) key.port = flow.port;
    Target& target = targets_.Get(key);
    Minute& minute = target.minute.At(flow.start, std::chrono::minutes(1));
    minute.Add(flow);
    if (target.under_way && flow.start - target.last_seen <= kLull) {
      target.total.Add(flow);
    } else if (torrent || IsFlood(seen, minute)) {
      target.total = minute;
      target.first_seen = target.last_seen = std::min(target.minute.start, flow.start);
    } else {
      target.under_way = false;
      return std::nullopt;
    }
    target.under_way = true;
    // The target's other traffic goes on, and must not keep the flood alive.
    if (!torrent && flow.answered() != target.total.mostly_answered()) return std::nullopt;
    if (torrent || minute.flows >= 20) target.last_seen = std::max(target.last_seen, flow.end);
    return Describe(seen, key, target);
  }

 private:
  static constexpr Duration kLull = std::chrono::minutes(2);

  struct Minute {
    void Add(const Connection& flow) {
      ++flows;
      clients.Add(flow.client);
      ports.Add(uint64_t{flow.port});
      if (flow.answered()) return;
      ++failed;
      packets += flow.packets_up;
      bytes += flow.bytes_up;
    }
    bool mostly_answered() const { return 2 * failed < flows; }
    void Fields(auto& field) { field(flows, failed, packets, bytes, clients, ports); }

    int64_t flows = 0;
    // Of those that were not answered.
    int64_t failed = 0;
    int64_t packets = 0;
    int64_t bytes = 0;
    DistinctCount clients;
    DistinctCount ports;
  };

  struct Target {
    void Fields(auto& field) { field(minute, under_way, total, first_seen, last_seen); }

    Period<Minute> minute;
    bool under_way = false;
    Minute total;
    Time first_seen;
    Time last_seen;
  };

  // One unanswered flow that is a flood by itself.
  static bool IsTorrent(const Connection& flow) {
    // A capture that sees one side of a download has many packets that are TCP's own.
    if (flow.answered() || (flow.proto == kTcp && !flow.failed())) return false;
    const double rate =
        static_cast<double>(flow.packets_up) / std::max(ToSeconds(flow.duration()), 1.0);
    return flow.packets_up >= 5000 && rate >= (flow.outbound() ? 1000 : 5000);
  }

  bool IsFlood(const Observation& seen, const Minute& minute) const {
    if (minute.mostly_answered()) {
      // Busy servers and their proxies get this many from each other.
      return seen.flow.outbound() && seen.peer.hosts.count() <= 2 && seen.flow.port != 53 &&
             minute.flows >= 3 * flows_;
    }
    if (seen.flow.inbound()) {
      const bool port_scan = minute.clients.count() < 100 && minute.ports.count() > 10;
      return (minute.failed >= 5 * flows_ && !port_scan) || minute.bytes >= 50'000'000;
    }
    // Over many ports, a scan has as many flows but carries nothing.
    if (seen.folded) return minute.bytes >= 5'000'000;
    if (seen.activity.answered >= 10) return minute.failed >= 5 * flows_;
    return minute.failed >= flows_ ||
           (6 * minute.failed >= flows_ && minute.packets >= 10 * flows_);
  }

  static Finding Describe(const Observation& seen, const StateKey& key, const Target& target) {
    const Minute& total = target.total;
    const int64_t clients = total.clients.count();
    Finding finding =
        Finding::Of(seen, seen.flow.inbound() ? v1::SEVERITY_MEDIUM : v1::SEVERITY_HIGH);
    if (seen.flow.internal() || total.mostly_answered()) finding.severity = v1::SEVERITY_MEDIUM;
    finding.key = key;
    finding.flows = total.flows;
    finding.first_seen = target.first_seen;
    finding.last_seen = target.last_seen;
    finding.ports = total.ports.count();
    if (finding.ports > 10) finding.port.reset();
    if (clients > 1) finding.peer = {};
    finding.summary = [service = Service(seen), inbound = seen.flow.inbound(), clients,
                       flows = total.flows, failed = total.failed, packets = total.packets,
                       span = target.last_seen - target.first_seen] {
      const std::string load = fmt::format(
          "{}{} in {}", CountWords(flows, "flow"),
          packets > 2 * flows ? " of " + CountWords(packets, "packet") : "", SpanWords(span));
      const std::string share = fmt::format("{}% were not answered", 100 * failed / flows);
      if (!inbound) return fmt::format("Flooded {} with {}; {}.", service.Words(), load, share);
      return fmt::format("Was flooded with {} from {}; {}.", load,
                         clients == 1 ? service.peer.ToString() : DistinctWords(clients, "address"),
                         share);
    };
    return finding;
  }

  const int64_t flows_;
  StateTable<Target> targets_;
};

}  // namespace

Kind FloodKind() {
  return {
      "flood", 1'990'004, "flood of flows or packets", "Detection of a Denial of Service Attack",
      "T1498", false,     MakeDetector<Flood>};
}

}  // namespace driftgate
