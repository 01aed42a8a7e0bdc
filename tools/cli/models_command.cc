#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/model/model.h"
#include "tools/cli/actions.h"
#include "tools/cli/foreign_import.h"
#include "tools/cli/manifest_table.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

using ModelStub = v1::ModelService::Stub;

constexpr size_t kImportChunkBytes = 1 << 20;

std::string Validation(const v1::Manifest& manifest) {
  return manifest.has_validation_balanced_accuracy()
             ? Percent(manifest.validation_balanced_accuracy())
             : "-";
}

std::string ClassRows(const v1::ClassEvidence& rows) {
  return fmt::format("{} ({} distinct, {} fresh)", rows.rows(), rows.distinct_vectors(),
                     rows.fresh_rows());
}

std::string LabelSources(const v1::Manifest& manifest) {
  std::string text;
  for (const v1::SourceCount& count : manifest.label_sources()) {
    text +=
        fmt::format("{}{} {}", text.empty() ? "" : ", ", count.rows(), EnumName(count.source()));
  }
  return text;
}

struct ModelsCommand {
  int64_t version = 0;
  std::string path;
  bool strip = false;
  ActorFlags flags;
  ForeignImport foreign;

  static absl::Status List(const Cli& cli) {
    ASSIGN_OR_RETURN(
        const auto all,
        Client(cli.server()).List(&ModelStub::ListModels, &v1::ListModelsResponse::mutable_models));
    Table table({"Version", "Serving", "Registered", "Proposal", "Learner", "Benign", "Attack",
                 "Fresh", "Checksum"});
    for (const v1::ModelInfo& model : all.models()) {
      const v1::Manifest& manifest = model.manifest();
      table.Add({std::to_string(model.version()), model.serving() ? "yes" : "no",
                 ShortTime(model.create_time()),
                 model.proposal_id() == 0 ? "-" : std::to_string(model.proposal_id()),
                 manifest.learner(), std::to_string(manifest.benign().rows()),
                 std::to_string(manifest.attack().rows()), Percent(manifest.fresh_share()),
                 model.checksum().substr(0, 12)});
    }
    cli.Print({{"models", ToJson(all)["models"]}},
              all.models().empty() ? "There are no models.\n" : table.ToString());
    return absl::OkStatus();
  }

  absl::Status Show(const Cli& cli) const {
    v1::GetModelRequest request;
    request.set_version(version);
    ASSIGN_OR_RETURN(const v1::ModelInfo model,
                     Client(cli.server()).Call(&ModelStub::GetModel, request));
    cli.Print(ToJson(model),
              fmt::format("Registered {}; {} bytes; checksum {}\n\n{}",
                          ShortTime(model.create_time()), model.size_bytes(), model.checksum(),
                          ManifestTable({{fmt::format("Model {}{}", model.version(),
                                                      model.serving() ? " (serving)" : ""),
                                          model.manifest()}})));
    return absl::OkStatus();
  }

  absl::Status Export(const Cli& cli) const {
    const Client client(cli.server());
    v1::ExportModelRequest request;
    request.set_version(version);
    request.set_strip_evidence(strip);
    grpc::ClientContext context;
    const auto reader = ModelStub(client.channel()).ExportModel(&context, request);
    std::string bytes;
    for (v1::ExportModelResponse response; reader->Read(&response);) bytes += response.chunk();
    RETURN_IF_ERROR(client.Check(reader->Finish()));
    ASSIGN_OR_RETURN(const ModelPtr model, Model::FromBytes(std::move(bytes)));
    return Write(cli, model, path);
  }

  static absl::Status Write(const Cli& cli, const ModelPtr& model, const std::string& to) {
    RETURN_IF_ERROR(WriteFileAtomically(to, model->bytes()));
    cli.Print(
        {{"file", to}, {"checksum", model->checksum()}, {"size_bytes", model->bytes().size()}},
        fmt::format("Wrote {} ({} bytes).\n", Printable(to), model->bytes().size()));
    return absl::OkStatus();
  }

