// `indicator`: traffic with an address, a network or a domain that is on a list.
//
// Listed addresses probe and visit every public server, so what they begin is context, unless it is
// a real session on a remote login. What a home host begins needs a person, unless the host did not
// choose the peer, as with a resolver or a peer-to-peer client. Lists have mistakes, so one
// indicator calls a person to ten hosts at most.

#include "lib/activity/ports.h"
#include "lib/base/text.h"
#include "lib/detect/excuses.h"
#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"
#include "lib/intel/indicator_set.h"

namespace driftgate {
namespace {

// A match as a finding's sentence gives it. It outlives its set.
struct Listed {
  explicit Listed(const IndicatorSet::Match& match)
      : text(IndicatorText(match.indicator)),
        source(match.source),
        note(match.indicator.note()),
        of_url(match.indicator.of_url()) {}

  std::string Words() const {
    return fmt::format("{}{} is on the list {}{}", of_url ? "a URL on " : "", text, source,
                       note.empty() ? "" : fmt::format(" (\"{}\")", Printable(note)));
  }

  std::string text;
  std::string source;
  std::string note;
  bool of_url;
};

bool IsRemoteSession(const Connection& flow) {
  const bool login = flow.port == 22 || flow.port == 23 || flow.port == 3389 || flow.port == 5900;
  return login && flow.duration() >= std::chrono::minutes(1) &&
         flow.bytes_up + flow.bytes_down >= 100'000;
}

class IndicatorDetector final : public Detector {
 public:
  explicit IndicatorDetector(const DetectorContext& context)
      : options_(context.options),
        home_(context.home),
        activities_(context.activities),
        contacts_(context.tables, "indicator_contacts", context.table_capacity()),
        hosts_(context.tables, "indicator_hosts", context.table_capacity()),
        names_(context.tables, "indicator_names", context.table_capacity()),
        visits_(context.tables, "indicator_visits", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    if (options_.indicators == nullptr || flow.internal()) return std::nullopt;
    std::optional<IndicatorSet::Match> match;
    // A name that was only borrowed from another client may be a neighbour's on a shared server.
    if (seen.name != nullptr && names_.Find({.client = flow.client, .name = seen.name->id}))
      match = options_.indicators->Find(seen.name->text, flow.start);
    if (!match) match = options_.indicators->Find(flow.peer(), flow.start);
    if (!match) return std::nullopt;
    if (flow.inbound()) return OnInbound(seen, Listed(*match));
    // A reply to a probe.
    if (flow.result == Connection::Result::kStray) return std::nullopt;

    const bool by_address = match->indicator.domain().empty();
    const char* doubt = nullptr;
    if (flow.port == kDnsPort &&
        (seen.host.serves_directory || HasRole(options_, flow.client, HostRole::kResolver)))
      doubt = kResolverDoubt;
    if (by_address && flow.port == kNtpPort && flow.proto == kUdp && seen.name != nullptr)
      doubt = "anyone can join a pool of time servers";
    if (by_address && seen.host.shares_files() && !IsEverydayPort(flow.port) && flow.port >= 1024)
      doubt = "peer-to-peer software meets strangers";
    Finding finding = Finding::Of(seen, v1::SEVERITY_MEDIUM);
    const Contact contact = Count(Listed(*match), flow.start, flow.end, finding);
    Conclude(Listed(*match), contact, doubt, finding,
             [service = Service(seen), answered = flow.answered()] {
               return (answered ? "Connected to " : "Tried to connect to ") + service.Words();
             });
    return finding;
  }

  std::optional<Finding> OnLookup(const NameSighting& lookup) override { return OnName(lookup); }
  std::optional<Finding> OnServerName(const NameSighting& asked) override { return OnName(asked); }

 private:
  static constexpr int64_t kMostUrgentHosts = 10;
  static constexpr const char* kResolverDoubt = "this resolver asks for others";

  // One host's traffic with one indicator.
  struct Contact {
    void Fields(auto& field) { field(count, first_seen, last_seen, earlier_hosts); }

    int64_t count = 0;
    Time first_seen;
    Time last_seen;
    int64_t earlier_hosts = 0;
  };

  // What one list's addresses have begun with one host.
  struct Visits {
    void Fields(auto& field) { field(count, first_seen, peers); }

    int64_t count = 0;
    Time first_seen;
    DistinctCount peers;
  };

  // Its key says all.
  struct Used {
    void Fields(auto&) {}
  };

