#include <map>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/ingest/tables/label_file.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/labelling.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

constexpr size_t kLabelsPerCall = 2048;
constexpr size_t kRejectionsShown = 20;

struct PendingCommand {
  int limit = std::numeric_limits<int>::max();
  bool csv = false;

  absl::Status Run(const Cli& cli) const {
    if (csv && cli.json()) return WrongUsage("--csv and --json exclude each other");
    const Client client(cli.server());
    ASSIGN_OR_RETURN(const auto open,
                     client.List(&LabelStub::ListLabelRequests,
                                 &v1::ListLabelRequestsResponse::mutable_requests, {}, limit));
    ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
    Json document = {{"requests", Json::array()}};
    Table table({"Flow id", "Purpose", "Source id", "Start", "Flow"});
    std::string list;
    int lone_flows = 0;
    std::string sheet =
        "flow_id,label,purpose,source_id,start,flow,community_id,scope,host,activity\n";
    for (const v1::LabelRequest& request : open.requests()) {
      const v1::Flow& flow = request.flow();
      Json& entry = document["requests"].emplace_back(ToJson(request));
      entry["flow"] = FlowJson(flow, status.schema());
      // Only a sensor's sample of an activity has the sentence to judge it by.
      const v1::Activity& activity = request.activity();
      const bool is_described = !activity.summary().empty();
      const std::string summary =
          activity.summary() +
          (request.has_asked_again() ? " Asked again: " + request.asked_again() + "." : "");
      if (is_described) {
        list += fmt::format("{} ({})\n  {}: {}\n", Printable(request.flow_id()),
                            EnumName(request.purpose()), Printable(HostWords(activity)),
                            Printable(summary));
      } else {
        table.Add({request.flow_id(), EnumName(request.purpose()), flow.source_id(),
                   ShortTime(flow.start()), Endpoints(flow)});
        ++lone_flows;
      }
      sheet += fmt::format("{},,{},{},{},{},{},{},{},{}\n", CsvText(request.flow_id()),
                           EnumName(request.purpose()), CsvText(flow.source_id()),
                           ShortTime(flow.start()), CsvText(Endpoints(flow)),
                           CsvText(flow.community_id()), is_described ? "activity" : "flow",
                           CsvText(activity.host()), CsvText(summary));
    }
    const std::string none = fmt::format("No labels are asked for. The daemon is waiting for {}.\n",
                                         status.waiting_for());
    cli.Print(document, csv ? sheet
                        : open.requests().empty()
                            ? none
                            : list + (lone_flows > 0 ? table.ToString() : ""));
    return absl::OkStatus();
  }
};

struct SubmitCommand {
  std::string path;
  std::string author;

  int64_t accepted = 0;
  // By row.
  std::map<int64_t, std::string> rejections;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(const Settings settings, cli.LoadSettings());
    ASSIGN_OR_RETURN(const std::vector<LabelRow> rows, ReadLabelFile(path, settings.input.csv));
    const Client client(cli.server());
    for (size_t first = 0; first < rows.size(); first += kLabelsPerCall) {
      RETURN_IF_ERROR(Submit(
          client, std::span(rows).subspan(first, std::min(kLabelsPerCall, rows.size() - first))));
    }
    ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
    Json document = {
        {"accepted", accepted}, {"rejected", rejections.size()}, {"rejections", Json::array()}};
    for (const auto& [row, reason] : rejections) {
      if (document["rejections"].size() < kRejectionsShown)
        fmt::print(stderr, "{}: row {}: {}\n", Printable(path), row, reason);
      document["rejections"].push_back({{"row", row}, {"reason", reason}});
    }
    cli.Print(document, fmt::format("Accepted {}. The daemon is waiting for {}.\n",
                                    Counted(accepted, "label"), status.waiting_for()));
    if (rejections.empty()) return absl::OkStatus();
    return InvalidArgument("rejected {}; submitting the corrected file again is harmless",
                           Counted(std::ssize(rejections), "row"));
  }

  absl::Status Submit(const Client& client, std::span<const LabelRow> rows) {
    v1::SubmitLabelsRequest request;
    request.set_author(ValidUtf8(author));
    request.set_allow_partial(true);
    std::vector<const LabelRow*> sent;
    for (const LabelRow& row : rows) {
      if (row.label.ok()) {
        *request.add_labels() = *row.label;
        sent.push_back(&row);
      } else {
        rejections[row.row_number] = MessageOf(row.label.status());
      }
    }
    ASSIGN_OR_RETURN(const v1::SubmitLabelsResponse response,
                     client.Call(&LabelStub::SubmitLabels, request));
    accepted += response.receipt().accepted();
    std::vector<LabelRow> fallbacks;
    for (const v1::LabelRejection& rejection : response.receipt().rejections()) {
      const LabelRow& row = *sent.at(rejection.index());
      if (row.fallback) {
        fallbacks.push_back({row.row_number, *row.fallback});
      } else {
        rejections[row.row_number] = rejection.reason();
      }
    }
    return fallbacks.empty() ? absl::OkStatus() : Submit(client, fallbacks);
  }
};

}  // namespace

void AddLabelsCommand(CLI::App& app, Cli& cli) {
  const std::string examples =
      "  driftgate labels pending --csv > answers.csv    # then fill in its label column\n"
      "  driftgate labels submit answers.csv";
  const auto pending = std::make_shared<PendingCommand>();
  CLI::App& labels = cli.Add(app, "labels", "Lists the daemon's label requests and answers them",
                             examples, pending);
  cli.AddServerFlag(labels);
  labels.require_subcommand(0, 1);

  CLI::App& list =
      cli.Add(labels, "pending", "Lists the open requests, most useful first", examples, pending);
  list.add_option("--limit", pending->limit, "Only the first N")
      ->transform(Between(1, INT32_MAX))
      ->type_name("N");
  list.add_flag("--csv", pending->csv, "Prints a sheet to fill in and submit");
  cli.AddServerFlag(list);

  const auto submit = std::make_shared<SubmitCommand>();
  CLI::App& send =
      cli.Add(labels, "submit", "Submits labels: benign, attack or unsure", examples, submit);
  send.add_option("FILE", submit->path,
                  "Rows of a label and a flow_id, a uid, or a community_id and a time; or -")
      ->required()
      ->type_name("");
  AddAuthorFlag(send, submit->author);
  cli.AddServerFlag(send);
  cli.AddSettingsFlags(send);

  for (const auto add : {AddReviewCommand, AddRuleCommands, AddHistoryCommands}) add(labels, cli);
}

}  // namespace driftgate
