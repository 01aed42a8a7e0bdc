#include "tools/cli/demo_first_day.h"

#include "driftgate/v1/incident_service.grpc.pb.h"
#include "lib/base/text.h"
#include "lib/detect/wording.h"
#include "tools/cli/client.h"
#include "tools/cli/flow_input.h"
#include "tools/cli/incident_text.h"
#include "tools/cli/trial_daemon.h"
#include "tools/synth/office/office.h"

namespace driftgate {
namespace {

absl::Status SendOffice(const std::string& folder, const Client& client,
                        const std::function<bool()>& is_stopped) {
  FlowInput input;
  input.Set(folder, "");
  input.IgnoreLabels();
  RETURN_IF_ERROR(input.Open({.sightings = true}));
  FlowStream stream(client, input.schema());
  Progress progress("Streaming");
  RETURN_IF_ERROR(input.Read(progress, [&](const FlowBatch& batch) {
    if (is_stopped()) return absl::CancelledError("interrupted");
    return stream.Score(batch, 0, batch.size(), /*with_labels=*/false).status();
  }));
  return stream.Finish();
}

}  // namespace

absl::StatusOr<Json> ShowFirstDay(uint64_t seed, std::FILE* narration,
                                  const std::function<bool()>& is_stopped) {
  ASSIGN_OR_RETURN(const auto daemon, TrialDaemon::Prepare());
  const OfficeOptions options{.seed = seed, .hosts = kMinOfficeHosts, .days = 1};
  ASSIGN_OR_RETURN(const OfficeResult office, WriteSyntheticOffice(daemon->Path("logs"), options));
  fmt::print(
      narration,
      "Part 1: the first day. A daemon with no model and no labels reads {} of a\n"
      "synthetic office of {} hosts, in which intrusions are planted. It names these hosts:\n",
      CountWords(office.flows, "flow"), options.hosts);
  std::fflush(narration);
  RETURN_IF_ERROR(daemon->Start({"network.home=" + std::string(kOfficeHome)}));
  const Client client(daemon->socket());
  RETURN_IF_ERROR(SendOffice(daemon->Path("logs"), client, is_stopped));

  v1::ListIncidentsRequest request;
  request.set_severity(v1::SEVERITY_MEDIUM);
  ASSIGN_OR_RETURN(const auto found,
                   client.List(&v1::IncidentService::Stub::ListIncidents,
                               &v1::ListIncidentsResponse::mutable_incidents, request));
  std::set<std::string> infected;
  for (const PlantedIntrusion& intrusion : office.intrusions) infected.insert(intrusion.host);
  int64_t right = 0;
  for (const v1::Incident& incident : found.incidents()) {
    fmt::print(narration, "\n{}", IncidentText(incident, /*whole=*/false));
    right += infected.contains(incident.host()) ? 1 : 0;
  }
  fmt::print(narration, "\nThat is {} of the {} with an intrusion, and {}.\n\n", right,
             Counted(std::ssize(infected), "host"),
             Counted(found.incidents_size() - right, "false incident"));
  return ToJson(found)["incidents"];
}

}  // namespace driftgate
