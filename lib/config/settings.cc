#include "lib/config/settings.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "lib/adapt/policy.h"
#include "lib/base/text.h"
#include "lib/config/sections.h"
#include "lib/config/setting_ranks.h"
#include "lib/config/toml_file.h"
#include "lib/doctor/causes.h"
#include "lib/flow/home_networks.h"

namespace driftgate {
namespace {

// Keys outside any section come first, and each section's keys together.
std::vector<Setting> Describe(Settings& s) {
  using std::chrono::days, std::chrono::hours, std::chrono::seconds;
  ControllerOptions& controller = s.loop.controller;
  MonitorOptions& drift = controller.monitor;
  TrainingOptions& training = controller.training;
  GateOptions& gate = controller.gate;
  WindowOptions& window = s.loop.window;
  std::vector<Setting> settings = {
      {"role", Choice(s.fleet.role_name, {"standalone", "sensor", "coordinator"}),
       "standalone, or in a fleet sensor or coordinator."},
      {"state_dir", Text(s.daemon.state_dir), "Where the daemon keeps its state."},
      {"model", Text(s.daemon.model), "The first incumbent of an empty state directory."},
      {"listen", Text(s.daemon.listen),
       "The gRPC API's address: unix:PATH instead of STATE_DIR/api.sock, or IP:PORT beside it."},
      {"log_level", Choice(s.daemon.log_level, {"debug", "info", "warning", "error"}),
       "debug, info, warning or error."},
      {"workers", Whole(s.daemon.workers, 1, 64), "Threads that train challengers."},
      {"policy", Choice(controller.policy, NamesOf(Policies())),
       "When a challenger replaces the incumbent."},
      {"monitor", Choice(drift.name, NamesOf(Monitors())), "What raises alarms."},
      {"learner", Choice(training.learner.name, LearnerNames()), "How models are trained."},
      {"seed", Seed(controller.seed), "Seeds every random draw."},

      {"window.flows", Whole(window.flows, 16, 100 * kMillion),
       "A window closes once it has this many flows..."},
      {"window.seconds", Span(window.span, seconds(1), 0, 86400),
       "...and spans this much event time, where flows carry a time."},
      {"window.max_age_seconds", Span(window.max_age, seconds(1), 1, 604800),
       "It closes at this age however few flows it has."},
      {"window.sample_flows", Whole(window.sample_flows, 16, 16384),
       "The most flows kept of a window, drawn uniformly."},
      {"window.sample_alerts", Whole(window.sample_alerts, 0, 16384),
       "The most alerts kept besides."},
      {"window.sample_contested", Whole(window.sample_contested, 1, 4096),
       "The most flows kept of each side on which a shadow model differs."},

      {"drift.sample_flows", Whole(drift.sample_flows, 16, 2048),
       "The most flows of a window that the monitor compares."},
      {"drift.reference_flows", Whole(drift.reference_flows, 16, 2048),
       "The size of the sample that they are compared with."},
      {"drift.quantile", Real(drift.quantile, 0.5, 1),
       "The threshold is this quantile of the scores..."},
      {"drift.calibration_windows", Whole(drift.calibration_windows, 5, 1000),
       "...of this many windows of undrifted traffic."},
      {"drift.alarms", Whole(drift.alarms, 1, 1000), "Alarms in a row that trigger a proposal."},
      {"drift.cooldown_windows", Whole(drift.cooldown_windows, 0, kMillion),
       "Windows without a trigger after a proposal opens or a model is swapped."},
      {"drift.baseline_hours", Span(controller.baseline_span, hours(1), 0.001, 168),
       "Once this much traffic is seen, baselines span all of it."},
      {"drift.labels_per_window", Whole(drift.labels_per_window, 1, 1000),
       "Labels that the ddm and adwin monitors ask for at a time."},
      {"drift.random_rate", Real(drift.random_rate, 0, 1),
       "The chance that the random monitor triggers in a window."},

      {"training.per_class", Whole(training.per_class, 2, 20000),
       "Flows of each class in a first model; challengers are topped up towards it."},
      {"training.fresh_labels", Whole(training.fresh_labels, 2, 40000),
       "Labels that a proposal waits for before it trains."},
      {"training.chosen_labels", Whole(training.chosen_labels, 2, 40000),
       "Under auto: the new labels after which any mistake leads to training."},
      {"training.novelty_windows", Whole(training.novelty_windows, 1, 10000),
       "With no model, a novelty baseline is learnt from this many windows..."},
      {"training.novelty_alert_share", Real(training.novelty_alert_share, 0.0001, 0.5),
       "...to alert on this share of flows like them."},
      {"training.validation_labels", Whole(training.validation_labels, 2, 512),
       "Further ones, kept back, under the atc and doc policies."},
      {"training.top_up", Switch(training.top_up),
       "Whether the incumbent's evidence joins the fresh labels."},
      {"training.max_weight", Whole(training.max_weight, 1, 100),
       "The most times that a fresh flow counts in a topped-up set."},
      {"training.preprocessing", Choice(training.preprocessing, {"own", "frozen"}),
       "own, or frozen to reuse the first model's."},
      {"training.calibrate", Switch(training.learner.calibrate),
       "Fit probabilities even if the policy needs none."},
      {"training.deadline_hours", Span(controller.training_deadline, hours(1), 0.0001, 168),
       "A proposal expires if training takes longer."},

      {"gate.probe_size", Whole(gate.probe_size, 2, 4096), "Labels in a probe."},
      {"gate.probe_cap", Whole(gate.probe_cap, 2, 4096),
       "A probe goes on up to this size until it holds both classes."},
      {"gate.block", Whole(gate.block, 2, 1024), "Labels between two looks at a probe."},
      {"gate.margin", Real(gate.margin, -1, 1),
       "How far ahead point and strict want the challenger, as a fraction."},
      {"gate.alpha", Real(gate.alpha, 0, 0.5),
       "The error level of a risk-controlled gate; 0 means the policy's own."},
      {"gate.deferral", Choice(gate.deferral, {"accumulate", "cohort", "refresh"}),
       "How an undecided probe goes on: accumulate, cohort or refresh."},
      {"gate.deferral_windows", Whole(gate.deferral_windows, 0, 100),
       "For how many windows, a block in each."},
      {"gate.lifetime_alpha", Real(gate.lifetime_alpha, 0, 0.5),
       "If not 0, the error levels of all proposals add up to at most this..."},
      {"gate.lifetime_spending", Choice(gate.lifetime_spending, {"bonferroni", "series"}),
       "...in equal shares (bonferroni) or in shares that fall as 1/j^2 (series)."},
      {"gate.lifetime_proposals", Whole(gate.lifetime_proposals, 1, kMillion),
       "The number of equal shares."},
      {"gate.exclude_trained", Switch(gate.exclude_trained),
       "Keep flows whose features either model trained on out of probes."},
      {"gate.approval", Switch(gate.approval), "Each commit waits for `driftgate promote`."},
      {"gate.contested", Choice(gate.contested, {"fixed", "sequential", "certified"}),
       "The contested probe: fixed (probe_size labels), sequential, or certified."},
      {"gate.miss_cost", Real(gate.miss_cost, 1, 10000),
       "How many false alerts are as bad as one missed attack."},
      {"gate.label_cap", Whole(gate.label_cap, 2, 4096),
       "The most labels in a sequential contested probe."},
      {"gate.shadow_flows", Whole(gate.shadow_flows, 16, 10 * kMillion),
       "It waits for contested flows until both models have scored this many."},

      {"veto.alert_share", Real(gate.alert_budget, 0, 1),
       "A challenger may not take alerts over this share of all flows..."},
      {"veto.false_alert_rise", Real(gate.false_alert_budget, 0, 1),
       "...nor add this share of them as false alerts..."},
      {"veto.recall_loss", Real(gate.recall_loss, 0, 1),
       "...nor lose this share of the past attacks that the incumbent finds..."},
      {"veto.scoring_cost", Whole(gate.scoring_cost, 1, int64_t{1000} * kMillion),
       "...nor need more than this many arithmetic steps a flow."},

      {"labels.unit", Choice(s.loop.labels.unit, {"activity", "flow"}),
       "What auto asks about where flows have addresses and times and no flow model was trained."},
      {"labels.per_day", Whole(s.loop.labels.per_day, 0, 100 * kMillion),
       "The most questions for analysts in 24 hours; 0 is 40 about activities, and no limit on "
       "flows."},
      {"labels.per_window", Whole(s.loop.labels.per_window, 0, kMillion),
       "The most requests in one window; 0 sets no limit."},
      {"labels.lapse_hours", Span(s.loop.labels.lapse, hours(1), 0.0001, 8760),
       "A training or health request of auto's lapses after this long."},
      {"labels.deadline_hours", Span(controller.label_deadline, hours(1), 0.0001, 8760),
       "A proposal expires after this long without an answer."},

      {"retention.max_megabytes", Whole(s.loop.retention.max_megabytes, 1, int64_t{kMillion}),
       "Window samples are kept up to this size..."},
      {"retention.max_days", Span(s.loop.retention.max_age, days(1), 0.001, 3650),
       "...and this age, as are alerts. Labelled flows are kept for good."},
      {"retention.models", Whole(s.loop.retention.models, 1, kMillion),
       "The latest models that are kept, besides those that a rollback can reach."},
      {"retention.history", Whole(s.loop.retention.history, 100, int64_t{10} * kMillion),
       "The most window summaries, events, proposals and alerts, each."},

      {"history.record", Switch(s.history.record),
       "Whether this daemon's flows are added to the history of each host."},
      {"history.max_days", Span(s.history.max_age, days(1), 0.001, 3650),
       "A day of traffic stays in the history for this long after it arrived..."},
      {"history.max_megabytes", Whole(s.history.max_megabytes, 1, int64_t{kMillion}),
       "...unless the history would pass this size."},

      {"problems.ignore", Texts(s.daemon.ignored_problems),
       "Causes that doctor and status do not report, such as [\"sampled-traffic\"]."},
  };
  std::ranges::move(DescribeDetection(s), std::back_inserter(settings));
  std::ranges::move(DescribeService(s.service, s.incidents), std::back_inserter(settings));
  std::ranges::move(DescribeFleet(s.fleet), std::back_inserter(settings));
  std::ranges::move(DescribeSources(s), std::back_inserter(settings));
  std::ranges::move(DescribeInputs(s.input), std::back_inserter(settings));
  return settings;
}

absl::StatusOr<const Setting*> FindSetting(const std::vector<Setting>& settings,
                                           const std::string& key) {
  std::vector<std::string> keys;
  std::vector<std::string> within;
  for (const Setting& setting : settings) {
    if (FoldName(setting.key) == FoldName(key)) return &setting;
    keys.push_back(setting.key);
    if (setting.key.starts_with(key + ".")) within.push_back(setting.key);
  }
  if (!within.empty())
    return InvalidArgument("{} is a section, with the settings {}", Quote(key), QuoteSome(within));
  const std::string suggestion = Suggestion(key, keys);
  return InvalidArgument("unknown setting {}{}", Quote(key),
                         suggestion.empty() ? "; `driftgate settings` lists them all" : suggestion);
}

absl::Status LoadTable(const toml::table& table, const std::string& prefix, const std::string& path,
                       const std::vector<Setting>& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const toml::table* section = node.as_table()) {
      RETURN_IF_ERROR(LoadTable(*section, key + ".", path, settings));
      continue;
    }
    const std::string place = PlaceOf(path, name.source());
    ASSIGN_OR_RETURN(const Setting* setting, At(place, FindSetting(settings, key)));
    const absl::StatusOr<std::vector<std::string>> values = ValuesOf(node);
    RETURN_IF_ERROR(At(place + ": " + setting->key,
                       values.ok() ? setting->binding.set(*values) : values.status()));
  }
  return absl::OkStatus();
}

