#include "driftgate/v1/indicator_service.grpc.pb.h"
#include "lib/detect/wording.h"
#include "tools/cli/intel_input.h"
#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

using IndicatorStub = v1::IndicatorService::Stub;

constexpr size_t kListChunkBytes = 1 << 20;

absl::StatusOr<v1::ListIndicatorListsResponse> AllLists(const Client& client) {
  return client.List(&IndicatorStub::ListIndicatorLists,
                     &v1::ListIndicatorListsResponse::mutable_lists);
}

std::string ImportText(const v1::ImportIndicatorsResponse& response) {
  const v1::IndicatorList& list = response.list();
  std::string text =
      fmt::format("The list {} has {}, {} and {}, until {} UTC.\n", Quote(list.source()),
                  CountWords(list.addresses(), "address"), CountWords(list.networks(), "network"),
                  CountWords(list.domains(), "domain"), ShortTime(list.expire_time()));
  if (response.rejected() > 0) text += fmt::format("Rejected: {}.\n", response.rejected());
  if (response.ignored() > 0) {
    text += fmt::format("Ignored, as of other types or not meant for detection: {}.\n",
                        response.ignored());
  }
  return text;
}

struct IndicatorsCommand {
  std::string path;
  std::string source;
  std::string lifetime;
  std::string author;

  static absl::Status List(const Cli& cli) {
    ASSIGN_OR_RETURN(const auto all, AllLists(Client(cli.server())));
    Table table({"Id", "Source", "Indicators", "In force", "Until", "By", "Findings", "Incidents",
                 "Confirmed", "Dismissed", "Last match"});
    for (const v1::IndicatorList& list : all.lists()) {
      const v1::IndicatorMatches& matches = list.matches();
      table.Add({std::to_string(list.id()), list.source(),
                 std::to_string(list.addresses() + list.networks() + list.domains()),
                 list.in_force() ? "yes" : "no", ShortTime(list.expire_time()), list.author(),
                 std::to_string(matches.findings()), std::to_string(matches.incidents()),
                 std::to_string(matches.confirmed()), std::to_string(matches.dismissed()),
                 ShortTime(matches.last_seen())});
    }
    cli.Print({{"lists", ToJson(all)["lists"]}},
              all.lists().empty() ? "There are none; `driftgate indicators import FILE` adds one.\n"
                                  : table.ToString());
    return absl::OkStatus();
  }

  absl::Status Import(const Cli& cli) const {
    if (path == "-" && source.empty()) return WrongUsage("standard input needs --source");
    v1::ImportIndicatorsRequest request;
    request.set_source(source.empty() ? SourceOfFile(path) : ValidUtf8(source));
    request.set_author(ValidUtf8(author));
    if (!lifetime.empty()) {
      ASSIGN_OR_RETURN(const Duration span, ParseSpan("--for", lifetime));
      if (span == Duration()) return WrongUsage("--for must be longer than 0");
      *request.mutable_expire_time() =
          ToProto(std::chrono::ceil<std::chrono::seconds>(WallTime() + span));
    }
    ASSIGN_OR_RETURN(const std::string file, ReadIndicatorFile(path));
    if (file.empty()) return InvalidArgument("{}: it is empty", Printable(path));
    const Client client(cli.server());
    grpc::ClientContext context;
    v1::ImportIndicatorsResponse response;
    const auto writer = IndicatorStub(client.channel()).ImportIndicators(&context, &response);
    for (size_t at = 0; at < file.size(); at += kListChunkBytes) {
      request.set_chunk(file.substr(at, kListChunkBytes));
      if (!writer->Write(request)) break;
    }
    writer->WritesDone();
    RETURN_IF_ERROR(client.Check(writer->Finish()));
    WarnOfRejected(path, {response.problems().begin(), response.problems().end()},
                   response.rejected());
    cli.Print(ToJson(response), ImportText(response));
    return absl::OkStatus();
  }

  absl::Status End(const Cli& cli) const {
    const Client client(cli.server());
    ASSIGN_OR_RETURN(const auto all, AllLists(client));
    auto named = std::ranges::find(all.lists(), source, &v1::IndicatorList::source);
    if (named == all.lists().end()) {
      named = std::ranges::find(all.lists(), source,
                                [](const auto& list) { return std::to_string(list.id()); });
    }
    if (named == all.lists().end())
      return NotFound("there is no list {}; `driftgate indicators` shows them", Quote(source));
    v1::EndIndicatorListRequest request;
    request.set_id(named->id());
    request.set_author(ValidUtf8(author));
    ASSIGN_OR_RETURN(const auto ended, client.Call(&IndicatorStub::EndIndicatorList, request));
    cli.Print(ToJson(ended), fmt::format("Ended the list {}.\n", Quote(ended.source())));
    return absl::OkStatus();
  }
};

}  // namespace

void AddIndicatorsCommand(CLI::App& app, Cli& cli) {
  const std::string examples =
      "  driftgate indicators\n"
      "  driftgate indicators import misp-export.json --source misp --for 7d\n"
      "  driftgate indicators end misp";
  const auto state = std::make_shared<IndicatorsCommand>();
  const auto list = [&cli] { return IndicatorsCommand::List(cli); };
  CLI::App& indicators =
      cli.Add(app, "indicators", "Lists, imports and ends lists of bad addresses and domains",
              examples, list);
  cli.AddServerFlag(indicators);
  indicators.require_subcommand(0, 1);
  cli.AddServerFlag(cli.Add(indicators, "list", "Shows each with what it found", examples, list));

  CLI::App& load = cli.Add(indicators, "import", "Adds a list, or replaces that of its source",
                           examples, [state, &cli] { return state->Import(cli); });
  load.add_option("FILE", state->path, "Plain text, CSV, Zeek's intel format, MISP or STIX 2")
      ->required()
      ->type_name("");
  load.add_option("--source", state->source, "The list's name in findings [the file's]")
      ->type_name("NAME");
  load.add_option("--for", state->lifetime, "How long it holds, such as 12h or 90d [30d]")
      ->type_name("DURATION");
  CLI::App& end = cli.Add(indicators, "end", "Takes a list out of force", examples,
                          [state, &cli] { return state->End(cli); });
  end.add_option("LIST", state->source, "Its source or its id")->required()->type_name("");
  for (CLI::App* command : {&load, &end}) {
    AddAuthorFlag(*command, state->author);
    cli.AddServerFlag(*command);
  }
}

}  // namespace driftgate
