#include <algorithm>

#include <absl/time/time.h>

#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

using AlertStub = v1::AlertService::Stub;

absl::Status ListAlertGroups(const Cli& cli, int limit) {
  ASSIGN_OR_RETURN(const auto all, Client(cli.server())
                                       .List(&AlertStub::ListAlerts,
                                             &v1::ListAlertsResponse::mutable_alerts, {}, limit));
  const bool of_fleet = std::ranges::any_of(
      all.alerts(), [](const v1::Alert& alert) { return !alert.sensor().empty(); });
  const auto with_sensor = [of_fleet](const std::string& sensor, std::vector<std::string> cells) {
    if (of_fleet) cells.insert(cells.begin() + 1, sensor);
    return cells;
  };
  Table table(with_sensor(
      "Sensor", {"Start", "Flows", "Hosts", "Ports", "Highest", "Score", "Flow id", "Because of"}));
  for (const v1::Alert& alert : all.alerts()) {
    const auto name = [](std::string* out, const v1::FeatureWeight& f) { *out += f.name(); };
    const auto& features = alert.features();
    table.Add(with_sensor(
        alert.sensor(),
        {ShortTime(alert.start()), std::to_string(alert.flows()),
         std::to_string(alert.dest_hosts()), std::to_string(alert.dest_ports()),
         Endpoints(alert.flow()), fmt::format("{:.2f}", alert.verdict().score()),
         alert.verdict().flow_id(),
         features.empty()
             ? alert.incident().finding().kind()
             : absl::StrJoin(features.begin(), features.begin() + std::min(features.size(), 2),
                             ", ", name)}));
  }
  cli.Print({{"alerts", ToJson(all)["alerts"]}},
            all.alerts().empty() ? "There are none.\n" : table.ToString());
  return absl::OkStatus();
}

absl::Status SendTestAlert(const Cli& cli) {
  ASSIGN_OR_RETURN(const auto tested,
                   Client(cli.server()).Call(&AlertStub::TestOutputs, v1::TestOutputsRequest()));
  Table table({"Output", "To", "Result"});
  int failed = 0;
  for (const v1::OutputTest& test : tested.outputs()) {
    table.Add({test.name(), test.path(), test.problem().empty() ? "delivered" : test.problem()});
    if (!test.problem().empty()) ++failed;
  }
  cli.Print(ToJson(tested), table.ToString());
  if (failed == 0) return absl::OkStatus();
  return FailedPrecondition("the test did not reach {}", Counted(failed, "output"));
}

std::string SuppressionTable(const google::protobuf::RepeatedPtrField<v1::Suppression>& all) {
  Table table({"Id", "Kind", "Source", "Destination", "Port", "Until", "Author", "Reason"});
  const auto or_any = [](const std::string& text) { return text.empty() ? "any" : text; };
  for (const v1::Suppression& s : all) {
    table.Add({std::to_string(s.id()), or_any(s.kind()), or_any(s.src()), or_any(s.dest()),
               s.has_dest_port() ? std::to_string(s.dest_port()) : "any",
               ShortTime(s.expire_time()), s.author(), s.reason()});
  }
  return table.ToString();
}

struct SuppressionCommands {
  std::string kind;
  std::string src;
  std::string dest;
  std::optional<uint32_t> port;
  std::string lifetime = "24h";
  std::string reason;
  std::string author;
  int64_t id = 0;

  static absl::Status List(const Cli& cli) {
    ASSIGN_OR_RETURN(const auto all,
                     Client(cli.server())
                         .List(&AlertStub::ListSuppressions,
                               &v1::ListSuppressionsResponse::mutable_suppressions));
    cli.Print(
        {{"suppressions", ToJson(all)["suppressions"]}},
        all.suppressions().empty() ? "None is in force.\n" : SuppressionTable(all.suppressions()));
    return absl::OkStatus();
  }