  absl::Status Import(const Cli& cli) const {
    const Client client(cli.server());
    std::optional<v1::FeatureSchema> schema;
    if (foreign.is_wanted() && foreign.out().empty()) {
      ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
      if (status.has_schema()) schema = status.schema();
    }
    ASSIGN_OR_RETURN(const ModelPtr model, foreign.Open(path, cli, schema));
    if (!foreign.out().empty()) return Write(cli, model, foreign.out());
    grpc::ClientContext context;
    v1::ActionResult result;
    const auto writer = ModelStub(client.channel()).ImportModel(&context, &result);
    v1::ImportModelRequest request;
    *request.mutable_actor() = flags.actor();
    for (size_t at = 0; at < model->bytes().size(); at += kImportChunkBytes) {
      request.set_chunk(model->bytes().substr(at, kImportChunkBytes));
      if (!writer->Write(request)) break;
    }
    writer->WritesDone();
    RETURN_IF_ERROR(client.Check(writer->Finish()));
    PrintAction(cli, result);
    return absl::OkStatus();
  }
};

}  // namespace

std::string ManifestTable(const std::vector<std::pair<std::string, v1::Manifest>>& models) {
  using M = const v1::Manifest&;
  Table table;
  std::vector<std::string> titles = {""};
  for (const auto& model : models) titles.push_back(model.first);
  table.Add(titles);
  const auto add = [&](const char* name, const std::function<std::string(M)>& cell) {
    std::vector<std::string> row = {name};
    for (const auto& model : models) row.push_back(cell(model.second));
    table.Add(std::move(row));
  };
  add("Learner", [](M m) { return m.learner(); });
  add("Preprocessing", [](M m) { return m.own_preprocessing() ? "its own" : "the first model's"; });
  add("Benign rows", [](M m) { return ClassRows(m.benign()); });
  add("Attack rows", [](M m) { return ClassRows(m.attack()); });
  add("Fresh share", [](M m) { return Percent(m.fresh_share()); });
  add("Earliest flow", [](M m) { return ShortTime(m.earliest()); });
  add("Latest flow", [](M m) { return ShortTime(m.latest()); });
  add("Label sources", LabelSources);
  add("Validation BA", Validation);
  return table.ToString();
}

void AddModelsCommand(CLI::App& app, Cli& cli) {
  const std::string examples =
      "  driftgate models\n"
      "  driftgate models export 3 --out third.model --strip\n"
      "  driftgate models import tuned.model --reason 'trained on the red team exercise'\n"
      "  driftgate models import xgboost.json --trained-on flows.csv";
  const auto state = std::make_shared<ModelsCommand>();
  const auto list = [&cli] { return ModelsCommand::List(cli); };
  CLI::App& models = cli.Add(app, "models", "Lists, shows, exports and imports the daemon's models",
                             examples, list);
  cli.AddServerFlag(models);
  models.require_subcommand(0, 1);
  cli.AddServerFlag(cli.Add(models, "list", "Lists them, newest first", examples, list));

  CLI::App& show = cli.Add(models, "show", "Shows how one was made", examples,
                           [state, &cli] { return state->Show(cli); });
  CLI::App& save = cli.Add(models, "export", "Writes one to a file", examples,
                           [state, &cli] { return state->Export(cli); });
  for (CLI::App* command : {&show, &save}) {
    command->add_option("VERSION", state->version, "[the incumbent]")
        ->transform(Between(1, INT64_MAX))
        ->type_name("");
    cli.AddServerFlag(*command);
  }
  save.add_option("--out", state->path, "The bundle to write")->required()->type_name("MODEL");
  save.add_flag("--strip", state->strip, "Leaves out its training and validation rows");

  CLI::App& load = cli.Add(
      models, "import", "Proposes a model as a challenger, or gives a new daemon its first model",
      examples, [state, &cli] { return state->Import(cli); });
  load.add_option("MODEL", state->path, "A bundle, or an XGBoost or LIBSVM model")
      ->required()
      ->type_name("");
  state->foreign.Declare(load, cli);
  state->flags.Declare(load, cli);
}

}  // namespace driftgate
