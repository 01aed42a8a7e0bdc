// `lateral`: a home host begins to administer its neighbours, over SMB, RPC, WinRM, RDP, SSH or
// VNC.
//
// Every host uses the domain controller and the file server, and administrators and monitoring log
// in everywhere. So only a first contact counts, with a service that few others use, and a host
// that has been administering for over a day is let be.

#include <bit>

#include "lib/detect/kinds.h"
#include "lib/detect/signs.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

struct AdminProtocol {
  std::string_view name;
  uint16_t port;
  uint16_t other_port;
};

// A protocol's place here is its bit in stored state.
constexpr auto kAdminProtocols = std::to_array<AdminProtocol>({
    {"SMB", 445, 139},
    {"RPC", 135, 135},
    {"WinRM", 5985, 5986},
    {"RDP", 3389, 3389},
    {"SSH", 22, 22},
    {"VNC", 5900, 5901},
});
constexpr unsigned kSmb = 0b1;
constexpr unsigned kFileProtocols = 0b11;
constexpr unsigned kWinRm = 0b100;

// 0 for any other.
unsigned AdminProtocolOf(const Connection& flow) {
  for (size_t i = 0; flow.proto == kTcp && i < kAdminProtocols.size(); ++i) {
    if (flow.port == kAdminProtocols[i].port || flow.port == kAdminProtocols[i].other_port)
      return 1U << i;
  }
  return 0;
}

std::string ProtocolWords(unsigned protocols) {
  std::vector<std::string> names;
  for (size_t i = 0; i < kAdminProtocols.size(); ++i) {
    if ((protocols >> i & 1U) != 0) names.emplace_back(kAdminProtocols[i].name);
  }
  return absl::StrJoin(names, " and ");
}

class Lateral final : public Detector {
 public:
  explicit Lateral(const DetectorContext& context)
      : hosts_(context.options.lateral_hosts),
        activities_(context.activities),
        contacts_(context.tables, "admin_contacts", context.table_capacity()),
        sources_(context.tables, "admin_sources", context.table_capacity() / 4) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    using std::chrono::hours;
    const Connection& flow = seen.flow;
    if (!flow.internal() || !flow.answered() || flow.midstream) return std::nullopt;
    const unsigned protocol = AdminProtocolOf(flow);
    // Less is a check that the port is open.
    const int64_t bytes = flow.bytes_up + flow.bytes_down;
    if (protocol == 0 || (bytes > 0 && bytes < 2000) || seen.peer.hosts.count() > 2)
      return std::nullopt;
    const HostProfile* const target = activities_.Host(flow.server);
    if (target != nullptr && target->serves_directory && (protocol & kFileProtocols) != 0)
      return std::nullopt;

    Contact& contact = contacts_.Get({flow.client, flow.server});
    if (contact.protocols == 0) contact.first_seen = flow.start;
    if (flow.start - contact.first_seen > hours(1)) return std::nullopt;
    contact.protocols |= protocol;
    contact.bytes_up += flow.bytes_up;
    Source& source = sources_.Get({flow.client});
    const bool workstation = target != nullptr && target->browses();
    // Using a file server that has few other users yet makes nobody an administrator.
    const bool administers = protocol != kSmb || workstation;
    if (source.flows++ == 0 || !source.administers) source.first_seen = flow.start;
    source.administers = source.administers || administers;
    DistinctCount& this_hour = source.hour.At(flow.start, hours(1));
    DistinctCount& today = source.day.At(flow.start, hours(24));
    this_hour.Add(flow.server);
    today.Add(flow.server);

    Signs signs;
    signs.Add(std::popcount(contact.protocols) >= 2, 2);
    signs.Add((contact.protocols & kWinRm) != 0, 2);
    signs.Add((contact.protocols & ~kSmb & ~kWinRm) != 0, 1);
    signs.Add((contact.protocols & (kFileProtocols | kWinRm)) != 0 && contact.bytes_up >= 100'000,
              2, "it pushed files or commands");
    signs.Add(workstation, 2, "the target is a workstation");
    signs.Add(this_hour.count() >= hosts_ || today.count() > hosts_, 2);
    signs.Add(this_hour.count() >= 2 * hosts_, 2);
    const Duration innocent = source.first_seen - seen.host.first_seen;
    const bool beginner = flow.start - source.first_seen < hours(24);
    signs.Add(beginner && innocent >= hours(1), 1);
    signs.Add(beginner && innocent >= hours(24), 2, "it had never administered a host");
    signs.Add(!beginner, -4);
    const std::optional<v1::Severity> severity = signs.severity();
    if (!severity) return std::nullopt;

    Finding finding = Finding::Of(seen, std::min(*severity, v1::SEVERITY_MEDIUM));
    finding.key = {flow.client};
    finding.flows = source.flows;
    finding.first_seen = source.first_seen;
    finding.servers = today.count();
    finding.summary = [flow, contact, others = today.count() - 1, signs] {
      return fmt::format(
          "Used {} on {} for the first time and sent it {}{}{}", ProtocolWords(contact.protocols),
          flow.server.ToString(), ByteWords(contact.bytes_up),
          others == 0 ? "" : ", as on " + CountWords(others, "other host") + " that day",
          signs.Words());
    };
    return finding;
  }

 private:
  // One host's first hour of administering another.
  struct Contact {
    void Fields(auto& field) { field(first_seen, protocols, bytes_up); }

    Time first_seen;
    unsigned protocols = 0;
    int64_t bytes_up = 0;
  };

  // One host's first contacts.
  struct Source {
    void Fields(auto& field) { field(first_seen, flows, administers, hour, day); }

    Time first_seen;
    int64_t flows = 0;
    bool administers = false;
    Period<DistinctCount> hour;
    Period<DistinctCount> day;
  };

  const int64_t hosts_;
  const Activities& activities_;
  StateTable<Contact> contacts_;
  StateTable<Source> sources_;
};

}  // namespace

Kind LateralKind() {
  return {"lateral",
          1'990'010,
          "a host administers its neighbours",
          "Attempted Administrator Privilege Gain",
          "T1021",
          true,
          MakeDetector<Lateral>};
}

}  // namespace driftgate
