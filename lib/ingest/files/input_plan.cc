#include "lib/ingest/files/input_plan.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "lib/base/text.h"
#include "lib/ingest/files/listing.h"
#include "lib/ingest/files/tar.h"

namespace driftgate {
namespace {

// The one whose text goes on after all of the other's, or the first if they are the same. Null if
// neither is a copy of the other.
const FileSurvey* WholeOf(const FileSurvey& first, const FileSurvey& second) {
  std::error_code not_a_path;
  if (std::filesystem::equivalent(first.file.path, second.file.path, not_a_path)) return &first;
  const auto one = ByteStream::OpenAny(first.file, kSurveyBytes);
  const auto other = ByteStream::OpenAny(second.file, kSurveyBytes);
  if (!one.ok() || !other.ok()) return nullptr;
  const auto next_piece = [](ByteStream& stream) {
    std::string piece(kSurveyBytes, '\0');
    size_t size = 0;
    while (const size_t more = stream.Read(std::span(piece).subspan(size))) size += more;
    piece.resize(size);
    return piece;
  };
  for (;;) {
    const std::string ours = next_piece(**one);
    const std::string theirs = next_piece(**other);
    if (ours == theirs && !ours.empty()) continue;
    if (ours.starts_with(theirs)) return &first;
    return theirs.starts_with(ours) ? &second : nullptr;
  }
}

class Planner {
 public:
  explicit Planner(ReadContext& context) : context_(context) {}

