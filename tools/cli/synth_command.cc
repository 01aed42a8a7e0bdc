#include "lib/base/text.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"
#include "tools/synth/office/office.h"
#include "tools/synth/synth.h"

namespace driftgate {
namespace {

struct SynthCommand {
  std::string out;
  SynthOptions options;
  int minutes = 120;
  std::string office_folder;
  OfficeOptions office;

  absl::Status Run(const Cli& cli) {
    if (!office_folder.empty()) return WriteOffice(cli);
    if (!out.empty()) return WriteCapture(cli);
    return WrongUsage("--out FILE.pcap or --office DIR is required");
  }

  absl::Status WriteOffice(const Cli& cli) {
    office.seed = options.seed;
    Progress progress("Writing");
    ASSIGN_OR_RETURN(
        const OfficeResult result,
        WriteSyntheticOffice(office_folder, office, [&](double done) { progress.Show(done); }));
    progress.Clear();
    Table table;
    table.Add(
        {"Zeek logs",
         fmt::format("{}: {} of {} over {}", office_folder, Counted(result.flows, "synthetic flow"),
                     Counted(office.hosts, "host"), Counted(office.days, "day"))});
    table.Add({"Home", std::string(kOfficeHome)});
    table.Add({"Starts", ShortTime(ToProto(result.start))});
    table.Add({"Intrusions",
               fmt::format("{}, listed in {}", result.intrusions.size(), result.truth_path)});
    Json intrusions = Json::array();
    for (const PlantedIntrusion& intrusion : result.intrusions) {
      intrusions.push_back({{"host", intrusion.host},
                            {"kind", intrusion.kind},
                            {"start", FormatTime(intrusion.start)},
                            {"description", intrusion.description}});
    }
    cli.Print({{"office", office_folder},
               {"truth", result.truth_path},
               {"flows", result.flows},
               {"home", kOfficeHome},
               {"start", FormatTime(result.start)},
               {"intrusions", intrusions}},
              table.ToString());
    return absl::OkStatus();
  }

  absl::Status WriteCapture(const Cli& cli) {
    options.length = std::chrono::minutes(minutes);
    Progress progress("Writing");
    ASSIGN_OR_RETURN(
        const SynthResult result,
        WriteSyntheticCapture(out, options, [&](double done) { progress.Show(done); }));
    progress.Clear();
    Table table;
    table.Add(
        {"Capture", fmt::format("{}: {} in {}", out, Counted(result.packets, "synthetic packet"),
                                Counted(options.flows, "flow"))});
    table.Add({"Label rules", result.rules_path});
    table.Add({"Starts", ShortTime(ToProto(result.start))});
    table.Add({"Benign change", ShortTime(ToProto(result.benign_change))});
    table.Add({"New attack", ShortTime(ToProto(result.new_attack))});
    cli.Print({{"capture", out},
               {"rules", result.rules_path},
               {"packets", result.packets},
               {"flows", options.flows},
               {"start", FormatTime(result.start)},
               {"benign_change", FormatTime(result.benign_change)},
               {"new_attack", FormatTime(result.new_attack)}},
              table.ToString());
    return absl::OkStatus();
  }
};

}  // namespace

void AddSynthCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<SynthCommand>();
  CLI::App& command =
      cli.Add(app, "synth", "Writes synthetic traffic: a capture that drifts, or an office's logs",
              "  driftgate synth --out office.pcap\n"
              "  driftgate replay office.pcap --label-rules office.rules.toml --train-flows 6000\n"
              "  driftgate synth --office logs --hosts 20 --days 1",
              state);
  command.add_option("--out", state->out, "The capture; the rules go to FILE.rules.toml")
      ->type_name("FILE.pcap");
  command.add_option("--seed", state->options.seed, "The same seed gives the same bytes [1]")
      ->transform(Between(0, INT64_MAX))
      ->type_name("N");
  command.add_option("--flows", state->options.flows, "Conversations [30000]")
      ->transform(Between(1, 1'000'000'000))
      ->type_name("N");
  command.add_option("--minutes", state->minutes, "The time that they span [120]")
      ->transform(Between(1, 1'000'000))
      ->type_name("N");
  command.add_option("--snap-length", state->options.snap_length, "Bytes kept of each packet [80]")
      ->transform(Between(80, 65'535))
      ->type_name("N");
  CLI::Option* office =
      command.add_option("--office", state->office_folder, "Zeek logs with planted intrusions")
          ->excludes("--out", "--flows", "--minutes", "--snap-length")
          ->type_name("DIR");
  command.add_option("--hosts", state->office.hosts, "The office's hosts [200]")
      ->transform(Between(kMinOfficeHosts, kMaxOfficeHosts))
      ->needs(office)
      ->type_name("N");
  command.add_option("--days", state->office.days, "The office's days, from a Monday [4]")
      ->transform(Between(1, kMaxOfficeDays))
      ->needs(office)
      ->type_name("N");
  command.add_flag("--clean", state->office.clean, "Plants no intrusion in the office")
      ->needs(office);
}

}  // namespace driftgate
