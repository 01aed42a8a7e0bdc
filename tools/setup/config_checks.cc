#include "tools/setup/config_checks.h"

#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/state_files.h"
#include "lib/base/text.h"
#include "lib/config/receiver.h"
#include "lib/doctor/path_checks.h"
#include "lib/doctor/status_checks.h"
#include "tools/setup/process.h"

namespace driftgate {
namespace {

struct NamedPath {
  enum class Use : uint8_t { kRead, kWriteFile, kWriteFolder };

  std::string key;
  std::string path;
  Use use = Use::kRead;
};

std::vector<NamedPath> PathsOf(const Settings& settings) {
  using enum NamedPath::Use;
  const ServiceOptions& service = settings.service;
  const NatsOptions& nats = settings.fleet.nats;
  std::vector<NamedPath> paths = {{"state_dir", settings.daemon.state_dir, kWriteFolder},
                                  {"alerts.file", service.alerts.file, kWriteFile},
                                  {"events.file", service.events.file, kWriteFile},
                                  {"tls.certificate", service.tls.certificate},
                                  {"tls.key", service.tls.key},
                                  {"tls.client_ca", service.tls.client_ca},
                                  {"fleet.signing_key", settings.fleet.signing_key},
                                  {"nats.password_file", nats.password_file},
                                  {"nats.credentials", nats.credentials},
                                  {"nats.ca", nats.ca},
                                  {"nats.certificate", nats.certificate},
                                  {"nats.key", nats.key}};
  for (const std::string& path : settings.fleet.trusted_keys)
    paths.push_back({"fleet.trusted_keys", path});
  for (const std::string& path : settings.sources.follow_paths)
    paths.push_back({"follow.paths", path});
  paths.push_back({"network.assets", settings.detection.assets_path});
  paths.push_back({"network.owners", settings.detection.owners_path});
  const auto add_files = [&](const char* key, Receiver::Kind kind,
                             const std::vector<std::string>& entries) {
    for (const Receiver& one :
         Receiver::ParseAll(kind, entries).value_or(std::vector<Receiver>())) {
      for (const std::string& path : {one.ca, one.cert, one.key, one.headers})
        paths.push_back({key, path});
    }
  };
  add_files("alerts.webhooks", Receiver::Kind::kWebhook, service.webhooks);
  add_files("alerts.syslog_servers", Receiver::Kind::kSyslogServer, service.syslog_servers);
  std::erase_if(paths, [](const NamedPath& named) { return named.path.empty(); });
  return paths;
}

// Returns whether the sandbox lets the daemon at it.
bool CheckSandbox(const Installation& installation, const NamedPath& named, Problems& problems) {
  const auto& [key, path, use] = named;
  if (!path.starts_with('/')) {
    problems.Add(cause::kMissingPath, path,
                 fmt::format("{} names {}, which the service looks for below /.", key, path),
                 "Give the whole path.");
  } else if (const std::string folder = installation.WhatHides(path); !folder.empty()) {
    problems.Add(cause::kHiddenPath, path,
                 fmt::format("{} names {}, but the service's sandbox hides {}.", key, path, folder),
                 key == "follow.paths"
                     ? "Run `sudo driftgate init --force`, which lets the service see it."
                     : "Move it to /etc/driftgate or /var/lib/driftgate.");
  } else if (use != NamedPath::Use::kRead && !installation.LetsWrite(path)) {
    problems.Add(
        cause::kUnwritablePath, path,
        fmt::format("{} names {}, which is read-only in the service's sandbox.", key, path),
        "Add its folder as ReadWritePaths= with `sudo systemctl edit driftgated`.");
  }
  return !problems.Concern(path);
}

void CheckPath(const Installation& installation, const NamedPath& named, Problems& problems) {
  const std::optional<ServiceUnit>& unit = installation.unit();
  if (unit && !CheckSandbox(installation, named, problems)) return;
  // Within the sandbox, the folders above a bound one are open to all.
  const bool as_service = unit && !installation.IsBound(named.path);
  const ActingAs acting(as_service ? Account::Of(*unit) : std::nullopt);
  Problems found;
  if (named.use == NamedPath::Use::kRead) {
    CheckReadable(named.key, named.path, found);
  } else {
    const bool is_folder = named.use == NamedPath::Use::kWriteFolder;
    const std::filesystem::path whole = WholePath(named.path);
    // systemd makes these, and gives them to the service's user.
    const std::filesystem::path folder =
        installation.Unrooted(is_folder ? whole : whole.parent_path());
    const bool is_managed = unit && (folder == kDefaultStateDir || folder == "/var/log/driftgate");
    if (!is_managed) CheckWritable(named.key, named.path, is_folder, found);
    const std::filesystem::path file = is_folder ? whole / kStoreFile : whole;
    if (faccessat(AT_FDCWD, file.c_str(), F_OK, AT_EACCESS) == 0)
      CheckWritable(named.key, file, /*is_folder=*/false, found);
  }
  // What another user may not do says nothing of the service.
  for (const v1::Problem& problem : found.List()) {
    if (!unit || acting || problem.cause() == cause::kMissingPath) problems.Add(problem);
  }
}

void CheckInterfaces(const Installation& installation, const Settings& settings,
                     Problems& problems) {
  const std::optional<ServiceUnit>& unit = installation.unit();
  for (const std::string& name : settings.sources.interfaces) {
    std::error_code error;
    if (name != "any" && if_nametoindex(name.c_str()) == 0 &&
        !std::filesystem::exists(installation.Rooted("/sys/class/net") / name, error)) {
      problems.Add(
          cause::kFailingSource, name,
          fmt::format("capture.interfaces names {}, which this machine does not have.", name),
          "`ip link` lists the interfaces. Correct the name, and restart the daemon.");
    } else if (unit && !unit->user.empty() && unit->user != "root" &&
               std::ranges::count(unit->capabilities, "CAP_NET_RAW") == 0) {
      problems.Add(cause::kFailingSource, name,
                   fmt::format("The service may not capture from {}: it lacks CAP_NET_RAW.", name),
                   "Run `sudo driftgate init --force`, which grants it.");
    }
  }
}

// 0, or else the errno.
int BindError(const SocketAddress& address, int type) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.ip.ToString().c_str(), std::to_string(address.port).c_str(), &hints,
                  &found) != 0)
    return 0;
  const int probe = socket(found->ai_family, type | SOCK_CLOEXEC, 0);
  // A port whose last connections are still closing is free.
  const int reuse = type == SOCK_STREAM ? 1 : 0;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  const int error = bind(probe, found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
  close(probe);
  freeaddrinfo(found);
  return error;
}

}  // namespace

