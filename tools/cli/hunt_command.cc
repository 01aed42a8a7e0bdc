#include "lib/detect/wording.h"
#include "lib/flow/record_json.h"
#include "lib/ingest/byte_sink.h"
#include "lib/study/hunt.h"
#include "tools/cli/flow_input.h"
#include "tools/cli/incident_text.h"
#include "tools/cli/intel_input.h"
#include "tools/report/hunt_page.h"

namespace driftgate {
namespace {

// Of the incidents that need nobody.
constexpr size_t kLesserShown = 5;

struct HuntJob {
  FlowBatch batch;
  ModelScores scores;
};

void AppendHuntVerdicts(const HuntJob& job, const std::vector<const Kind*>& reasons,
                        std::string& lines) {
  for (size_t row = 0; row < job.batch.size(); ++row) {
    const Kind* const reason = reasons[row];
    AppendVerdictJson(job.batch.record(row), job.scores.scores[row], reason != nullptr,
                      job.scores.version, lines, reason != nullptr ? reason->name : "");
    lines += '\n';
  }
}

std::string HuntText(const HuntResult& result) {
  std::string text = result.Headline() + "\n";
  size_t lesser = 0;
  for (const v1::Incident& incident : result.incidents) {
    if (!NeedsPerson(incident) && ++lesser == 1) text += "\nFor context:\n";
    if (lesser <= kLesserShown) text += "\n" + IncidentText(incident, /*whole=*/false);
  }
  if (lesser > kLesserShown) {
    text +=
        fmt::format("\nAnd {} more of low severity or less; --json and --report have them all.\n",
                    lesser - kLesserShown);
  }
  return text;
}

struct HuntCommand {
  FlowInput input;
  IntelInput intel;
  std::string model_path;
  std::string verdicts_path;
  std::string report_path;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(Settings settings, cli.LoadSettings());
    RETURN_IF_ERROR(intel.Load(settings.detection));
    VersionedModel model;
    if (!model_path.empty()) {
      model.version = 1;
      ASSIGN_OR_RETURN(model.model, Model::FromFile(model_path));
    }
    RETURN_IF_ERROR(Open(settings.input, model));
    RETURN_IF_ERROR(input.RefuseOverwriting({verdicts_path, report_path},
                                            intel.Files(settings.detection, {model_path})));
    ASSIGN_OR_RETURN(OutputFile report, OutputFile::Create(report_path));
    std::unique_ptr<ByteSink> verdicts;
    if (!verdicts_path.empty()) {
      ASSIGN_OR_RETURN(verdicts, ByteSink::Create(verdicts_path));
    }

    Hunt hunt(settings.detection, settings.incidents);
    std::string lines;
    const auto score = [&](HuntJob& job) { job.scores.Compute(model, job.batch.features()); };
    const auto judge = [&](const HuntJob& job) {
      const std::vector<const Kind*>& reasons = hunt.Add(job.batch, model.model, job.scores);
      if (!verdicts) return;
      lines.clear();
      AppendHuntVerdicts(job, reasons, lines);
      verdicts->Write(lines);
    };
    Progress progress("Hunting");
    // What was found before any damage is still reported.
    const absl::Status read = input.ReadInLanes<HuntJob>(progress, score, judge);
    if (input.flows() == 0 && !read.ok()) return read;
    ASSIGN_OR_RETURN(const HuntResult result, hunt.Finish());
    for (const std::string& warning : result.warnings) Warn(warning);
    if (verdicts) RETURN_IF_ERROR(verdicts->Commit());
    if (report) {
      report.WriteLine(report::HuntPage(result, Provenance(settings, read)).str());
      RETURN_IF_ERROR(report.Commit());
    }

    Json document = {
        {"flows", result.flows}, {"hosts", result.hosts}, {"incidents", Json::array()}};
    for (const v1::Incident& incident : result.incidents)
      document["incidents"].push_back(ToJson(incident));
    document["evicted"] = result.evicted;
    document["partial"] = !read.ok();
    AddReadCounts(input.report(), document);
    cli.Print(document, HuntText(result));
    return read;
  }

  absl::Status Open(InputOptions options, const VersionedModel& model) {
    options.sightings = true;
    if (model) return input.Open(options, &model.model->schema());
    // Every source can give these, so captures and logs may be mixed.
    options.default_features = "counters.v1";
    options.needs_features = false;
    return input.Open(options);
  }

  report::Provenance Provenance(const Settings& settings, const absl::Status& read) const {
    report::Provenance run{.schema = input.schema(),
                           .settings = settings.ToJson(),
                           .defaults = Settings().ToJson(),
                           .read_error = MessageOf(read)};
    run.AddFiles("Input", input.files());
    if (!model_path.empty()) run.AddFiles("Model", {model_path});
    if (!intel.lists().empty()) run.AddFiles("Indicators", intel.lists());
    run.AddReadCounts(input.report());
    return run;
  }
};

}  // namespace

void AddHuntCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<HuntCommand>();
  CLI::App& command =
      cli.Add(app, "hunt", "Names the suspect hosts in captures, logs or exports, with no set-up",
              "  driftgate hunt monday.pcap.gz\n"
              "  driftgate hunt /opt/zeek/logs --home 10.0.0.0/8,192.0.2.0/24 --report hunt.html",
              state);
  state->input.DeclarePaths(command)->required();
  state->input.IgnoreLabels();
  cli.AddSettingFlag(command, "--home", "network.home", "CIDR,...",
                     "The site's own networks [the private ranges]");
  state->intel.Declare(command, cli);
  command.add_option("--model", state->model_path, "Also judges flows with this trained model")
      ->type_name("MODEL");
  command.add_option("--report", state->report_path, "Writes a page with each host's timeline")
      ->type_name("FILE.html");
  command.add_option("--verdicts", state->verdicts_path, "Writes a line of JSON for each flow")
      ->type_name("FILE");
  state->input.DeclareJobs(command);
  cli.AddSettingsFlags(command);
}

}  // namespace driftgate
