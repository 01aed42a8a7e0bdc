#include "lib/detect/detector.h"

namespace driftgate {

Finding Finding::Of(const Observation& seen, v1::Severity severity) {
  const Connection& flow = seen.flow;
  const int64_t users = seen.peer.hosts.count();
  return {.key = seen.key,
          .host = flow.host(),
          .severity = severity,
          .peer = flow.peer(),
          .port = flow.port == 0 ? std::nullopt : std::optional(flow.port),
          .proto = flow.proto,
          .name = seen.name != nullptr ? seen.name->text : "",
          .flows = seen.activity.flows,
          .first_seen = seen.activity.first_seen,
          .last_seen = seen.activity.last_seen,
          .other_hosts = users == 0 ? std::nullopt : std::optional(users - 1)};
}

}  // namespace driftgate