std::optional<Settings> CheckConfigurationFile(const std::string& path, Problems& problems) {
  Settings settings;
  absl::Status status = settings.LoadFile(path);
  if (status.ok()) status = settings.Override({});
  const bool loaded = status.ok();
  // It would fail on a key that only the service may read.
  const bool may_read_keys = std::ranges::none_of(PathsOf(settings), [](const NamedPath& named) {
    return named.use == NamedPath::Use::kRead && access(named.path.c_str(), R_OK) != 0 &&
           errno == EACCES;
  });
  if (loaded && may_read_keys) status = CheckWithDaemon(path);
  if (!status.ok()) {
    const std::string message = MessageOf(status);
    problems.Add(cause::kBadConfiguration, path,
                 fmt::format("The daemon cannot start with this configuration: {}{}", message,
                             message.ends_with('?') ? "" : "."),
                 fmt::format("Correct {}, or write it anew with `driftgate init --force`.", path));
  }
  return loaded ? std::optional(settings) : std::nullopt;
}

void CheckResources(const Installation& installation, const Settings& settings,
                    Problems& problems) {
  if (installation.unit()) CheckPath(installation, {"--config", installation.config()}, problems);
  for (const NamedPath& named : PathsOf(settings)) CheckPath(installation, named, problems);
  CheckInterfaces(installation, settings, problems);
  CheckDisks(settings.daemon.state_dir, settings.service.alerts.file, problems);
  CheckHomeSetting(settings.detection.home, problems);
}

void CheckPorts(const Settings& settings, Problems& problems) {
  const auto check = [&](const std::string& key, const std::string& text, int type) {
    const std::optional<SocketAddress> address = SocketAddress::Parse(text);
    const int error = address ? BindError(*address, type) : 0;
    if (error != EADDRINUSE && error != EADDRNOTAVAIL) return;
    problems.Add(cause::kBusyPort, key,
                 fmt::format("{} names {}, which {}.", key, text,
                             error == EADDRINUSE ? "another program uses"
                                                 : "is not an address of this machine"),
                 fmt::format("Change {}. `sudo ss -tulpn` shows what listens where.", key));
  };
  check("listen", settings.daemon.listen, SOCK_STREAM);
  check("http.listen", settings.service.http.listen, SOCK_STREAM);
  check("netflow.listen", settings.sources.netflow.listen, SOCK_DGRAM);
}

std::string SocketPathOf(const Settings& settings) {
  const std::string& listen = settings.daemon.listen;
  if (listen.starts_with("unix:")) return listen.substr(listen.find(':') + 1);
  const bool is_path = !listen.empty() && listen.find(':') == std::string::npos;
  return is_path ? listen : settings.daemon.state_dir + "/api.sock";
}

}  // namespace driftgate
