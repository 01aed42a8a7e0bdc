#include "lib/config/sections.h"

namespace driftgate {

std::vector<Setting> DescribeSources(Settings& s) {
  using std::chrono::seconds;
  SourceOptions& sources = s.sources;
  return {
      {"capture.interfaces", Texts(sources.interfaces),
       "Interfaces to capture from, such as [\"eth1\"]."},
      {"capture.filter", Text(sources.capture.filter),
       "The packets to take from them, as for tcpdump; all if empty."},
      {"capture.promiscuous", Switch(sources.capture.promiscuous),
       "Whether to take frames that are addressed to other hosts."},
      {"capture.buffer_megabytes", Whole(sources.capture.buffer_megabytes, 1, 2047),
       "What the kernel holds for each interface before it drops packets."},
      {"capture.workers", Whole(sources.capture.workers, 1, 64),
       "Threads among which the kernel shares each interface's flows, each with such a buffer."},

      {"follow.paths", Texts(sources.follow_paths),
       "Logs or folders of logs to read as they grow, such as Zeek's conn.log or Suricata's "
       "eve.json."},

      {"netflow.listen", Text(sources.netflow.listen),
       "The UDP address for NetFlow and IPFIX, such as 0.0.0.0:2055; off if empty."},
      {"netflow.exporters", Texts(sources.netflow.exporters),
       "The addresses or networks that may send to it; any if empty."},
      {"netflow.pair_seconds", Span(sources.netflow.pairing.wait, seconds(1), 0.001, 3600),
       "How long a record of one direction waits there for the other's."},
      {"netflow.max_waiting", Whole(sources.netflow.pairing.max_waiting, 1, 100 * kMillion),
       "The most records that wait; a new one then sends the oldest on alone."},

      {"sources.silent_seconds", Span(sources.silent_after, seconds(1), 1, 604800),
       "A source that gives no flow for this long is flagged."},

      {"meter.idle_seconds", Span(s.input.meter.idle, seconds(1), 0.001, 86400),
       "A flow ends after this long without a packet."},
      {"meter.active_seconds", Span(s.input.meter.active, seconds(1), 0.001, 86400),
       "A longer conversation is cut into flows of this length."},
      {"meter.max_flows", Whole(s.input.meter.max_flows, 1, 100 * kMillion),
       "The most open flows; a new one then ends the quietest."},
  };
}

}  // namespace driftgate
