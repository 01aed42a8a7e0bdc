// driftgated: arguments, signals, logging and systemd around a Daemon.
#include <malloc.h>
#include <net/if.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <spdlog/spdlog.h>
#include <CLI/CLI.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "daemon/daemon.h"
#include "daemon/roles/supervisor.h"
#include "tools/manual/generate.h"

namespace driftgate {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
// The unit is not restarted after this. It would try until the fleet's coordinator was next away
// for a moment, and then take its place.
constexpr int kFleetIsAnothers = 3;

int Fail(const absl::Status& status, int exit_status) {
  fmt::print(stderr, "driftgated: {}\n", MessageOf(status));
  return exit_status;
}

// The daemon would wait for them, so they are no error; but they may be misspelt.
void WarnOfAbsentSources(const SourceOptions& sources) {
  const auto warn = [](std::string_view key, const std::string& name) {
    fmt::print(stderr, "driftgated: warning: {}: {} is not there now\n", key, Printable(name));
  };
  for (const std::string& name : sources.interfaces) {
    if (name != "any" && if_nametoindex(name.c_str()) == 0) warn("capture.interfaces", name);
  }
  for (const std::string& path : sources.follow_paths) {
    if (access(path.c_str(), F_OK) != 0) warn("follow.paths", path);
  }
}

// Where the settings come from, at the start and at each reload.
struct SettingsFlags {
  absl::Status LoadFile(Settings& settings) const {
    return config.empty() ? absl::OkStatus() : settings.LoadFile(config);
  }

  std::string config;
  std::vector<std::string> assignments;
};

void Reload(const SettingsFlags& flags, Daemon& daemon) {
  Supervisor::Reloading();
  Settings settings;
  absl::Status status = flags.LoadFile(settings);
  if (status.ok()) status = settings.Override(flags.assignments);
  if (status.ok()) status = daemon.Reload(settings);
  if (!status.ok()) spdlog::error("not reloaded, and the old settings hold: {}", MessageOf(status));
  Supervisor::Ready();
}

int Serve(const Settings& settings, const SettingsFlags& flags) {
  Supervisor::StartLogging(settings.daemon.log_level);
  // The state holds flow records, and the socket is control of the detector.
  umask(0027);
  // Each of these is a write that failed, which is reported where it was made.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Left to itself, malloc would keep the large buffers that a flood needs for a moment.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has begun.
  mallopt(M_TRIM_THRESHOLD, 4 << 20);  // NOLINT(concurrency-mt-unsafe)
  boost::asio::io_context loop;
  boost::asio::signal_set signals(loop, SIGINT, SIGTERM, SIGHUP);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  absl::StatusOr<std::unique_ptr<Daemon>> daemon = Daemon::Start(settings);
  if (!daemon.ok())
    return Fail(daemon.status(),
                absl::IsAlreadyExists(daemon.status()) ? kFleetIsAnothers : kFailed);
  const int64_t version = (*daemon)->sensor().deployment().incumbent.version;
  spdlog::info("driftgated {} is listening on {} with {} and {}", DRIFTGATE_VERSION,
               Printable((*daemon)->address()),
               version == 0 ? "no model" : fmt::format("model {}", version),
               settings.fleet.role() == v1::DAEMON_ROLE_SENSOR
                   ? "the name " + settings.fleet.sensor
                   : fmt::format("the {} policy", settings.loop.controller.policy));
  Supervisor::Ready();

  // A turn of this loop passes through the sensor and the coordinator, so the watchdog goes hungry
  // if either hangs, as it does while a listener takes no connections.
  Supervisor supervisor;
  for (int received = SIGHUP; received == SIGHUP;) {
    signals.async_wait([&](const boost::system::error_code&, int number) { received = number; });
    // The loop stops once that handler has run.
    for (loop.restart(); !loop.stopped(); loop.run_for(std::chrono::seconds(1))) {
      (*daemon)->Tick(WallTime());
      if (const absl::Status listening = (*daemon)->CheckListeners(); listening.ok()) {
        supervisor.Alive((*daemon)->Summary());
      } else {
        supervisor.Failing(listening);
      }
    }
    if (received == SIGHUP) Reload(flags, **daemon);
  }

  Supervisor::Stopping();
  spdlog::info("stopping");
  daemon->reset();
  spdlog::info("stopped");
  return EXIT_SUCCESS;
}

int Main(int argc, char** argv) {
  CLI::App app("Scores flows, watches for drift and replaces its model on evidence.", "driftgated");
  SettingsFlags flags;
  bool check_only = false;
  app.add_option("--config", flags.config, "Settings in TOML; `driftgate settings` lists them")
      ->type_name("FILE");
  app.add_option("--set", flags.assignments, "Overrides one setting; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  const auto setting_flag = [&](const char* flag, const std::string& key, const char* type,
                                const char* help) {
    const auto assign = [&flags, key](const std::string& value) {
      flags.assignments.push_back(key + "=" + value);
    };
    app.add_option_function<std::string>(flag, assign, help)->type_name(type);
  };
  setting_flag("--state-dir", "state_dir", "DIR", "Where the state is kept [/var/lib/driftgate]");
  setting_flag("--model", "model", "MODEL", "The first incumbent of an empty state directory");
  setting_flag("--listen", "listen", "ADDRESS",
               "unix:PATH, or IP:PORT beside the socket [unix:DIR/api.sock]");
  app.add_flag("--check-config", check_only, "Checks the settings and exits");
  app.set_version_flag("--version", "driftgated " DRIFTGATE_VERSION);
  manual::AddGenerateFlag(app, 8);
  app.footer(
      "Example:\n  driftgated --state-dir state --model first.model --set labels.per_day=40");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kWrongUsage;
  }

  Settings settings;
  if (const absl::Status loaded = flags.LoadFile(settings); !loaded.ok()) {
    return Fail(loaded, kFailed);
  }
  if (const absl::Status assigned = settings.Override(flags.assignments); !assigned.ok())
    return Fail(assigned, kWrongUsage);
  if (!check_only) return Serve(settings, flags);
  if (const absl::Status checked = CheckSettings(settings); !checked.ok())
    return Fail(checked, kFailed);
  WarnOfAbsentSources(settings.sources);
  fmt::print("The settings are valid.\n");
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  try {
    return driftgate::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftgated: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
