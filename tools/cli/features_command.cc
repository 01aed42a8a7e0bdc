// The feature sets, and moving a stopped daemon from one to another.
#include <filesystem>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/features/feature_change.h"
#include "lib/flow/feature_sets.h"
#include "lib/runtime/analyst_evidence.h"
#include "tools/cli/client.h"
#include "tools/cli/flow_input.h"

namespace driftgate {
namespace {

absl::Status ListFeatureSets(const Cli& cli) {
  Json sets = Json::array();
  Table table({"Set", "Features", "Comes from"});
  for (const FeatureSet& set : FeatureSets()) {
    sets.push_back({{"name", set.name},
                    {"features", ToJson(set.Schema())["numbers"]},
                    {"needs_packets", set.has_packets}});
    table.Add({std::string(set.name), std::to_string(set.size),
               set.has_packets ? "captures and interfaces"
                               : "captures, interfaces, logs and flow exports"});
  }
  cli.Print({{"sets", sets}}, table.ToString());
  return absl::OkStatus();
}

struct ChangeFeaturesCommand {
  std::string set;
  FlowInput input;
  bool dry_run = false;
  bool force = false;
  std::string author = UserName();
  std::string reason;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(const Settings settings, cli.LoadSettings());
    ASSIGN_OR_RETURN(const v1::FeatureSchema to, ChooseSchema(settings));
    const std::string& directory = settings.daemon.state_dir;
    if (std::error_code error; !std::filesystem::exists(directory + "/state.db", error)) {
      return NotFound("cannot find a store in {}{}; name the daemon's directory with --state-dir",
                      Printable(directory), error ? ": " + error.message() : "");
    }
    ASSIGN_OR_RETURN(const File lock, At("the daemon must be stopped, and the state directory free",
                                         LockFile(directory + "/lock")));
    ASSIGN_OR_RETURN(const auto store, Store::Open(directory + "/state.db"));
    const ControllerOptions& options = settings.loop.controller;
    AnalystEvidence analyst(settings.loop.labels, options.seed);
    ASSIGN_OR_RETURN(Runtime runtime,
                     Runtime::Open(options, settings.loop.retention, *store, analyst));

    FeatureChange change;
    RETURN_IF_ERROR(store->Read([&](const Tables& tables) -> absl::Status {
      ASSIGN_OR_RETURN(change,
                       PlanFeatureChange(options, runtime.controller(), to, Reader(), tables));
      return absl::OkStatus();
    }));
    const v1::FeatureSchema from = *runtime.controller().schema();
    const bool accepted = force || change.decision.ruling() == v1::RULING_COMMIT;
    Effects effects;
    if (accepted && !dry_run) {
      v1::Actor actor;
      actor.set_name(ValidUtf8(author));
      actor.set_reason(ValidUtf8(reason));
      ASSIGN_OR_RETURN(effects, CommitFeatureChange(change, actor, runtime, WallTime()));
    }
    Report(cli, from, change, effects, runtime.controller().incumbent().version);
    if (accepted) return absl::OkStatus();
    return FailedPrecondition(
        "the gate refuses, and nothing has changed: {}; name more captures or logs that hold the "
        "labelled flows, label more flows, or overrule it with --force",
        change.decision.reason());
  }

  absl::StatusOr<v1::FeatureSchema> ChooseSchema(const Settings& settings) {
    if (set == kTableFeatures) {
      if (!input.has_paths()) return WrongUsage("`table` needs an INPUT that has the new columns");
      RETURN_IF_ERROR(input.Open(settings.input));
      if (input.schema().feature_set() == kTableFeatures) return input.schema();
      return InvalidArgument("the input gives {}, not a table's columns",
                             DescribeSchema(input.schema()));
    }
    const absl::StatusOr<const FeatureSet*> found = FindFeatureSet(set);
    if (!found.ok()) return WrongUsage(MessageOf(found.status()) + ", table");
    if ((*found)->has_packets && !settings.sources.netflow.listen.empty()) {
      return FailedPrecondition(
          "{} needs packets, which the exports of netflow.listen lack; "
          "take that source out of the settings first",
          (*found)->name);
    }
    v1::FeatureSchema schema = (*found)->Schema();
    if (!input.has_paths()) return schema;
    RETURN_IF_ERROR(input.Open(settings.input, &schema));
    return input.schema();
  }

