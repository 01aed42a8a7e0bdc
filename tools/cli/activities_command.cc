#include <absl/strings/ascii.h>

#include "driftgate/v1/history_service.grpc.pb.h"
#include "lib/detect/wording.h"
#include "lib/incident/incident.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

using HistoryStub = v1::HistoryService::Stub;

std::string ActivityList(const google::protobuf::RepeatedPtrField<v1::Activity>& activities) {
  Table table({"Host", "Direction", "Peer", "Name", "Service", "Flows", "Failed", "Bytes",
               "First seen", "Last seen", "Id"});
  for (const v1::Activity& activity : activities) {
    const std::string owner = activity.has_peer_owner() ? ", " + activity.peer_owner() : "";
    table.Add({HostWords(activity), activity.direction(),
               activity.has_peer() ? activity.peer() + owner : "many",
               activity.has_name() ? activity.name() : "-",
               activity.has_proto() ? PortWords(activity.port(), activity.proto()) : "-",
               NumberWords(activity.flows()), NumberWords(activity.failed_flows()),
               ByteWords(activity.bytes()), ShortTime(activity.first_seen()),
               ShortTime(activity.last_seen()), activity.id()});
  }
  return table.ToString();
}

std::string HourList(const google::protobuf::RepeatedPtrField<v1::ActivityHour>& hours) {
  Table table({"Hour", "Flows", "Failed", "Bytes", "From the client"});
  for (const v1::ActivityHour& hour : hours) {
    table.Add({ShortTime(hour.start()), NumberWords(hour.flows()), NumberWords(hour.failed_flows()),
               ByteWords(hour.bytes()), ByteWords(hour.bytes_up())});
  }
  return table.ToString();
}

struct ActivitiesCommand {
  static constexpr const char* kNone = "The history has no such flows.\n";

  std::string id;
  std::string host;
  std::string peer;
  std::string name;
  int port = 0;
  TimeRangeFlags times;
  std::string order = "new";
  int limit = 1000;
  bool hours = false;

  absl::Status Run(const Cli& cli) const { return hours ? ListHours(cli) : List(cli); }

  template <typename Request>
  absl::StatusOr<Request> Conditions() const {
    Request request;
    request.set_id(ValidUtf8(id));
    request.set_host(ValidUtf8(host));
    request.set_peer(ValidUtf8(peer));
    request.set_name(ValidUtf8(name));
    if (port != 0) request.set_port(port);
    RETURN_IF_ERROR(times.Fill(request));
    return request;
  }

  absl::Status List(const Cli& cli) const {
    ASSIGN_OR_RETURN(auto request, Conditions<v1::ListActivitiesRequest>());
    if (v1::ActivityOrder chosen{};
        v1::ActivityOrder_Parse("ACTIVITY_ORDER_" + absl::AsciiStrToUpper(order), &chosen))
      request.set_order(chosen);
    // One more than is shown tells whether there are more.
    ASSIGN_OR_RETURN(
        auto all, Client(cli.server())
                      .List(&HistoryStub::ListActivities,
                            &v1::ListActivitiesResponse::mutable_activities, request, limit + 1));
    if (all.has_warning()) Warn(all.warning());
    if (all.activities_size() > limit) {
      all.mutable_activities()->RemoveLast();
      Warn(fmt::format("these are the first {}; --limit shows more", limit));
    }
    cli.Print({{"activities", ToJson(all)["activities"]}},
              all.activities().empty() ? kNone : ActivityList(all.activities()));
    return absl::OkStatus();
  }

  absl::Status ListHours(const Cli& cli) const {
    ASSIGN_OR_RETURN(const auto request, Conditions<v1::ListActivityHoursRequest>());
    ASSIGN_OR_RETURN(const auto all,
                     Client(cli.server()).Call(&HistoryStub::ListActivityHours, request));
    if (all.has_warning()) Warn(all.warning());
    cli.Print({{"hours", ToJson(all)["hours"]}},
              all.hours().empty() ? kNone : HourList(all.hours()));
    return absl::OkStatus();
  }
};

}  // namespace

void AddActivitiesCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<ActivitiesCommand>();
  CLI::App& command =
      cli.Add(app, "activities", "Says what a host did, or who talked to a peer",
              "  driftgate activities --host 10.0.0.7 --from 2026-05-01 --order bytes\n"
              "  driftgate activities --name example.com\n"
              "  driftgate activities --peer 192.0.2.1 --hours",
              state);
  command.add_option("ID", state->id, "Only this activity")->type_name("");
  command.add_option("--host", state->host, "The home host: an address or a network")
      ->type_name("ADDRESS");
  command.add_option("--peer", state->peer, "The other end: an address or a network")
      ->type_name("ADDRESS");
  command.add_option("--name", state->name, "The server's name, or a domain above it")
      ->type_name("NAME");
  command.add_option("--port", state->port, "The server's port")
      ->transform(Between(1, UINT16_MAX))
      ->type_name("PORT");
  command
      .add_option("--from", state->times.from,
                  "Flows that start in or after the hour of this time, such as 2026-05-01T12:00Z")
      ->type_name("TIME");
  command.add_option("--until", state->times.until, "And before this one, rounded up to the hour")
      ->type_name("TIME");
  CLI::Option* const order = command.add_option("--order", state->order, "What comes first [new]")
                                 ->check(CLI::IsMember({"new", "last_seen", "flows", "bytes"}))
                                 ->type_name("KEY");
  CLI::Option* const limit = command.add_option("--limit", state->limit, "The first N [1000]")
                                 ->transform(Between(1, INT32_MAX - 1))
                                 ->type_name("N");
  command.add_flag("--hours", state->hours, "Adds the flows up by the hour instead")
      ->excludes(order, limit);
  cli.AddServerFlag(command);
}

}  // namespace driftgate
