#include "tools/synth/office/office.h"

#include <filesystem>

#include "lib/base/file.h"
#include "tools/synth/office/benign.h"
#include "tools/synth/office/intrusions.h"

namespace driftgate {
namespace {

constexpr std::string_view kTruthHeader = "host\tkind\tstart\treached\tdescription\n";

// The logs have the names of real ones, which a mistyped folder must not lose.
absl::Status PrepareOfficeFolder(const std::string& folder, const std::string& truth_path) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const bool empty = !error && std::filesystem::is_empty(folder, error);
  if (error) return FailedPrecondition("cannot make the folder {}: {}", folder, error.message());
  if (empty || ReadFile(truth_path, 1 << 20).value_or("").starts_with(kTruthHeader)) {
    return absl::OkStatus();
  }
  return FailedPrecondition("{} holds files that are not a synthetic office; name a new folder",
                            folder);
}

std::string TruthTable(const std::vector<PlantedIntrusion>& intrusions) {
  std::string table(kTruthHeader);
  for (const PlantedIntrusion& intrusion : intrusions) {
    table += fmt::format(
        "{}\t{}\t{}\t{}\t{}\n", intrusion.host, intrusion.kind, FormatTime(intrusion.start),
        intrusion.reached.empty() ? "-" : intrusion.reached, intrusion.description);
  }
  return table;
}

}  // namespace

absl::StatusOr<OfficeResult> WriteSyntheticOffice(const std::string& folder,
                                                  const OfficeOptions& options,
                                                  const std::function<void(double)>& on_progress) {
  if (options.hosts < kMinOfficeHosts || options.hosts > kMaxOfficeHosts || options.days < 1 ||
      options.days > kMaxOfficeDays) {
    return InvalidArgument("an office has {} to {} hosts, and 1 to {} days", kMinOfficeHosts,
                           kMaxOfficeHosts, kMaxOfficeDays);
  }
  OfficeResult result{.start = std::chrono::sys_days(std::chrono::January / 5 / 2026),
                      .truth_path = std::filesystem::path(folder) / ".truth.tsv"};
  RETURN_IF_ERROR(PrepareOfficeFolder(folder, result.truth_path));
  // It marks the folder as an office, so that a run that was interrupted can be repeated.
  RETURN_IF_ERROR(WriteFileAtomically(result.truth_path, kTruthHeader));
  ASSIGN_OR_RETURN(synth::ZeekLogs logs, synth::ZeekLogs::Create(folder, result.start));

  const synth::Hosts hosts(options.hosts, options.seed);
  synth::Simulation simulation(hosts, options.days, options.seed, logs);
  synth::AddWorkstations(simulation);
  synth::AddInfrastructure(simulation);
  if (!options.clean) result.intrusions = synth::PlantIntrusions(simulation, result.start);
  simulation.Run(on_progress);

  RETURN_IF_ERROR(logs.Commit());
  RETURN_IF_ERROR(WriteFileAtomically(result.truth_path, TruthTable(result.intrusions)));
  result.flows = logs.flows();
  return result;
}

}  // namespace driftgate
