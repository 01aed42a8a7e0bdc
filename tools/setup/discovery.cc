#include "tools/setup/discovery.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <sstream>

#include <absl/strings/numbers.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/capture/capture_source.h"

namespace driftgate {
namespace {

constexpr int64_t kSurveyedFlows = 200'000;
constexpr size_t kSurveyBatch = 1024;
constexpr Duration kListeningSpan = std::chrono::seconds(5);
// A log that has not grown for so long is left over.
constexpr Duration kStaleAfter = std::chrono::days(1);

// The value on the first line of the form "KEY = VALUE" or "KEY: VALUE".
std::string ValueInFile(const std::filesystem::path& file, std::string_view key) {
  std::istringstream lines(ReadFile(file, 4 << 20).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find('#'));
    const size_t sign = line.find_first_of("=:");
    if (sign == std::string::npos || FoldName(line.substr(0, sign)) != FoldName(key)) continue;
    std::erase_if(line, [](char c) { return c == '"' || c == '\''; });
    return std::string(Trim(std::string_view(line).substr(line.find_first_of("=:") + 1)));
  }
  return "";
}

// Those that configuration files name, and then the usual ones.
std::vector<std::filesystem::path> LogFolders(const Installation& installation,
                                              std::string_view key,
                                              std::initializer_list<const char*> files,
                                              std::initializer_list<const char*> usual) {
  std::vector<std::filesystem::path> folders;
  for (const char* file : files) {
    const std::string named = ValueInFile(installation.Rooted(file), key);
    if (named.starts_with('/')) folders.push_back(WholePath(installation.Rooted(named)));
  }
  for (const char* folder : usual) folders.push_back(installation.Rooted(folder));
  return folders;
}

// One that may not be looked at is taken to be there.
bool SeemsToExist(const std::filesystem::path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 || errno == EACCES;
}

std::vector<FoundSource> FindLogs(const Installation& installation) {
  std::vector<FoundSource> logs;
  std::set<std::filesystem::path> seen;
  const auto add = [&](const char* program, const std::filesystem::path& path) {
    if (!seen.insert(RealPath(path)).second) return;
    logs.push_back({"follow.paths", path, fmt::format("{}'s log {}", program, path.native())});
  };
  for (const auto& folder :
       LogFolders(installation, "LogDir",
                  {"/opt/zeek/etc/zeekctl.cfg", "/usr/local/zeek/etc/zeekctl.cfg",
                   "/etc/zeek/zeekctl.cfg"},
                  {"/opt/zeek/logs", "/usr/local/zeek/logs", "/var/log/zeek", "/nsm/zeek/logs"})) {
    // The log brings those beside it and its own rotations. The folder would bring every archive.
    if (SeemsToExist(folder / "current")) {
      add("Zeek", folder / "current/conn.log");
    } else if (SeemsToExist(folder / "conn.log")) {
      add("Zeek", folder / "conn.log");
    }
  }
  for (const auto& folder :
       LogFolders(installation, "default-log-dir",
                  {"/etc/suricata/suricata.yaml", "/usr/local/etc/suricata/suricata.yaml"},
                  {"/var/log/suricata", "/usr/local/var/log/suricata"})) {
    if (SeemsToExist(folder / "eve.json")) add("Suricata", folder / "eve.json");
  }
  return logs;
}

std::vector<FoundSource> FindInterfaces(const Installation& installation) {
  std::vector<std::pair<std::pair<bool, int64_t>, FoundSource>> ranked;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(installation.Rooted("/sys/class/net"), error), end;
       !error && entry != end; entry.increment(error)) {
    const auto read = [&](const char* file) {
      return std::string(Trim(ReadFile(entry->path() / file, 1 << 16).value_or("")));
    };
    const std::string name = entry->path().filename();
    int64_t received = 0;
    int64_t sent = 0;
    // A member of a bond or a bridge may see only one direction, and its master sees both.
    if (name == "lo" || read("operstate") == "down" || SeemsToExist(entry->path() / "master") ||
        !absl::SimpleAtoi(read("statistics/rx_packets"), &received) ||
        !absl::SimpleAtoi(read("statistics/tx_packets"), &sent) || received == 0)
      continue;
    const bool is_mirror = received >= 1000 && sent < received / 100;
    ranked.push_back({{is_mirror, received},
                      {"capture.interfaces", name,
                       fmt::format("the interface {}{}", name,
                                   is_mirror ? ", which looks like a mirror port"
                                             : ", which may see only this machine's traffic")}});
  }
  std::ranges::sort(ranked, std::greater(), [](const auto& one) { return one.first; });
  std::vector<FoundSource> interfaces;
  interfaces.reserve(ranked.size());
  for (auto& one : ranked) interfaces.push_back(std::move(one.second));
  return interfaces;
}

}  // namespace

std::vector<FoundSource> FindSources(const Installation& installation, Time now) {
  std::vector<FoundSource> found = FindLogs(installation);
  std::ranges::stable_partition(found, [&](const FoundSource& log) {
    struct stat info{};
    return stat(log.name.c_str(), &info) == 0 &&
           now - Time(std::chrono::seconds(info.st_mtime)) < kStaleAfter;
  });
  std::ranges::move(FindInterfaces(installation), std::back_inserter(found));
  return found;
}

absl::StatusOr<int64_t> SurveyLog(const std::string& path, const InputOptions& options,
                                  TrafficSurvey& survey) {
  InputOptions counting = options;
  counting.default_features = "counters.v1";
  ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> inputs, Inputs::Open({path}, counting));
  const Time now = WallTime();
  int64_t flows = 0;
  for (FlowBatch batch; flows < kSurveyedFlows;) {
    batch.Reset(inputs->schema());
    const absl::Status read = inputs->Read(batch, kSurveyBatch);
    survey.Add(batch, now, kSurveyBatch);
    flows += static_cast<int64_t>(batch.size());
    if (flows == 0) RETURN_IF_ERROR(read);
    if (!read.ok() || batch.blank()) break;
  }
  return flows;
}

absl::StatusOr<int64_t> SurveyInterface(const std::string& name, const Settings& settings,
                                        TrafficSurvey& survey) {
  ASSIGN_OR_RETURN(const FeatureSet* features,
                   ChooseFeatureSet(InputOptions(), nullptr, /*sees_packets=*/true));
  ReadReport report;
  ASSIGN_OR_RETURN(const std::unique_ptr<LiveSource> source,
                   OpenInterface(name, settings.sources.capture, *features, {}, report));
  const auto deadline = std::chrono::steady_clock::now() + kListeningSpan;
  int64_t flows = 0;
  FlowBatch batch;
  for (bool draining = false; !draining || !batch.empty();) {
    if (!draining && std::chrono::steady_clock::now() >= deadline) {
      draining = true;
      source->Drain();
    }
    batch.Reset(features->Schema());
    RETURN_IF_ERROR(source->Poll(batch, kSurveyBatch, std::chrono::milliseconds(100), WallTime()));
    survey.Add(batch, WallTime(), kSurveyBatch);
    flows += static_cast<int64_t>(batch.size());
  }
  return flows;
}

}  // namespace driftgate
