// `signature`: the alerts of one Suricata rule about one home host.
//
// A rule's own severity 1 needs a person, 2 is `low` and the rest are `info`. Exploits that the
// Internet tries on every server are one step less.

#include "lib/activity/ports.h"
#include "lib/base/text.h"
#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"
#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

class Signature final : public Detector {
 public:
  explicit Signature(const DetectorContext& context)
      : home_(context.home), hits_(context.tables, "signature_hits", context.table_capacity()) {}

  std::optional<Finding> OnSignature(const SignatureAlert& alert) override {
    const FlowRecord& packet = alert.flow;
    if (!HasAddressesAndTime(packet)) return std::nullopt;
    // The packet that matched may be a reply.
    const bool reply = HasPorts(packet) && packet.src_port < packet.dest_port &&
                       !IsEverydayPort(packet.dest_port.value_or(0));
    const IpAddress& client = reply ? packet.dest_ip : packet.src_ip;
    const IpAddress& server = reply ? packet.src_ip : packet.dest_ip;
    const bool server_home = home_.Contains(server, false);
    const bool client_home = home_.Contains(client, false);
    const bool inbound = server_home && !client_home;
    const IpAddress& host = inbound ? server : client;
    const IpAddress& peer = inbound ? client : server;

    const StateKey key{.client = host, .name = static_cast<uint64_t>(alert.signature_id)};
    Hits& hits = hits_.Get(key);
    const Time time = *packet.event_time();
    if (hits.count++ == 0) hits.first_seen = time;
    const int rank = (alert.severity >= 1 ? alert.severity : 2) + (client_home ? 0 : 1);
    return Finding{
        .key = key,
        .host = host,
        .severity =
            rank == 1 ? v1::SEVERITY_MEDIUM : (rank == 2 ? v1::SEVERITY_LOW : v1::SEVERITY_INFO),
        .peer = peer,
        .port = HasPorts(packet) ? (reply ? packet.src_port : packet.dest_port) : std::nullopt,
        .proto = packet.proto,
        .flows = hits.count,
        .first_seen = hits.first_seen,
        .last_seen = time,
        .summary = [id = alert.signature_id, text = alert.signature, count = hits.count, peer] {
          return fmt::format("Matched signature {}{} {}, last with {}.", id,
                             text.empty() ? "" : fmt::format(", \"{}\",", Printable(text)),
                             CountWords(count, "time"), peer.ToString());
        }};
  }

 private:
  struct Hits {
    void Fields(auto& field) { field(count, first_seen); }

    int64_t count = 0;
    Time first_seen;
  };

  const HomeNetworks& home_;
  StateTable<Hits> hits_;
};

}  // namespace

Kind SignatureKind() {
  return {"signature", 1'990'013, "a signature matched",   "Potentially Bad Traffic",
          "",          false,     MakeDetector<Signature>, /*outranks_answers=*/true};
}

}  // namespace driftgate
