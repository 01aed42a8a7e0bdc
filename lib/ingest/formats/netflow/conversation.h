#pragma once

#include <optional>

#include "lib/capture/one_sided.h"
#include "lib/capture/recent_map.h"
#include "lib/ingest/formats/netflow/record.h"

namespace driftgate {

// 0 for a well-known port, 1 for a registered one, and 2 where systems choose their clients' ports.
int PortRank(uint16_t port);

// The side that began a flow, as far as its own record tells.
size_t InitiatorOf(const ExportRecord& flow);

// Of a flow whose source is `ends[0]`. A record merges the flags of all its packets.
v1::Outcome OutcomeByFlags(const ExportRecord& flow);

// Decides which side began an exported conversation, and what came of it, by the rules in
// docs/netflow.md. Not thread-safe.
class ConversationJudge {
 public:
  // It remembers up to `limit` connections and hosts. `warnings` must outlive it.
  ConversationJudge(size_t limit, std::vector<std::string>& warnings)
      : limit_(limit), sides_(warnings) {}

  // Makes the initiator the first of the flow's ends, and sets its outcome.
  void Judge(ExportRecord& flow);

 private:
  size_t ClientOf(const ExportRecord& flow) const;
  v1::Outcome OutcomeOf(const ExportRecord& flow);
  v1::Outcome OutcomeOfSamples(const ExportRecord& flow);

  const size_t limit_;
  OneSidedWatch sides_;
  // The source of each TCP connection that was exported before its close.
  RecentMap<ConversationKey, Endpoint> sources_;
  // For each host in sampled traffic: by how many its lone SYNs lead its other TCP flows.
  RecentMap<IpAddress, int> lone_syn_leads_;
};

}  // namespace driftgate