  std::optional<Finding> OnName(const NameSighting& seen) {
    if (options_.indicators == nullptr) return std::nullopt;
    const std::optional<IndicatorSet::Match> match =
        options_.indicators->Find(seen.name, seen.time);
    if (!match) return std::nullopt;
    const bool is_lookup = seen.source == v1::NAME_SOURCE_DNS;
    const IpAddress peer = is_lookup || seen.addresses.empty() ? seen.resolver : seen.addresses[0];
    const HostProfile* const host = activities_.Host(seen.client);
    const bool at_home = home_.Contains(seen.client, false) || (host != nullptr && host->live);
    if (!at_home && home_.Contains(peer, false)) return std::nullopt;
    const uint64_t name_id = StableHash(seen.name);
    names_.Get({.client = seen.client, .name = name_id});

    const char* doubt = at_home ? nullptr : "the host is not in the home network";
    // Where its clients are not seen, the resolver's lookup is the only trace of theirs.
    if (is_lookup && host != nullptr && host->serves_directory) doubt = kResolverDoubt;
    if (is_lookup && HasRole(options_, seen.client, HostRole::kMail))
      doubt = "mail servers check senders";
    Finding finding{.host = seen.client, .peer = peer, .name = seen.name};
    if (is_lookup) finding.port = kDnsPort;
    const Contact contact = Count(Listed(*match), seen.time, seen.time, finding);
    Conclude(Listed(*match), contact, doubt, finding, [is_lookup, name = seen.name] {
      return (is_lookup ? "Looked up " : "Asked a server for ") + name;
    });
    // Two lesser findings about one peer confirm each other, but a resolver is everyone's peer.
    if (is_lookup) finding.peer = {};
    return finding;
  }

  Contact Count(const Listed& listed, Time start, Time end, Finding& finding) {
    const uint64_t id = StableHash(listed.text);
    finding.key = {.client = finding.host, .name = id};
    Contact& contact = contacts_.Get(finding.key);
    if (contact.count++ == 0) {
      contact.first_seen = start;
      contact.earlier_hosts = hosts_.Get({.name = id}).count++;
    }
    contact.last_seen = std::max(contact.last_seen, end);
    finding.flows = contact.count;
    finding.first_seen = contact.first_seen;
    finding.last_seen = contact.last_seen;
    return contact;
  }

  // `doubt` is why the finding needs nobody, or null.
  static void Conclude(Listed listed, const Contact& contact, const char* doubt, Finding& finding,
                       std::function<std::string()> action) {
    if (doubt == nullptr && contact.earlier_hosts >= kMostUrgentHosts)
      doubt = "over ten hosts do so, which is an outbreak or a mistake in the list";
    finding.severity = doubt == nullptr ? v1::SEVERITY_MEDIUM : v1::SEVERITY_LOW;
    finding.indicator = listed.text;
    finding.indicator_source = listed.source;
    finding.summary = [listed = std::move(listed), action = std::move(action), contact, doubt] {
      const std::string often =
          contact.count == 1
              ? ""
              : fmt::format(", and matched {} in {}", CountWords(contact.count, "time"),
                            SpanWords(contact.last_seen - contact.first_seen));
      return fmt::format("{}; {}{}{}{}.", action(), listed.Words(), often,
                         doubt == nullptr ? "" : "; but ", doubt == nullptr ? "" : doubt);
    };
  }

  Finding OnInbound(const Observation& seen, Listed listed) {
    const Connection& flow = seen.flow;
    Finding finding = Finding::Of(seen, v1::SEVERITY_MEDIUM);
    finding.indicator = listed.text;
    finding.indicator_source = listed.source;
    if (!seen.folded && IsRemoteSession(flow)) {
      finding.summary = [listed = std::move(listed), service = Service(seen),
                         span = flow.duration(), bytes = flow.bytes_up + flow.bytes_down] {
        return fmt::format("Had a session of {} and {} from {}; {}.", SpanWords(span),
                           ByteWords(bytes), service.Words(), listed.Words());
      };
      return finding;
    }
    const StateKey key{.server = flow.server,
                       .port = seen.folded ? uint16_t{0} : uint16_t{1},
                       .name = StableHash(listed.source)};
    Visits& visits = visits_.Get(key);
    if (visits.count++ == 0) visits.first_seen = flow.start;
    visits.peers.Add(flow.client);
    // It has no one peer, or it would confirm the guessing that such addresses do all day.
    return {.key = key,
            .host = flow.server,
            .severity = seen.folded ? v1::SEVERITY_INFO : v1::SEVERITY_LOW,
            .flows = visits.count,
            .first_seen = visits.first_seen,
            .last_seen = flow.end,
            .indicator = listed.text,
            .indicator_source = listed.source,
            .summary = [source = listed.source, service = Service(seen), probed = seen.folded,
                        count = visits.count, peers = visits.peers.count()] {
              return fmt::format("{} {} from {} on the list {}, last {}.",
                                 probed ? "Was probed" : "Answered",
                                 CountWords(count, probed ? "time" : "connection"),
                                 DistinctWords(peers, "address"), source, service.Words());
            }};
  }

  const DetectionOptions& options_;
  const HomeNetworks& home_;
  const Activities& activities_;
  StateTable<Contact> contacts_;
  // By indicator: only `count` is used, of the hosts that have matched it.
  StateTable<Contact> hosts_;
  // The listed names that each client has itself used.
  StateTable<Used> names_;
  StateTable<Visits> visits_;
};

}  // namespace

Kind IndicatorKind() {
  return {kIndicatorKindName,
          1'990'014,
          "a listed address or domain",
          "Potentially Bad Traffic",
          "",
          /*dismissed_together=*/false,
          MakeDetector<IndicatorDetector>,
          /*outranks_answers=*/true};
}

}  // namespace driftgate
