// `guessing`: many short, answered connections to a login service, each long enough to try a
// password and too short to use one. A real session after them is a success.
//
// Monitoring checks, scripts and mail clients make short connections too. So a bare greeting is no
// guess, a client that also has real sessions or runs on a slow timer is let be, and services that
// programs use all day take four times as many. All who guess from outside make one finding.

#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

enum class Login : uint8_t { kNone, kOfPeople, kOfPrograms };

Login LoginOn(uint16_t port) {
  switch (port) {
    case 21:
    case 22:
    case 23:
    case 2222:
    case 2323:
    case 3389:
    case 5900:
    case 5901:
      return Login::kOfPeople;  // FTP, SSH, Telnet, RDP, VNC
    case 25:
    case 110:
    case 143:
    case 465:
    case 587:
    case 993:
    case 995:  // Mail
    case 389:
    case 445:
    case 636:
    case 5985:
    case 5986:  // Windows
    case 1433:
    case 1521:
    case 3306:
    case 5432:
    case 6379:
    case 27017:  // Databases
      return Login::kOfPrograms;
    default:
      return Login::kNone;
  }
}

bool LooksLikeGuess(const Connection& flow) {
  const int64_t bytes = flow.bytes_up + flow.bytes_down;
  // SSH exchanges keys before any password.
  const int64_t least = flow.port == 22 || flow.port == 2222 ? 2000 : 500;
  return !flow.midstream && flow.duration() <= std::chrono::minutes(2) &&
         (bytes == 0 || (bytes >= least && bytes <= 16'000));
}

bool LooksLikeSession(const Connection& flow) {
  const int64_t bytes = flow.bytes_up + flow.bytes_down;
  return bytes >= 100'000 || (bytes >= 20'000 && flow.duration() >= std::chrono::minutes(2));
}

class Guessing final : public Detector {
 public:
  explicit Guessing(const DetectorContext& context)
      : guesses_(context.options.guesses),
        clients_(context.tables, "guessing_clients", context.table_capacity()),
        crowds_(context.tables, "guessing_crowds", context.table_capacity() / 4) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    const Login login = flow.proto == kTcp ? LoginOn(flow.port) : Login::kNone;
    if (login == Login::kNone || !flow.answered() || !flow.has_data()) return std::nullopt;
    if (LooksLikeSession(flow)) return OnSession(seen, clients_.Get(seen.key));
    if (!LooksLikeGuess(flow)) return std::nullopt;

    Client& client = clients_.Get(seen.key);
    const int64_t recent = ++client.quarter.At(flow.start, std::chrono::minutes(15));
    const int64_t today = ++client.day.At(flow.start, std::chrono::days(1));
    const bool was_guessing = client.severity != v1::SEVERITY_UNSPECIFIED;
    ++client.guesses;
    client.severity = std::max<int>(client.severity, Judge(seen, login, client, recent, today));
    const bool guessing = client.severity != v1::SEVERITY_UNSPECIFIED;
    if (login == Login::kOfPeople || guessing) {
      const int64_t added = guessing && !was_guessing ? client.guesses : 1;
      if (flow.inbound()) return OnInbound(seen, client, added);
    }
    if (!guessing) return login == Login::kOfPeople ? OnSpray(seen) : std::nullopt;
    Finding finding = Finding::Of(seen, static_cast<v1::Severity>(client.severity));
    finding.summary = [service = Service(seen), guesses = client.guesses,
                       span = finding.last_seen - finding.first_seen] {
      return fmt::format("Made {} to {} in {}, as password guessing does.",
                         CountWords(guesses, "short connection"), service.Words(), SpanWords(span));
    };
    return finding;
  }

 private:
  struct Client {
    void Fields(auto& field) { field(quarter, day, guesses, sessions, severity); }

    Period<int64_t> quarter;
    Period<int64_t> day;
    int64_t guesses = 0;
    int64_t sessions = 0;
    // A v1::Severity, once it is taken to be guessing.
    int severity = v1::SEVERITY_UNSPECIFIED;
  };

  // The outside clients of one home service, or the outside servers of one home client.
  struct Crowd {
    void Add(const Connection& flow, int64_t added) {
      if (guesses == 0) first_seen = flow.start;
      guesses += added;
      peers.Add(flow.peer());
    }
    void Fields(auto& field) { field(hour, first_seen, guesses, peers, busiest, most_guesses); }

    // Those who made a short connection, guessing or not.
    Period<DistinctCount> hour;
    Time first_seen;
    int64_t guesses = 0;
    DistinctCount peers;
    IpAddress busiest;
    int64_t most_guesses = 0;
  };

  v1::Severity Judge(const Observation& seen, Login login, const Client& client, int64_t recent,
                     int64_t today) const {
    const Connection& flow = seen.flow;
    // An outside service that has a name, such as a Git host, is used by programs.
    const bool by_programs = login == Login::kOfPrograms || seen.name != nullptr;
    const bool fast = recent >= (by_programs ? 4 : 1) * guesses_;
    const bool slow = !by_programs && today >= 3 * guesses_;
    if ((!fast && !slow) || 10 * client.sessions > client.guesses) return v1::SEVERITY_UNSPECIFIED;
    if (flow.inbound()) return v1::SEVERITY_MEDIUM;
    if (seen.activity.rhythm.check_ins() >= Rhythm::kFewestCheckIns) {
      const Rhythm::Summary rhythm = seen.activity.rhythm.Summarize();
      if (rhythm.timing == Rhythm::Timing::kExact && rhythm.gap >= std::chrono::seconds(25))
        return v1::SEVERITY_UNSPECIFIED;
    }
    // An application talks to its database from the moment that both are watched.
    const bool sudden = seen.activity.first_seen - seen.host.first_seen >= std::chrono::hours(1) ||
                        seen.host.browses();
    return !by_programs || sudden ? v1::SEVERITY_MEDIUM : v1::SEVERITY_LOW;
  }

  std::optional<Finding> OnSession(const Observation& seen, Client& client) {
    if (client.severity < v1::SEVERITY_MEDIUM) {
      ++client.sessions;
      return std::nullopt;
    }
    Finding finding = Finding::Of(seen, v1::SEVERITY_HIGH);
    finding.summary = [service = Service(seen), flow = seen.flow, guesses = client.guesses] {
      return fmt::format(
          "A password may have been found: after {} {} {} came a session of {} and {}.",
          CountWords(guesses, "short connection"), flow.inbound() ? "from" : "to", service.Words(),
          SpanWords(flow.duration()), ByteWords(flow.bytes_up + flow.bytes_down));
    };
    return finding;
  }

  // A botnet shares the work, so that none of its members tries often.
  std::optional<Finding> OnInbound(const Observation& seen, const Client& client, int64_t added) {
    const Connection& flow = seen.flow;
    const StateKey key{{}, flow.server, flow.port};
    Crowd& crowd = crowds_.Get(key);
    DistinctCount& lately = crowd.hour.At(flow.start, std::chrono::hours(1));
    if (client.sessions == 0) lately.Add(flow.client);
    const bool shared = client.sessions == 0 && lately.count() >= 2 * guesses_;
    if (client.severity == v1::SEVERITY_UNSPECIFIED && !shared) return std::nullopt;
    if (crowd.guesses == 0 && shared) {
      crowd.peers = lately;
      added = std::max(added, lately.count());
    }
    crowd.Add(flow, added);
    crowd.first_seen = std::min(crowd.first_seen, seen.activity.first_seen);
    if (client.guesses > crowd.most_guesses) {
      crowd.most_guesses = client.guesses;
      crowd.busiest = flow.client;
    }
    Finding finding = Of(seen, key, crowd);
    finding.peer = crowd.busiest;
    finding.summary = [flow, guesses = crowd.guesses, peers = crowd.peers.count(),
                       busiest = crowd.busiest, most = crowd.most_guesses,
                       span = finding.last_seen - finding.first_seen] {
      return fmt::format(
          "{} made {} to {} in {}, as password guessing does{}.",
          peers == 1 ? busiest.ToString() : DistinctWords(peers, "outside address"),
          CountWords(guesses, "short connection"), PortWords(flow.port, flow.proto),
          SpanWords(span),
          peers == 1 ? "" : fmt::format("; {} made {}", busiest.ToString(), NumberWords(most)));
    };
    return finding;
  }

  // A worm tries a few passwords on each of many servers. At home, that is `lateral`.
  std::optional<Finding> OnSpray(const Observation& seen) {
    const Connection& flow = seen.flow;
    if (!flow.outbound() || seen.name != nullptr) return std::nullopt;
    const StateKey key{flow.client, {}, flow.port};
    Crowd& crowd = crowds_.Get(key);
    DistinctCount& lately = crowd.hour.At(flow.start, std::chrono::hours(1));
    lately.Add(flow.server);
    if (lately.count() < 2 * guesses_) return std::nullopt;
    if (crowd.guesses == 0) crowd.peers = lately;
    crowd.Add(flow, crowd.guesses == 0 ? lately.count() : 1);
    crowd.first_seen = std::min(crowd.first_seen, crowd.hour.start);
    Finding finding = Of(seen, key, crowd);
    finding.peer = {};
    finding.servers = crowd.peers.count();
    finding.summary = [flow, servers = finding.servers,
                       span = finding.last_seen - finding.first_seen] {
      return fmt::format("Made short connections to {} of {} in {}, as password guessing does.",
                         PortWords(flow.port, flow.proto),
                         DistinctWords(servers, "outside address"), SpanWords(span));
    };
    return finding;
  }

  static Finding Of(const Observation& seen, const StateKey& key, const Crowd& crowd) {
    Finding finding = Finding::Of(seen, v1::SEVERITY_MEDIUM);
    finding.key = key;
    finding.flows = crowd.guesses;
    finding.first_seen = crowd.first_seen;
    return finding;
  }

  const int64_t guesses_;
  StateTable<Client> clients_;
  StateTable<Crowd> crowds_;
};

}  // namespace

Kind GuessingKind() {
  return {"guessing", 1'990'005, "password guessing",   "Attempted User Privilege Gain",
          "T1110",    false,     MakeDetector<Guessing>};
}

}  // namespace driftgate