absl::Status Assign(const std::string& assignment, const std::vector<Setting>& settings) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos)
    return InvalidArgument("{} is not of the form KEY=VALUE", Quote(assignment));
  ASSIGN_OR_RETURN(const Setting* setting, FindSetting(settings, assignment.substr(0, equals)));
  std::string_view value = Trim(std::string_view(assignment).substr(equals + 1));
  // As it would be written in the file.
  if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"'))
    value = value.substr(1, value.size() - 2);
  std::vector<std::string> values = {std::string(value)};
  if (setting->binding.is_list)
    values = absl::StrSplit(std::string(value), ',', absl::SkipWhitespace());
  return At(setting->key, setting->binding.set(values));
}

}  // namespace

std::string UnixAddress(const std::string& path) {
  std::string address = "unix:";
  for (const char byte : path) {
    const bool plain =
        absl::ascii_isalnum(byte) || std::string_view("/._-").find(byte) != std::string_view::npos;
    address += plain ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<uint8_t>(byte));
  }
  return address;
}

absl::Status Settings::LoadFile(const std::string& path) {
  ASSIGN_OR_RETURN(const toml::table table, ReadToml(path));
  return LoadTable(table, "", path, Describe(*this));
}

absl::Status Settings::Override(const std::vector<std::string>& assignments) {
  const std::vector<Setting> settings = Describe(*this);
  for (const std::string& assignment : assignments) RETURN_IF_ERROR(Assign(assignment, settings));
  RETURN_IF_ERROR(At("network.home", HomeNetworks::Parse(detection.home).status()));
  for (const std::string& name : daemon.ignored_problems) {
    if (std::ranges::count(cause::kAll, name) > 0) continue;
    return InvalidArgument("problems.ignore: unknown cause {}{}", Quote(name),
                           Suggestion(name, {cause::kAll.begin(), cause::kAll.end()}));
  }
  MonitorOptions& monitor = loop.controller.monitor;
  monitor.sample_flows =
      std::min({monitor.sample_flows, loop.window.flows, loop.window.sample_flows});
  RETURN_IF_ERROR(CheckOutputSettings(service, incidents));
  if (loop.window.max_age < loop.window.span) {
    return InvalidArgument(
        "window.seconds is over window.max_age_seconds, so no window could span it");
  }
  return absl::OkStatus();
}

