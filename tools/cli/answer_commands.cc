#include "driftgate/v1/answer_service.grpc.pb.h"
#include "lib/ingest/tables/label_words.h"
#include "tools/cli/labelling.h"

namespace driftgate {
namespace {

using AnswerStub = v1::AnswerService::Stub;

std::string AnswerTable(const std::vector<v1::Answer>& answers) {
  Table table({"Id", "Answer", "For", "Host", "Activity", "By", "State"});
  for (const v1::Answer& answer : answers) {
    table.Add({std::to_string(answer.id()), EnumName(answer.label()), EnumName(answer.scope()),
               answer.activity().host(), ServiceOf(answer.activity()), answer.author(),
               EnumWords(answer.state()) + (answer.why().empty() ? "" : ": " + answer.why())});
  }
  return table.ToString();
}

struct AnswersCommand {
  int limit = 100;
  int64_t id = 0;
  std::string activity;
  std::string label;
  std::string scope = "activity";
  std::string author;

  absl::Status Run(const Cli& cli) const {
    ASSIGN_OR_RETURN(
        const auto all,
        Client(cli.server())
            .List(&AnswerStub::ListAnswers, &v1::ListAnswersResponse::mutable_answers, {}, limit));
    cli.Print({{"answers", ToJson(all)["answers"]}},
              all.answers().empty()
                  ? "There are none. `driftgate labels review` asks the open questions.\n"
                  : AnswerTable({all.answers().begin(), all.answers().end()}));
    return absl::OkStatus();
  }

  absl::Status Add(const Cli& cli) const {
    const std::optional<v1::Label> said = ParseAnswer(label);
    if (!said) return WrongUsage(fmt::format("{} is not benign or attack", Quote(label)));
    const absl::StatusOr<v1::Scope> wanted = ParseScope(scope);
    if (!wanted.ok()) return WrongUsage(MessageOf(wanted.status()));
    v1::CreateAnswerRequest request;
    request.set_activity_id(ValidUtf8(activity));
    request.set_label(*said);
    request.set_scope(*wanted);
    request.set_author(ValidUtf8(author));
    return Show(cli, Client(cli.server()).Call(&AnswerStub::CreateAnswer, request));
  }

  absl::Status Retract(const Cli& cli) const {
    v1::RetractAnswerRequest request;
    request.set_id(id);
    request.set_author(ValidUtf8(author));
    return Show(cli, Client(cli.server()).Call(&AnswerStub::RetractAnswer, request));
  }

  static absl::Status Show(const Cli& cli, const absl::StatusOr<v1::Answer>& answer) {
    RETURN_IF_ERROR(answer.status());
    cli.Print(ToJson(*answer), AnswerTable({*answer}));
    return absl::OkStatus();
  }
};

struct LearningCommand {
  int limit = 20;
  std::string author;

  absl::Status Run(const Cli& cli) const {
    const Client client(cli.server());
    ASSIGN_OR_RETURN(const auto all,
                     client.List(&AnswerStub::ListActivityProposals,
                                 &v1::ListActivityProposalsResponse::mutable_proposals, {}, limit));
    ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
    Table table({"Challenger", "Ended", "State", "Why"});
    for (const v1::Proposal& proposal : all.proposals()) {
      table.Add({std::to_string(proposal.challenger_version()), ShortTime(proposal.close_time()),
                 EnumWords(proposal.state()), proposal.outcome()});
    }
    Json document = ToJson(status.learning());
    document["proposals"] = ToJson(all)["proposals"];
    cli.Print(document, DescribeLearning(status.learning()) + ".\n" +
                            (all.proposals().empty() ? "" : "\n" + table.ToString()));
    return absl::OkStatus();
  }

  absl::Status Change(const Cli& cli, v1::ModelChange change) const {
    v1::ChangeActivityModelRequest request;
    request.set_change(change);
    request.set_author(ValidUtf8(author));
    ASSIGN_OR_RETURN(const v1::LearningStatus status,
                     Client(cli.server()).Call(&AnswerStub::ChangeActivityModel, request));
    cli.Print(ToJson(status), DescribeLearning(status) + ".\n");
    return absl::OkStatus();
  }
};

void AddLimitFlag(CLI::App& command, int& limit) {
  command.add_option("--limit", limit, fmt::format("The latest N [{}]", limit))
      ->transform(Between(1, INT32_MAX))
      ->type_name("N");
}

}  // namespace

std::string ServiceOf(const v1::Activity& activity) {
  if (!activity.has_peer()) return "a scan";
  return fmt::format("{} {}{}", activity.direction() == "inbound" ? "from" : "to",
                     activity.has_name() ? activity.name() : activity.peer(),
                     activity.has_port() ? fmt::format(" port {}", activity.port()) : "");
}

std::string DescribeLearning(const v1::LearningStatus& learning) {
  return fmt::format("{} serves, with {} and {} in force; waiting for {}",
                     learning.model_version() == 0
                         ? "No activity model"
                         : fmt::format("Activity model {}", learning.model_version()),
                     Counted(learning.attack_answers(), "attack answer"),
                     Counted(learning.benign_answers(), "benign answer"), learning.waiting_for());
}

void AddAnswersCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<AnswersCommand>();
  CLI::App& list =
      cli.Add(app, "answers", "Lists the answers about activities, adds one or takes one back",
              "  driftgate answers", state);
  AddLimitFlag(list, state->limit);

  CLI::App& add =
      cli.Add(list, "add", "Calls an activity an attack or benign, from its next flow on",
              "  driftgate answers add 5be1c0a94d27f368 attack --scope peer",
              [&cli, state] { return state->Add(cli); });
  add.add_option("ACTIVITY", state->activity, "An id from `driftgate activities`")
      ->required()
      ->type_name("");
  add.add_option("LABEL", state->label, "attack or benign")->required()->type_name("");
  add.add_option("--scope", state->scope,
                 "activity, or every host's traffic with its peer or name [activity]")
      ->type_name("SCOPE");

  CLI::App& retract =
      cli.Add(list, "retract", "Takes an answer back", "  driftgate answers retract 12",
              [&cli, state] { return state->Retract(cli); });
  retract.add_option("ID", state->id, "From `driftgate answers`")
      ->required()
      ->transform(Between(1, INT64_MAX))
      ->type_name("");
  for (CLI::App* command : {&add, &retract}) AddAuthorFlag(*command, state->author);
  for (CLI::App* command : {&list, &add, &retract}) cli.AddServerFlag(*command);
}

void AddLearningCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<LearningCommand>();
  CLI::App& show =
      cli.Add(app, "learning", "Shows the activity model, and what became of its challengers",
              "  driftgate learning", state);
  AddLimitFlag(show, state->limit);
  cli.AddServerFlag(show);
  for (const auto& [change, summary] :
       {std::pair(v1::MODEL_CHANGE_PROMOTE, "Approves a challenger that has passed its probe"),
        std::pair(v1::MODEL_CHANGE_REJECT, "Drops the challenger"),
        std::pair(v1::MODEL_CHANGE_ROLLBACK, "Returns to the model before, or to none")}) {
    CLI::App& command =
        cli.Add(show, EnumName(change), summary, "  driftgate learning " + EnumName(change),
                [&cli, state, wanted = change] { return state->Change(cli, wanted); });
    AddAuthorFlag(command, state->author);
    cli.AddServerFlag(command);
  }
}

}  // namespace driftgate