  absl::Status AddArgument(const std::string& path, bool is_alone) {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (path != "-" && error)
      return NotFound("cannot open {}: {}", Printable(path), error.message());
    if (path != "-" && is_directory(status)) return AddFolder(path);
    plan_.paths.push_back(path);
    if (path == "-" || !is_regular_file(status)) {
      // A pipe can be read only once, so it is not looked at.
      plan_.steps.push_back({{.file = {path}, .content = FileContent::kUnknown}});
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(FileSurvey survey, Survey({path}, context_.options));
    if (survey.content == FileContent::kArchive) return AddTogether({survey.file});
    if (survey.is_beside_flows()) {
      plan_.beside.push_back(std::move(survey));
    } else if (survey.content == FileContent::kOtherLog && !is_alone) {
      not_traffic_.push_back(std::move(survey));
    } else {
      if (survey.content == FileContent::kFlows && context_.options.sightings)
        RETURN_IF_ERROR(AddSiblings(path));
      StepFor(survey).push_back(std::move(survey));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<InputPlan> Finish(const std::string& name) && {
    DropCopies(plan_.beside);
    // Captured exports keep their order, in which the user may have put templates first.
    if (context_.options.format != "netflow") OrderCaptures();
    if (plan_.steps.empty()) {
      const auto listings =
          std::ranges::find(plan_.beside, FileContent::kOpenConnections, &FileSurvey::content);
      if (listings == plan_.beside.end()) return NothingToRead(name);
      std::iter_swap(plan_.beside.begin(), listings);
      plan_.steps.emplace_back();
    }
    std::erase_if(plan_.beside, [&](const FileSurvey& log) {
      const bool unwanted = log.content == FileContent::kNames && !context_.options.sightings;
      if (unwanted) not_traffic_.emplace_back(log).cause = "Zeek's other logs hold no flows";
      return unwanted;
    });
    ReportNotTraffic(not_traffic_, context_);
    return std::move(plan_);
  }

 private:
  absl::Status AddFolder(const std::string& path) {
    ASSIGN_OR_RETURN(const std::vector<std::string> paths, At(Printable(path), FilesUnder(path)));
    if (paths.empty()) return NotFound("{}: the folder has no files", Printable(path));
    plan_.paths.insert(plan_.paths.end(), paths.begin(), paths.end());
    std::vector<InputFile> files;
    files.reserve(paths.size());
    for (const std::string& inside : paths) files.push_back({inside});
    return AddTogether(files);
  }

  absl::Status SurveyAll(const std::vector<InputFile>& files, std::vector<FileSurvey>& surveys) {
    for (const InputFile& file : files) {
      ASSIGN_OR_RETURN(FileSurvey survey, Survey(file, context_.options));
      if (survey.content != FileContent::kArchive || file.opened) {
        if (survey.content == FileContent::kArchive)
          survey.cause = "it is an archive in an archive; unpack the outer one";
        surveys.push_back(std::move(survey));
        continue;
      }
      ASSIGN_OR_RETURN(const auto stream, ByteStream::OpenAny(file));
      ASSIGN_OR_RETURN(const auto members, At(file.name(), archives_.Unpack(*stream, file.path)));
      RETURN_IF_ERROR(SurveyAll(members, surveys));
    }
    return absl::OkStatus();
  }

  // The files of a folder or an archive.
  absl::Status AddTogether(const std::vector<InputFile>& files) {
    std::vector<FileSurvey> surveys;
    RETURN_IF_ERROR(SurveyAll(files, surveys));
    const bool among_monitors = std::ranges::any_of(surveys, IsFromMonitor);
    std::vector<FileSurvey> logs;
    std::vector<FileSurvey> others;
    for (FileSurvey& survey : surveys) {
      std::vector<FileSurvey>& place = !IsTraffic(survey, among_monitors) ? not_traffic_
                                       : survey.is_beside_flows()         ? plan_.beside
                                       : survey.first                     ? logs
                                                                          : others;
      place.push_back(std::move(survey));
    }
    DropCopies(logs);
    const auto capture = std::ranges::find_if(others, &FileSurvey::is_capture);
    if (!logs.empty() && capture != others.end()) {
      context_.Warn(
          fmt::format("both logs and captures are read, such as {} and {}; traffic that is in both "
                      "counts twice, so give only one kind",
                      logs.front().file.name(), capture->file.name()));
    }
    if (!logs.empty()) plan_.steps.push_back(std::move(logs));
    for (FileSurvey& other : others) plan_.steps.push_back({std::move(other)});
    return absl::OkStatus();
  }

  absl::Status AddSiblings(const std::string& conn_log) {
    for (const std::string& path : SiblingLogs(conn_log)) {
      ASSIGN_OR_RETURN(FileSurvey survey, Survey({path}, context_.options));
      if (!survey.is_beside_flows()) continue;
      plan_.paths.push_back(path);
      plan_.beside.push_back(std::move(survey));
    }
    return absl::OkStatus();
  }

  // A named log is merged with one of another of Zeek's writers that begins at the same moment.
  std::vector<FileSurvey>& StepFor(const FileSurvey& log) {
    for (std::vector<FileSurvey>& step : plan_.steps) {
      const FileSurvey& other = step.front();
      if (log.writer != 0 && other.writer != 0 && other.writer != log.writer && log.first &&
          other.first && std::chrono::abs(*log.first - *other.first) < std::chrono::seconds(1)) {
        return step;
      }
    }
    return plan_.steps.emplace_back();
  }

  // The names in a ring of files wrap around, and "trace10" sorts before "trace2".
  void OrderCaptures() {
    using Step = std::vector<FileSurvey>;
    const auto is_capture = [](const Step& step) { return step.front().is_capture; };
    for (auto end = plan_.steps.begin(); end != plan_.steps.end();) {
      const auto begin = std::find_if(end, plan_.steps.end(), is_capture);
      end = std::find_if_not(begin, plan_.steps.end(), is_capture);
      std::ranges::stable_sort(begin, end, {}, [](const Step& step) {
        return step.front().first_frame.value_or(Time::max());
      });
    }
  }

  // Of a log and its rotated or compressed copies, the longest is kept.
  void DropCopies(std::vector<FileSurvey>& logs) {
    std::map<uint64_t, size_t> places;
    std::vector<FileSurvey> kept;
    for (FileSurvey& log : logs) {
      const size_t place = places.try_emplace(log.fingerprint, kept.size()).first->second;
      const bool is_new = place == kept.size() || log.fingerprint == 0;
      const FileSurvey* whole = is_new ? nullptr : WholeOf(kept[place], log);
      if (whole == nullptr) {
        kept.push_back(std::move(log));
        continue;
      }
      FileSurvey& longest = kept[place];
      if (whole == &log) std::swap(log, longest);
      // A log of names may be both given and found beside its conn log.
      std::error_code not_a_path;
      if (std::filesystem::equivalent(log.file.path, longest.file.path, not_a_path)) continue;
      if (context_.report.skipped.Add("copy_of_a_log")) {
        context_.Warn(
            fmt::format("{} is skipped as a copy of {}", log.file.name(), longest.file.name()));
      }
    }
    logs = std::move(kept);
  }

  absl::Status NothingToRead(const std::string& name) {
    if (!plan_.beside.empty()) {
      return InvalidArgument("{}: found no flows, only names; give the conn log that goes with {}",
                             name, plan_.beside.front().file.name());
    }
    ReportNotTraffic(not_traffic_, context_);
    return InvalidArgument(
        "{}: found no flows; {}", name,
        not_traffic_.empty() ? "it holds no files" : absl::StrJoin(context_.report.warnings, "; "));
  }

  ReadContext& context_;
  InputPlan plan_;
  TarUnpacker archives_;
  std::vector<FileSurvey> not_traffic_;
};

}  // namespace

absl::StatusOr<InputPlan> PlanInputs(const std::vector<std::string>& paths, ReadContext& context) {
  Planner planner(context);
  for (const std::string& path : paths)
    RETURN_IF_ERROR(planner.AddArgument(path, paths.size() == 1));
  return std::move(planner).Finish(paths.size() == 1 ? Printable(paths.front()) : "the inputs");
}

}  // namespace driftgate