  FeatureInput Reader() {
    if (!input.has_paths()) return nullptr;
    return [this](const std::function<void(const FlowBatch&)>& offer) {
      Progress progress("Reading");
      return input.Read(progress, [&](const FlowBatch& batch) {
        offer(batch);
        return absl::OkStatus();
      });
    };
  }

  void Report(const Cli& cli, const v1::FeatureSchema& from, const FeatureChange& change,
              const Effects& effects, int64_t incumbent_version) const {
    using enum FeatureOrigin;
    const v1::FeatureSchema& to = change.challenger->schema();
    const v1::Manifest& manifest = change.challenger->bundle().manifest();
    const bool committed = effects.deployment.has_value();
    Table table;
    table.Add({"Features", DescribeSchema(from) + " to " + DescribeSchema(to)});
    table.Add({"Labelled flows",
               fmt::format("converted from stored values {}, from their records {}, from the input "
                           "{}; not converted {}",
                           change.Labelled(kStored), change.Labelled(kRecord),
                           change.Labelled(kInput), change.Labelled(kNowhere))});
    table.Add({"Incumbent's rows",
               fmt::format("converted {} of {}", change.rows_converted, change.rows)});
    table.Add(
        {"Challenger", change.challenger->is_novelty_baseline()
                           ? "a novelty baseline"
                           : fmt::format("{}, on {} benign and {} attack flows", manifest.learner(),
                                         manifest.benign().rows(), manifest.attack().rows())});
    table.Add({"Gate", EnumWords(change.decision.ruling()) + ": " + change.decision.reason()});
    std::string text = table.ToString();
    for (const v1::Event& event : effects.events) text += EventLine(event);
    if (dry_run) text += "This was a dry run: nothing has changed.\n";
    cli.Print({{"from", from.feature_set()},
               {"to", to.feature_set()},
               {"labels",
                {{"stored", change.Labelled(kStored)},
                 {"recomputed", change.Labelled(kRecord)},
                 {"joined", change.Labelled(kInput)},
                 {"unconverted", change.Labelled(kNowhere)}}},
               {"incumbent_rows", change.rows},
               {"incumbent_rows_converted", change.rows_converted},
               {"rows_benign", manifest.benign().rows()},
               {"rows_attack", manifest.attack().rows()},
               {"decision", ToJson(change.decision)},
               {"committed", committed},
               {"incumbent_version", incumbent_version}},
              text);
  }
};

}  // namespace

void AddFeaturesCommand(CLI::App& app, Cli& cli) {
  CLI::App& features =
      cli.Add(app, "features", "Lists the feature sets, or moves a stopped daemon to another",
              "  driftgate features\n  driftgate features --json    # with each feature's name",
              [&cli] { return ListFeatureSets(cli); });
  const auto state = std::make_shared<ChangeFeaturesCommand>();
  CLI::App& command = cli.Add(
      features, "change",
      "Keeps the labels, and serves a model of other features if it is no worse",
      "  driftgate features change counters.v1 --config /etc/driftgate/driftgate.toml --dry-run\n"
      "  driftgate features change packets.v1 captures/ --state-dir state --reason 'new tap'",
      state);
  command
      .add_option("SET", state->set, "One of `driftgate features`, or table for INPUT's columns")
      ->required()
      ->type_name("");
  state->input.DeclarePaths(command);
  cli.AddSettingFlag(command, "--state-dir", "state_dir", "DIR",
                     "The daemon's state [/var/lib/driftgate]");
  command.add_flag("--dry-run", state->dry_run, "Asks the gate, and changes nothing");
  command.add_flag("--force", state->force, "Overrules the gate; it is recorded");
  command.add_option("--reason", state->reason, "Why; it is recorded")->type_name("TEXT");
  command.add_option("--author", state->author, "Who [your user name]")->type_name("NAME");
  cli.AddLabelFlags(command);
  cli.AddSettingsFlags(command);
}

}  // namespace driftgate
