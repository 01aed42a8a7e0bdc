// `long-connection`: one connection with the outside that lasts for hours, as a remote shell or a
// bot's channel does.
//
// Push channels and VPNs last for days. They use well-known ports and named servers, connect at the
// first attempt, and send a keep-alive about once a minute or less. Length alone is therefore
// nothing. From outside, only remote logins and unusual ports count.

#include "lib/activity/ports.h"
#include "lib/detect/kinds.h"
#include "lib/detect/signs.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

// Packets of next to nothing, every few seconds. TLS cannot say so little.
bool HasRestlessHeartbeat(const Session& session) {
  return session.packets > 0 && session.duration() / session.packets <= std::chrono::seconds(8) &&
         session.bytes <= 56 * session.packets;
}

bool IsRemoteLogin(uint16_t port) {
  return port == 22 || port == 23 || port == 3389 || port == 5900;
}

class LongConnection final : public Detector {
 public:
  explicit LongConnection(const DetectorContext& context)
      : shortest_(context.options.long_connection) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    const Session& session = seen.activity.session;
    if (!seen.in_session || session.duration() < shortest_ || flow.internal() ||
        IsCommon(seen.peer))
      return std::nullopt;

    Signs signs;
    signs.Add(session.duration() >= 2 * shortest_, 1);
    signs.Add(session.duration() >= 4 * shortest_, 1);
    if (flow.inbound()) {
      if (seen.host.in_a_swarm()) return std::nullopt;
      signs.Add(IsRemoteLogin(flow.port), 2, "a remote login");
      signs.Add(!IsRemoteLogin(flow.port) && !IsEverydayPort(flow.port), 3, "an unusual port");
      // Services do not listen there.
      signs.Add(IsEphemeralPort(flow.port) && session.opening_seen, 1);
      signs.Add(session.duration() >= 24 * shortest_, 2);
    } else {
      signs.AddPeer(seen, session.start);
      signs.Add(HasRestlessHeartbeat(session), 2, "a heartbeat every few seconds");
      signs.Add(seen.activity.failed >= 5 && seen.activity.failed >= 2 * seen.activity.answered, 2,
                "most attempts to connect failed");
    }
    // Calls and games.
    signs.Add(flow.proto != kTcp, -3);
    const std::optional<v1::Severity> severity = signs.severity();
    if (!severity) return std::nullopt;

    Finding finding = Finding::Of(seen, *severity);
    finding.summary = [service = Service(seen), inbound = flow.inbound(), session, signs] {
      return fmt::format("Kept a connection {} {} open for {}, with {} in all{}",
                         inbound ? "from" : "to", service.Words(), SpanWords(session.duration()),
                         ByteWords(session.bytes), signs.Words());
    };
    return finding;
  }

 private:
  const Duration shortest_;
};

}  // namespace

Kind LongConnectionKind() {
  return {"long-connection",
          1'990'008,
          "a connection that lasts for hours",
          "Malware Command and Control Activity Detected",
          "T1095",
          false,
          MakeDetector<LongConnection>};
}

}  // namespace driftgate
