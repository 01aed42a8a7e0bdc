// `probed`: the Internet's unanswered probes of a home host. Every public address gets them all
// day, so they are one finding of `info`, which says that the host can be reached from outside.

#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class Probed final : public Detector {
 public:
  explicit Probed(const DetectorContext& context)
      : hosts_(context.tables, "probed_hosts", context.table_capacity() / 4) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    if (!flow.inbound() || !seen.folded) return std::nullopt;
    Probes& probes = hosts_.Get(seen.key);
    probes.sources.Add(flow.client);
    probes.ports.Add(uint64_t{flow.port});
    if (seen.activity.flows < kFewestProbes) return std::nullopt;
    return Finding{.key = seen.key,
                   .host = flow.server,
                   .flows = seen.activity.flows,
                   .first_seen = seen.activity.first_seen,
                   .last_seen = seen.activity.last_seen,
                   .ports = probes.ports.count(),
                   .summary = [flows = seen.activity.flows, sources = probes.sources.count(),
                               ports = probes.ports.count(),
                               span = seen.activity.last_seen - seen.activity.first_seen] {
                     return fmt::format(
                         "Was probed {} in {}, from {} and on {}; nothing came of it.",
                         CountWords(flows, "time"), SpanWords(span),
                         DistinctWords(sources, "outside address"), DistinctWords(ports, "port"));
                   }};
  }

 private:
  // A sweep touches every address of a network, in use or not, and makes no finding for each.
  static constexpr int64_t kFewestProbes = 20;

  struct Probes {
    void Fields(auto& field) { field(sources, ports); }

    DistinctCount sources;
    DistinctCount ports;
  };

  StateTable<Probes> hosts_;
};

}  // namespace

Kind ProbedKind() {
  return {"probed", 1'990'012, "probed from the Internet", "Misc activity",
          "T1595",  true,      MakeDetector<Probed>};
}

}  // namespace driftgate
