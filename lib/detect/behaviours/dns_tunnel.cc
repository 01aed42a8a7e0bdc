// `dns-tunnel`: a host looks up many long, distinct names under one domain, and so sends data to
// whoever runs it. Where names are not seen, many large DNS requests say the same.
//
// Content networks have long names too, but hosts then connect to them. Virus scanners look up
// hashes, but on many hosts. A home resolver only passes on what others ask. The test is the amount
// of distinct text that leaves, as in Paxson and colleagues (2013).

#include "lib/activity/ports.h"
#include "lib/base/text.h"
#include "lib/detect/excuses.h"
#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class DnsTunnel final : public Detector {
 public:
  explicit DnsTunnel(const DetectorContext& context)
      : options_(context.options),
        names_(context.options.tunnel_names),
        home_(context.home),
        activities_(context.activities),
        lookups_(context.tables, "tunnel_lookups", context.table_capacity()),
        askers_(context.tables, "tunnel_askers", context.table_capacity()),
        requests_(context.tables, "tunnel_requests", context.table_capacity() / 4) {}

  std::optional<Finding> OnLookup(const NameSighting& lookup) override {
    const std::string_view domain = RegisteredDomain(lookup.name);
    const auto carried = static_cast<int64_t>(lookup.name.size() - domain.size());
    // Zeek marks nothing as local in its DNS log, but the host's flows will have been.
    const HostProfile* const host = activities_.Host(lookup.client);
    if (carried < kShortestLoad || domain.ends_with(".arpa") || domain.ends_with(".local") ||
        (host == nullptr && !home_.Contains(lookup.client, false)))
      return std::nullopt;
    const uint64_t domain_id = StableHash(domain);
    const bool resolver = (host != nullptr && host->serves_directory) ||
                          HasRole(options_, lookup.client, HostRole::kResolver);
    DistinctCount& askers = askers_.Get({.name = domain_id});
    if (!resolver) askers.Add(lookup.client);
    if (askers.count() > (resolver ? 0 : 3)) return std::nullopt;

    const StateKey key{.client = lookup.client, .name = domain_id};
    Lookups& lookups = lookups_.Get(key);
    if (!lookups.day.begun) lookups.first_seen = lookup.time;
    Load& load =
        lookups.found ? lookups.day.counts : lookups.day.At(lookup.time, std::chrono::days(1));
    load.names.Add(StableHash(lookup.name));
    load.bytes += carried;
    ++load.count;
    const int64_t names = load.names.count();
    const int64_t mean = load.bytes / load.count;
    // Short names must be more to carry as much.
    if (names < names_ || names * mean < 60 * names_ || 2 * names < load.count) return std::nullopt;
    if (const PeerProfile* used = activities_.Domain(domain_id);
        used != nullptr && (4 * used->names.count() >= names || used->hosts.count() > 3))
      return std::nullopt;
    lookups.found = true;
    // A virus scanner has been asking, a few times an hour, for as long as its host has been seen.
    const Duration span = lookup.time - lookups.day.start;
    const bool habit = host != nullptr &&
                       lookups.first_seen - host->first_seen < std::chrono::hours(12) &&
                       span / names > std::chrono::seconds(45);
    const v1::Severity severity = names * mean >= 100'000 ? v1::SEVERITY_HIGH : v1::SEVERITY_MEDIUM;
    return Finding{.key = key,
                   .host = lookup.client,
                   .severity = habit ? v1::SEVERITY_LOW : severity,
                   .peer = lookup.resolver,
                   .port = kDnsPort,
                   .name = std::string(domain),
                   .flows = load.count,
                   .first_seen = lookups.day.start,
                   .last_seen = lookup.time,
                   .summary = [domain = std::string(domain), names, mean, span] {
                     return fmt::format(
                         "Looked up {} under {} in {}, with {} characters before the domain on "
                         "average, and did not go on to connect to them.",
                         DistinctWords(names, "distinct name"), domain, SpanWords(span), mean);
                   }};
  }

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    if (flow.port != kDnsPort || flow.proto != kUdp || flow.inbound() || flow.packets_up == 0 ||
        flow.bytes_up / flow.packets_up <
            kLargeRequest + (flow.client.bytes().size() == 16 ? 20 : 0))
      return std::nullopt;
    // What passes through the site's resolver is judged by its names where they are seen.
    if ((seen.names_visible && flow.internal()) || seen.host.serves_directory ||
        HasRole(options_, flow.client, HostRole::kResolver))
      return std::nullopt;
    Period<Load>& day = requests_.Get(seen.key);
    Load& load = day.At(flow.start, std::chrono::days(1));
    load.count += flow.packets_up;
    load.bytes += flow.bytes_up;
    // Against all that the host has sent this resolver.
    if (load.count < 4 * names_ || 4 * load.bytes < seen.activity.bytes_up) return std::nullopt;
    Finding finding = Finding::Of(seen, v1::SEVERITY_MEDIUM);
    finding.summary = [service = Service(seen), count = load.count, mean = load.bytes / load.count,
                       span = flow.end - day.start] {
      return fmt::format("Sent {} of {} bytes on average to {} in {}; usual ones have about 70.",
                         CountWords(count, "DNS request"), mean, service.Words(), SpanWords(span));
    };
    return finding;
  }

 private:
  // Characters before the registered domain.
  static constexpr int64_t kShortestLoad = 16;
  // IPv4 bytes: a name of 80 characters or more.
  static constexpr int64_t kLargeRequest = 125;

  struct Load {
    void Fields(auto& field) { field(count, bytes, names); }

    int64_t count = 0;
    int64_t bytes = 0;
    DistinctCount names;
  };

  struct Lookups {
    void Fields(auto& field) { field(first_seen, day, found); }

    Time first_seen;
    // It does not start afresh once a tunnel is found.
    Period<Load> day;
    bool found = false;
  };

  const DetectionOptions& options_;
  const int64_t names_;
  const HomeNetworks& home_;
  const Activities& activities_;
  StateTable<Lookups> lookups_;
  // By domain: the hosts that have looked up a long name under it.
  StateTable<DistinctCount> askers_;
  StateTable<Period<Load>> requests_;
};

}  // namespace

Kind DnsTunnelKind() {
  return {"dns-tunnel",
          1'990'011,
          "data sent in DNS names",
          "Malware Command and Control Activity Detected",
          "T1071.004",
          false,
          MakeDetector<DnsTunnel>};
}

}  // namespace driftgate