  absl::Status Add(const Cli& cli) const {
    ASSIGN_OR_RETURN(const Duration span, ParseSpan("--for", lifetime));
    if (span == Duration()) return WrongUsage("--for must be longer than 0");
    v1::CreateSuppressionRequest request;
    v1::Suppression& wanted = *request.mutable_suppression();
    wanted.set_kind(ValidUtf8(kind));
    wanted.set_src(ValidUtf8(src));
    wanted.set_dest(ValidUtf8(dest));
    if (port) wanted.set_dest_port(*port);
    *wanted.mutable_expire_time() =
        ToProto(std::chrono::ceil<std::chrono::seconds>(WallTime() + span));
    wanted.set_reason(ValidUtf8(reason));
    wanted.set_author(ValidUtf8(author));
    ASSIGN_OR_RETURN(const auto made,
                     Client(cli.server()).Call(&AlertStub::CreateSuppression, request));
    cli.Print(ToJson(made), fmt::format("Suppression {} holds until {}.\n", made.id(),
                                        ShortTime(made.expire_time())));
    return absl::OkStatus();
  }

  absl::Status End(const Cli& cli) const {
    v1::EndSuppressionRequest request;
    request.set_id(id);
    request.set_author(ValidUtf8(author));
    ASSIGN_OR_RETURN(const auto ended,
                     Client(cli.server()).Call(&AlertStub::EndSuppression, request));
    cli.Print(ToJson(ended), fmt::format("Suppression {} has ended.\n", id));
    return absl::OkStatus();
  }
};

}  // namespace

void AddAlertGroupsCommand(CLI::App& alerts, Cli& cli) {
  const auto limit = std::make_shared<int>(50);
  CLI::App& groups =
      cli.Add(alerts, "groups", "Lists the alerts that a SIEM gets", "  driftgate alerts groups",
              [&cli, limit] { return ListAlertGroups(cli, *limit); });
  groups.add_option("--limit", *limit, "The latest N [50]")
      ->transform(Between(1, INT32_MAX))
      ->type_name("N");
  cli.AddServerFlag(groups);
  cli.AddServerFlag(cli.Add(alerts, "test", "Sends a test alert to each webhook, syslog and file",
                            "  driftgate alerts test", [&cli] { return SendTestAlert(cli); }));
}

void AddSuppressionCommands(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<SuppressionCommands>();
  CLI::App& list =
      cli.Add(app, "suppressions", "Lists, adds and ends suppressions of alerts",
              "  driftgate suppressions", [&cli] { return SuppressionCommands::List(cli); });
  cli.AddServerFlag(list);

  CLI::App& add = cli.Add(
      list, "add", "Keeps matching flows out of alerts for a time",
      "  driftgate suppressions add --kind sweep --src 10.0.0.9 --for 7d --reason 'our scanner'",
      [&cli, state] { return state->Add(cli); });
  add.add_option("--kind", state->kind, "Only findings of this kind, such as sweep")
      ->type_name("KIND");
  add.add_option("--src", state->src, "An address or a network")->type_name("ADDRESS");
  add.add_option("--dest", state->dest, "An address or a network")->type_name("ADDRESS");
  add.add_option("--dest-port", state->port, "The destination's port")
      ->transform(Between(0, 65535))
      ->type_name("N");
  add.add_option("--for", state->lifetime, "How long, such as 90m, 12h or 7d [24h]")
      ->type_name("TIME");
  add.add_option("--reason", state->reason, "Why; it is recorded")->type_name("TEXT");

  CLI::App& end = cli.Add(list, "end", "Ends one early", "  driftgate suppressions end 3",
                          [&cli, state] { return state->End(cli); });
  end.add_option("ID", state->id, "From `driftgate suppressions`")
      ->required()
      ->transform(Between(1, INT64_MAX))
      ->type_name("");
  for (CLI::App* command : {&add, &end}) {
    AddAuthorFlag(*command, state->author);
    cli.AddServerFlag(*command);
  }
}

}  // namespace driftgate