Json Settings::ToJson() const {
  Settings copy = *this;
  Json values;
  for (const Setting& setting : Describe(copy)) {
    const Binding& binding = setting.binding;
    values[setting.key] = Json::parse(binding.get_masked ? binding.get_masked() : binding.get());
  }
  return values;
}

std::vector<std::string> Settings::Take(const Settings& next,
                                        const std::function<bool(std::string_view key)>& wanted) {
  Settings copy = next;
  Json theirs;
  for (const Setting& setting : Describe(copy))
    theirs[setting.key] = Json::parse(setting.binding.get());
  std::vector<std::string> changed;
  for (const Setting& setting : Describe(*this)) {
    const Json& value = theirs[setting.key];
    if (!wanted(setting.key) || value == Json::parse(setting.binding.get())) continue;
    const std::vector<std::string> values =
        value.is_array() ? value.get<std::vector<std::string>>()
                         : std::vector{value.is_string() ? value.get<std::string>() : Dump(value)};
    // It has passed the same check in `next`.
    setting.binding.set(values).IgnoreError();
    changed.push_back(setting.key);
  }
  return changed;
}

std::vector<SettingEntry> Settings::List() const {
  Settings copy = *this;
  const Json defaults = Settings().ToJson();
  std::vector<SettingEntry> entries;
  for (const Setting& setting : Describe(copy)) {
    const std::string value = setting.binding.get();
    const bool is_default = Json::parse(value) == defaults[setting.key];
    entries.push_back({setting.key, value, std::string(setting.help), is_default,
                       !is_default || std::ranges::count(kUnlistedSettings, setting.key) == 0});
  }
  return entries;
}

std::string Settings::ToToml() const {
  std::string text;
  std::string section;
  for (const SettingEntry& setting : List()) {
    if (!setting.is_listed) continue;
    const size_t dot = setting.key.find('.');
    if (dot != std::string::npos && setting.key.substr(0, dot) != section) {
      section = setting.key.substr(0, dot);
      text += fmt::format("\n[{}]\n", section);
    }
    text +=
        fmt::format("# {}\n{} = {}\n", setting.help, setting.key.substr(dot + 1), setting.value);
  }
  return text;
}

}  // namespace driftgate
