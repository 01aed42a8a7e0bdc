#include "driftgate/v1/incident_service.grpc.pb.h"
#include "lib/base/enum_name.h"
#include "lib/incident/incident.h"
#include "tools/cli/incident_text.h"
#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

using IncidentStub = v1::IncidentService::Stub;

template <typename T>
absl::StatusOr<T> AsFlag(const char* flag, const absl::StatusOr<T>& parsed) {
  if (parsed.ok()) return parsed;
  return WrongUsage(MessageOf(At(flag, parsed.status())));
}

std::string IncidentList(const google::protobuf::RepeatedPtrField<v1::Incident>& incidents) {
  Table table({"Id", "Host", "Severity", "State", "Owner", "Last seen", "Summary"});
  for (const v1::Incident& incident : incidents) {
    table.Add({std::to_string(incident.id()), HostWords(incident), EnumName(incident.severity()),
               EnumName(incident.state()), incident.has_owner() ? incident.owner() : "-",
               ShortTime(incident.last_seen()), incident.summary()});
  }
  return table.ToString();
}

struct IncidentsCommand {
  int64_t id = 0;
  std::string host;
  std::string severity;
  std::string state;
  TimeRangeFlags times;
  int limit = 1000;
  std::string author;
  std::string note;
  std::string owner;

  absl::Status Run(const Cli& cli) const {
    if (id == 0) return List(cli);
    v1::GetIncidentRequest request;
    request.set_id(id);
    return Show(cli, Client(cli.server()).Call(&IncidentStub::GetIncident, request));
  }

  absl::Status List(const Cli& cli) const {
    v1::ListIncidentsRequest request;
    request.set_host(ValidUtf8(host));
    if (!severity.empty()) {
      ASSIGN_OR_RETURN(const v1::Severity least, AsFlag("--severity", ParseSeverity(severity)));
      request.set_severity(least);
    }
    if (!state.empty()) {
      ASSIGN_OR_RETURN(const auto wanted, AsFlag("--state", ParseIncidentState(state)));
      request.set_state(wanted);
    }
    RETURN_IF_ERROR(times.Fill(request));
    ASSIGN_OR_RETURN(const auto all,
                     Client(cli.server())
                         .List(&IncidentStub::ListIncidents,
                               &v1::ListIncidentsResponse::mutable_incidents, request, limit));
    if (all.incidents_size() == limit)
      Warn(fmt::format("these are the {} most urgent; --limit shows more", limit));
    cli.Print({{"incidents", ToJson(all)["incidents"]}},
              all.incidents().empty() ? "There are none.\n" : IncidentList(all.incidents()));
    return absl::OkStatus();
  }

  template <typename Request>
  absl::Status Change(const Cli& cli,
                      grpc::Status (IncidentStub::*method)(grpc::ClientContext*, const Request&,
                                                           v1::Incident*)) const {
    Request request;
    request.set_id(id);
    request.set_author(ValidUtf8(author));
    request.set_note(ValidUtf8(note));
    if constexpr (requires { request.owner(); }) request.set_owner(ValidUtf8(owner));
    return Show(cli, Client(cli.server()).Call(method, request));
  }

  static absl::Status Show(const Cli& cli, const absl::StatusOr<v1::Incident>& incident) {
    RETURN_IF_ERROR(incident.status());
    cli.Print(ToJson(*incident),
              fmt::format("Incident {}: {}", incident->id(), IncidentText(*incident, true)));
    return absl::OkStatus();
  }
};

}  // namespace

void AddIncidentsCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<IncidentsCommand>();
  const auto add_id = [&](CLI::App& command, const char* help) {
    cli.AddServerFlag(command);
    return command.add_option("ID", state->id, help)
        ->transform(Between(1, INT64_MAX))
        ->type_name("");
  };
  CLI::App& list = cli.Add(app, "incidents", "Lists the suspect hosts, shows one, or settles it",
                           "  driftgate incidents --severity medium --state open\n"
                           "  driftgate incidents 12",
                           state);
  add_id(list, "Shows this one, with its findings and notes");
  list.add_option("--host", state->host, "An address or a network")->type_name("ADDRESS");
  list.add_option("--severity", state->severity, "At least info, low, medium or high")
      ->type_name("LEVEL");
  list.add_option("--state", state->state, "open, confirmed, dismissed or closed")
      ->type_name("STATE");
  list.add_option("--from", state->times.from,
                  "Last seen at or after this, such as 2026-05-01T12:00Z")
      ->type_name("TIME");
  list.add_option("--until", state->times.until, "Opened before this")->type_name("TIME");
  list.add_option("--limit", state->limit, "The N most urgent [1000]")
      ->transform(Between(1, INT32_MAX))
      ->type_name("N");

  const auto add_action = [&](const std::string& name, const char* summary, const char* example,
                              auto method) -> CLI::App& {
    CLI::App& command =
        cli.Add(list, name, summary, fmt::format("  driftgate incidents {} 12{}", name, example),
                [&cli, state, method] { return state->Change(cli, method); });
    add_id(command, "From `driftgate incidents`")->required();
    AddAuthorFlag(command, state->author);
    if (name != "note")
      command.add_option("--note,--reason", state->note, "Why; it is recorded")->type_name("TEXT");
    return command;
  };
  add_action("confirm", "Says that it is real", "", &IncidentStub::ConfirmIncident);
  add_action("dismiss", "Says that it is harmless, so that more of the same raises no alert",
             " --note 'our scanner'", &IncidentStub::DismissIncident);
  add_action("close", "Says that it is over; if it comes back, that is a new incident",
             " --note reinstalled", &IncidentStub::CloseIncident);
  add_action("reopen", "Undoes confirm, dismiss or close", "", &IncidentStub::ReopenIncident);
  add_action("assign", "Gives it an owner", " kim", &IncidentStub::AssignIncident)
      .add_option("OWNER", state->owner, "A name, or '' for nobody")
      ->required()
      ->type_name("");
  add_action("note", "Adds a note", " 'asked its user'", &IncidentStub::NoteIncident)
      .add_option("TEXT", state->note, "At most 1,024 bytes")
      ->required()
      ->type_name("");
}

}  // namespace driftgate
